package dev.tuned.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.esotericsoftware.kryo.Kryo;
import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.serializer.KryoRegistrator;
import org.apache.spark.serializer.KryoSerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

class KryoTest {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);
  private static JavaSparkContext context;

  private record Order(long id, String note, List<Line> lines) implements Serializable {}

  private record Line(BigDecimal price, LocalDate day) implements Serializable {}

  /** Restores a transient field in a hook, which bare Kryo never calls. */
  private static final class Greeter implements Serializable {
    private static final long serialVersionUID = 1;
    private transient String greeting;

    Greeter(String greeting) {
      this.greeting = greeting;
    }

    private void readObject(ObjectInputStream input) throws IOException, ClassNotFoundException {
      input.defaultReadObject();
      greeting = "hello";
    }
  }

  public static final class OwnRegistrator implements KryoRegistrator {
    @Override
    public void registerClasses(Kryo kryo) {
      kryo.register(Order.class, 4321);
    }
  }

  @BeforeAll
  static void start() {
    TestSpark.stop();
    SessionBuilder builder =
        Tuned.session().config("spark.kryo.registrator", OwnRegistrator.class.getName());
    context = new JavaSparkContext(builder.getOrCreate().sparkContext());
  }

  @AfterAll
  static void stop() {
    context.stop();
    TestSpark.stop();
  }

  private static List<Object> values() {
    TreeSet<Integer> descending = new TreeSet<>(Comparator.reverseOrder());
    descending.addAll(List.of(1, 2, 3));
    return new ArrayList<>(
        List.of(
            new Order(1, null, List.of(new Line(BigDecimal.TEN, LocalDate.EPOCH))),
            List.of(),
            List.of(1),
            List.of(1, 2, 3),
            Set.of(1),
            Set.of(1, 2, 3),
            Map.of(),
            Map.of(1, 2),
            Map.of(1, List.of(2), 3, Set.of(4)),
            Stream.of("a", null).toList(),
            Arrays.asList(1, 2),
            Collections.unmodifiableList(new ArrayList<>(List.of(1, 2))),
            Collections.unmodifiableList(List.of(1, 2)),
            Collections.unmodifiableSet(new HashSet<>(Set.of(1, 2))),
            Collections.unmodifiableMap(new HashMap<>(Map.of(1, 2))),
            Collections.unmodifiableSortedSet(descending),
            Collections.unmodifiableNavigableMap(new TreeMap<>(Map.of(1, 2))),
            Collections.synchronizedList(new ArrayList<>(List.of(1))),
            Collections.emptyList(),
            Collections.singleton(1),
            Collections.singletonMap(1, 2),
            Collections.nCopies(2, "a"),
            EnumSet.of(DayOfWeek.MONDAY),
            new EnumMap<>(Map.of(DayOfWeek.MONDAY, 1)),
            new UUID(1, 2),
            DayOfWeek.FRIDAY,
            descending));
  }

  private static Object copy(SparkConf conf, Object value) {
    var serializer = new KryoSerializer(conf).newInstance();
    return serializer.deserialize(serializer.serialize(value, ANY), ANY);
  }

  @Test
  void bareKryoFails() {
    assertThatThrownBy(() -> copy(new SparkConf(), values().get(0))).isNotNull();
    assertThatThrownBy(() -> copy(new SparkConf(), List.of(1))).isNotNull();
    assertThat(((Greeter) copy(new SparkConf(), new Greeter("hello"))).greeting).isNull();
  }

  @Test
  void valuesSurviveShufflesBroadcastsAndCollects() {
    Broadcast<List<Object>> broadcast = context.broadcast(values());

    assertThat(context.parallelize(values(), 2).repartition(3).collect())
        .containsExactlyInAnyOrderElementsOf(values());
    assertThat(context.parallelize(List.of(1)).map(one -> broadcast.value()).first())
        .isEqualTo(values());
  }

  @Test
  void serializationHooksRun() {
    assertThat(((Greeter) copy(context.getConf(), new Greeter("hello"))).greeting)
        .isEqualTo("hello");
  }

  @Test
  void readOnlyCollectionsStayReadOnly() {
    List<?> copy = (List<?>) copy(context.getConf(), List.of(1));

    assertThatThrownBy(copy::clear).isInstanceOf(UnsupportedOperationException.class);
  }

  @Test
  void theUsersRegistratorRunsToo() {
    Kryo kryo = new KryoSerializer(context.getConf()).newKryo();

    assertThat(kryo.getRegistration(Order.class).getId()).isEqualTo(4321);
  }

  @Test
  void aLargeArrayIsCollected() {
    assertThat(context.parallelize(List.of(70 << 20), 1).map(byte[]::new).first().length)
        .isEqualTo(70 << 20);
  }
}
