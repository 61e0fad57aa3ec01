package dev.tuned.internal.kryo;

import java.io.Externalizable;
import java.io.IOException;
import java.io.ObjectInput;
import java.io.ObjectInputStream;
import java.io.ObjectOutput;
import java.io.Serializable;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SimpleTimeZone;
import java.util.TreeSet;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.expressions.GenericRowWithSchema;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** Values for a serializer to carry: those that Kryo copies exactly, and those that it cannot. */
@SuppressWarnings({"JavaUtilDate", "serial", "UnusedVariable"})
final class Specimens {
  private Specimens() {}

  record Line(long id, Object item) implements Serializable {}

  private enum Shape {
    PLAIN,
    WITH_BODY {}
  }

  static class Parent {
    int notCarried = 7;

    /** Deserializing a subclass calls it. */
    public Parent() {}
  }

  static class Child extends Parent implements Serializable {
    transient String greeting = "hello";
    Object held;

    Child() {
      throw new UnsupportedOperationException();
    }

    Child(Object held) {
      this.held = held;
      notCarried = 8;
    }
  }

  static final class Hooked extends Child {
    Hooked() {
      super(1);
    }

    private void readObject(ObjectInputStream input) throws IOException, ClassNotFoundException {
      input.defaultReadObject();
      held = "read";
    }
  }

  public static final class External implements Externalizable {
    private int number = 1;

    @Override
    public void writeExternal(ObjectOutput output) throws IOException {
      output.writeInt(number);
    }

    @Override
    public void readExternal(ObjectInput input) throws IOException {
      number = input.readInt() + 1;
    }
  }

  static final class Unmarked {
    final long number = System.nanoTime();
  }

  static List<Object> ordinary() {
    Timestamp beforeEpoch = new Timestamp(-1_500);
    beforeEpoch.setNanos(500_000_001);
    return Arrays.asList(
        null,
        "",
        "é\uD800\0",
        'x',
        -0.0,
        Float.NaN,
        Long.MIN_VALUE,
        (short) -1,
        (byte) 2,
        true,
        new BigDecimal("0.000"),
        new BigDecimal("-1E+30"),
        new BigInteger("-123456789012345678901234567890"),
        new int[] {-1, 2},
        new byte[10_000],
        new double[][] {{1}, null},
        new String[] {"a", null},
        Shape.PLAIN,
        Shape.WITH_BODY,
        new UUID(1, -2),
        beforeEpoch,
        new java.sql.Date(-5),
        new java.util.Date(5),
        Instant.MIN,
        Instant.MAX,
        LocalDate.MIN,
        LocalTime.of(0, 0, 0, 1),
        LocalTime.MIDNIGHT,
        LocalDateTime.MAX,
        Duration.ofNanos(-1),
        Option.empty(),
        Option.apply(1),
        List.of(),
        List.of(1),
        List.of(1, 2, 3),
        Stream.of("a", null).toList(),
        Set.of(1),
        Map.of(1, 2),
        Collections.emptyList(),
        RowFactory.create(1, "a"),
        new Child("held"));
  }

  static List<Object> unusual() {
    Map<Integer, Integer> byAccess = new LinkedHashMap<>(16, 0.75f, true);
    byAccess.put(1, 1);
    Map<Integer, Integer> dense = new HashMap<>(2, 4);
    IntStream.range(0, 40).forEach(key -> dense.put(key * 7, key));
    Child cycle = new Child(null);
    cycle.held = new Line(1, new ArrayList<>(List.of(cycle)));
    return List.of(
        Pattern.compile("a", Pattern.CASE_INSENSITIVE),
        Instant.parse("2024-11-03T06:30:00Z").atZone(ZoneId.of("America/New_York")),
        new SimpleTimeZone(3_600_000, "mine"),
        byAccess,
        dense,
        cycle,
        new TreeSet<>(String.CASE_INSENSITIVE_ORDER),
        Collections.unmodifiableList(new ArrayList<>(List.of(1))),
        new Hooked(),
        new External(),
        int.class,
        (Supplier<String> & Serializable) () -> "lambda",
        new GenericRowWithSchema(new Object[] {1}, StructType.fromDDL("id int")));
  }
}
