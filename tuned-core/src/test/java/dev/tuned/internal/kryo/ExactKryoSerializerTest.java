package dev.tuned.internal.kryo;

import static dev.tuned.internal.kryo.Specimens.ordinary;
import static dev.tuned.internal.kryo.Specimens.unusual;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.internal.kryo.Specimens.Child;
import dev.tuned.internal.kryo.Specimens.Hooked;
import dev.tuned.internal.kryo.Specimens.Line;
import dev.tuned.internal.kryo.Specimens.Unmarked;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectOutputStream;
import java.io.SequenceInputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ClassUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.util.Utils;
import org.junit.jupiter.api.Test;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * The oracle is the copy that Java's serializer makes. Two copies are compared by serializing them
 * again, which shows their classes, private fields, order and shared references.
 */
class ExactKryoSerializerTest {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);
  private static final Serializer JAVA = new JavaSerializer(new SparkConf(false));
  private static final Serializer TUNED = new ExactKryoSerializer(new SparkConf(false));

  @Test
  void ordinaryValuesGoThroughKryoAndArriveAsByJava() {
    for (Object value : ordinary()) {
      assertThat(write(TUNED, Collections.singletonList(value))[0])
          .as("%s", value)
          .isEqualTo((byte) WritingStream.NEXT);
      assertSameCopies(Collections.singletonList(value));
    }
  }

  @Test
  void unusualValuesAreWrittenAsByJava() {
    for (Object value : unusual()) {
      assertThat(write(TUNED, List.of(value))).isEqualTo(write(JAVA, List.of(value)));
      assertSameCopies(List.of("first", new Line(1, value), "last"));
    }
  }

  @Test
  void constructorsAndTransientFieldsFollowJava() {
    Child copy = (Child) copies(TUNED, List.of(new Child("held"))).get(0);

    assertThat(copy.notCarried).isEqualTo(7);
    assertThat(copy.greeting).isNull();
  }

  @Test
  void hashTablesOfEverySizeIterateAsByJava() {
    Map<Integer, Integer> map = new HashMap<>();
    for (int key : new Random(1).ints(100).toArray()) {
      map.put(key, 0);
      assertSameCopies(List.of(map, new HashSet<>(map.keySet())));
    }
  }

  @Test
  void randomGraphsArriveAsByJava() {
    for (int seed = 0; seed < 300; seed++) {
      Random random = new Random(seed);
      List<Object> pool = new ArrayList<>(ordinary());
      if (seed % 3 == 0) {
        pool.addAll(unusual());
      }
      for (int step = 0; step < 12; step++) {
        pool.add(container(random, pool));
      }
      assertSameCopies(List.of(new ArrayList<>(pool.subList(pool.size() - 4, pool.size()))));
    }
  }

  private static Object container(Random random, List<Object> pool) {
    List<Object> items = new ArrayList<>();
    random.ints(random.nextInt(4) + 2L, 0, pool.size()).forEach(at -> items.add(pool.get(at)));
    Map<Object, Object> map = random.nextBoolean() ? new HashMap<>() : new LinkedHashMap<>();
    random.ints(random.nextInt(50)).forEach(key -> map.put("key" + key, items.get(0)));
    return switch (random.nextInt(9)) {
      case 0 -> items;
      case 1 -> items.toArray();
      case 2 -> new Line(random.nextLong(), items.get(0));
      case 3 -> new Tuple2<>(items.get(0), items.get(1));
      case 4 -> new Child(items.get(0));
      case 5 -> Arrays.asList(items.toArray());
      case 6 -> new HashSet<>(map.keySet());
      case 7 -> new LinkedHashSet<>(map.keySet());
      default -> map;
    };
  }

  @Test
  void anObjectThatEveryRecordHoldsIsWrittenAsSeldomAsByJava() {
    long[] shared = new Random(1).longs(10_000).toArray();
    List<Object> lines =
        IntStream.range(0, 350).<Object>mapToObj(id -> new Line(id, shared)).toList();

    assertSameCopies(lines);
    assertThat(write(TUNED, lines).length).isLessThan(5 * shared.length * Long.BYTES);
  }

  @Test
  void whatJavaWroteIsRead() {
    assertThat(read(TUNED, write(JAVA, List.of("a", 1)), 2)).containsExactly("a", 1);
  }

  @Test
  void anObjectThatIsNotSerializableStillTravels() {
    Unmarked value = new Unmarked();
    List<Object> copies = copies(TUNED, List.of(value, new AtomicReference<>(value)));

    assertThat(((Unmarked) copies.get(0)).number).isEqualTo(value.number);
    assertThat(((AtomicReference<?>) copies.get(1)).get()).isSameAs(copies.get(0));
  }

  @Test
  void classesComeFromTheGivenLoader() {
    List<String> asked = new ArrayList<>();
    ClassLoader loader =
        new ClassLoader(getClass().getClassLoader()) {
          @Override
          public Class<?> loadClass(String name) throws ClassNotFoundException {
            asked.add(name);
            return super.loadClass(name);
          }
        };
    var instance = TUNED.newInstance();
    instance.deserialize(instance.serialize(new Line(1, 2), ANY), loader, ANY);
    instance.deserialize(instance.serialize(new Hooked(), ANY), loader, ANY);

    assertThat(asked).contains(Line.class.getName(), Hooked.class.getName());
  }

  @Test
  @SuppressWarnings("InputStreamSlowMultibyteRead")
  void aFailureOfTheStreamKeepsItsClass() {
    IOException failure = new IOException("Stream is corrupted");
    InputStream broken =
        new InputStream() {
          @Override
          public int read() throws IOException {
            throw failure;
          }
        };
    var start = new ByteArrayInputStream(write(TUNED, List.of(new byte[100])), 0, 50);
    var stream = TUNED.newInstance().deserializeStream(new SequenceInputStream(start, broken));

    assertThatThrownBy(() -> stream.readObject(ANY)).isSameAs(failure);
  }

  @Test
  void onAClusterOnlyTheCopyThatTravelsWithAShuffleUsesKryo() {
    SparkConf conf =
        new SparkConf(false)
            .setMaster("yarn")
            .set("spark.jars", "orders.jar")
            .set(ExactKryoSerializer.KEY, ExactKryoSerializer.class.getName());
    Serializer drivers = new ExactKryoSerializer(conf);
    Serializer tasks = Utils.deserialize(Utils.serialize(drivers));
    List<Object> lines = List.of(new Line(1, "a"));

    assertThat(conf.contains(ExactKryoSerializer.KEY)).isFalse();
    assertThat(write(drivers, lines)).isEqualTo(write(JAVA, lines));
    assertThat(write(tasks, lines)).isEqualTo(write(TUNED, lines));
  }

  @Test
  void executorsThatAreSentNoJarsAreSentJavasSerializer() {
    Serializer drivers = new ExactKryoSerializer(new SparkConf(false).setMaster("yarn"));

    assertThat(Utils.<Object>deserialize(Utils.serialize(drivers)))
        .isExactlyInstanceOf(JavaSerializer.class);
  }

  private static void assertSameCopies(List<Object> values) {
    assertThat(imageOf(copies(TUNED, values))).isEqualTo(imageOf(copies(JAVA, values)));
  }

  /** A boxed primitive has no identity to keep, so equal ones count as the same. */
  private static String imageOf(Object copy) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    Map<Object, Object> boxes = new HashMap<>();
    try (ObjectOutputStream stream =
        new ObjectOutputStream(bytes) {
          {
            enableReplaceObject(true);
          }

          @Override
          protected Object replaceObject(Object value) {
            return ClassUtils.isPrimitiveWrapper(value.getClass())
                ? boxes.computeIfAbsent(value, first -> first)
                : value;
          }
        }) {
      stream.writeObject(copy);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toString(StandardCharsets.ISO_8859_1);
  }

  private static List<Object> copies(Serializer serializer, List<Object> values) {
    return read(serializer, write(serializer, values), values.size());
  }

  private static byte[] write(Serializer serializer, List<Object> values) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (var stream = serializer.newInstance().serializeStream(bytes)) {
      values.forEach(value -> stream.writeObject(value, ANY));
    }
    return bytes.toByteArray();
  }

  private static List<Object> read(Serializer serializer, byte[] bytes, int count) {
    try (var stream = serializer.newInstance().deserializeStream(new ByteArrayInputStream(bytes))) {
      List<Object> values = new ArrayList<>();
      IntStream.range(0, count).forEach(index -> values.add(stream.readObject(ANY)));
      assertThatThrownBy(() -> stream.readObject(ANY)).isInstanceOf(EOFException.class);
      return values;
    }
  }
}
