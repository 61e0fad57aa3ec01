package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.DefaultSerializers.EnumSerializer;
import com.google.common.primitives.Primitives;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Timestamp;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Collections;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import scala.Option;

/** A number, text, date, enum or array of primitives: a value that holds no other object. */
@SuppressWarnings("JavaUtilDate") // Jobs still use these classes.
final class ValueType extends ExactType {
  private static final Map<Class<?>, ExactType> KNOWN = new HashMap<>();

  static {
    Kryo stock = new Kryo();
    for (Class<?> primitive : Primitives.allPrimitiveTypes()) {
      if (primitive != void.class) {
        addKryos(stock, primitive, Primitives.wrap(primitive), primitive.arrayType());
      }
    }
    addKryos(stock, String.class, BigInteger.class, BigDecimal.class, Duration.class);
    addKryos(stock, Instant.class, LocalDate.class, LocalTime.class, LocalDateTime.class);
    add(Date.class, (out, date) -> out.writeLong(date.getTime()), in -> new Date(in.readLong()));
    add(
        java.sql.Date.class,
        (out, date) -> out.writeLong(date.getTime()),
        in -> new java.sql.Date(in.readLong()));
    add(
        Timestamp.class,
        (out, time) -> {
          out.writeLong(time.getTime());
          out.writeVarInt(time.getNanos(), true);
        },
        in -> {
          Timestamp time = new Timestamp(in.readLong());
          time.setNanos(in.readVarInt(true));
          return time;
        });
    add(
        UUID.class,
        (out, id) -> {
          out.writeLong(id.getMostSignificantBits());
          out.writeLong(id.getLeastSignificantBits());
        },
        in -> new UUID(in.readLong(), in.readLong()));
    for (Object singleton :
        List.of(
            Option.empty(),
            Collections.emptyList(),
            Collections.emptySet(),
            Collections.emptyMap())) {
      add(singleton.getClass(), (out, same) -> {}, in -> singleton);
    }
  }

  private final Serializer<Object> serializer;

  @SuppressWarnings("unchecked")
  private ValueType(Serializer<?> serializer) {
    this.serializer = (Serializer<Object>) serializer;
  }

  static Optional<ExactType> of(Class<?> type) {
    if (type == Enum.class || !Enum.class.isAssignableFrom(type)) {
      return Optional.ofNullable(KNOWN.get(type));
    }
    // A constant with a body has a class of its own.
    Class<?> declaring = type.isEnum() ? type : type.getSuperclass();
    return Optional.of(new ValueType(new EnumSerializer(declaring.asSubclass(Enum.class))));
  }

  private static void addKryos(Kryo stock, Class<?>... types) {
    for (Class<?> type : types) {
      KNOWN.put(type, new ValueType(stock.getSerializer(type)));
    }
  }

  private static <T> void add(
      Class<T> type, BiConsumer<Output, T> writer, Function<Input, Object> reader) {
    Serializer<Object> serializer =
        new Serializer<>() {
          @Override
          public void write(Kryo kryo, Output output, Object value) {
            writer.accept(output, type.cast(value));
          }

          @Override
          public Object read(Kryo kryo, Input input, Class<Object> same) {
            return reader.apply(input);
          }
        };
    KNOWN.put(type, new ValueType(serializer));
  }

  @Override
  boolean carries(Object value, Predicate<@Nullable Object> carriesPart) {
    return true;
  }

  @Override
  public void write(Kryo kryo, Output output, Object value) {
    serializer.write(kryo, output, value);
  }

  @Override
  public Object read(Kryo kryo, Input input, Class<Object> type) {
    return serializer.read(kryo, input, type);
  }
}
