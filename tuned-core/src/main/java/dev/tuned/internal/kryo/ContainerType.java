package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An array of objects, or one of the JDK's common collections, sent as its elements. */
final class ContainerType extends ExactType {
  private static final float DEFAULT_LOAD_FACTOR = 0.75f;
  private static final int DEFAULT_CAPACITY = 16;

  /** Java 17 reads a map of 12 entries into a table of 32 slots, and Java 25 into one of 16. */
  private static final boolean MAPS_HAVE_SPARE_SLOT = Runtime.version().feature() < 19;

  private static final Class<?> LONG_LIST = List.of().getClass();
  private static final Function<Object, Optional<Object>> LOAD_FACTOR =
      field(HashMap.class, "loadFactor");
  private static final Function<Object, Optional<Object>> BACKING_MAP = field(HashSet.class, "map");
  private static final Function<Object, Optional<Object>> ACCESS_ORDER =
      field(LinkedHashMap.class, "accessOrder");
  private static final Function<Object, Optional<Object>> ALLOWS_NULLS =
      field(LONG_LIST, "allowNulls");

  private final Predicate<Object> isOrdinary;
  private final Function<Object[], Object> rebuild;

  private ContainerType(Predicate<Object> isOrdinary, Function<Object[], Object> rebuild) {
    this.isOrdinary = isOrdinary;
    this.rebuild = rebuild;
  }

  static Optional<ExactType> of(Class<?> type) {
    if (type.isArray()) {
      Class<? extends Object[]> arrayType = type.asSubclass(Object[].class);
      return always(items -> Arrays.copyOf(items, items.length, arrayType));
    }
    if (type == ArrayList.class) {
      return always(items -> new ArrayList<>(Arrays.asList(items)));
    }
    if (type == List.of(1).getClass()) {
      return always(List::of);
    }
    if (type == LONG_LIST) {
      return Optional.of(new LongList());
    }
    if (type == HashSet.class || type == LinkedHashSet.class) {
      return when(
          set -> BACKING_MAP.apply(set).filter(ContainerType::hasDefaultLoadFactor).isPresent(),
          items -> toSet(items, type == LinkedHashSet.class));
    }
    if (type == HashMap.class) {
      return when(ContainerType::hasDefaultLoadFactor, items -> toMap(items, false));
    }
    if (type == LinkedHashMap.class) {
      return when(
          map -> ACCESS_ORDER.apply(map).equals(Optional.of(false)), items -> toMap(items, true));
    }
    if (type == Set.of().getClass() || type == Set.of(1).getClass()) {
      return always(Set::of);
    }
    if (type == Map.of().getClass() || type == Map.of(1, 1).getClass()) {
      return always(items -> Map.copyOf(toMap(items, true)));
    }
    return Optional.empty();
  }

  private static Optional<ExactType> always(Function<Object[], Object> rebuild) {
    return when(any -> true, rebuild);
  }

  private static Optional<ExactType> when(
      Predicate<Object> isOrdinary, Function<Object[], Object> rebuild) {
    return Optional.of(new ContainerType(isOrdinary, rebuild));
  }

  private static boolean hasDefaultLoadFactor(Object map) {
    return LOAD_FACTOR.apply(map).equals(Optional.of(DEFAULT_LOAD_FACTOR));
  }

  /** The capacity decides the order of iteration, so it is the one that Java's serializer picks. */
  private static Set<Object> toSet(Object[] items, boolean linked) {
    int capacity = (int) (items.length * (1 / DEFAULT_LOAD_FACTOR));
    Set<Object> set = linked ? new LinkedHashSet<>(capacity) : new HashSet<>(capacity);
    Collections.addAll(set, items);
    return set;
  }

  private static Map<Object, Object> toMap(Object[] keysAndValues, boolean linked) {
    int size = keysAndValues.length / 2;
    if (size == 0) {
      return linked ? new LinkedHashMap<>() : new HashMap<>();
    }
    float needed = size / DEFAULT_LOAD_FACTOR;
    int capacity =
        Math.max(DEFAULT_CAPACITY, (int) (MAPS_HAVE_SPARE_SLOT ? needed + 1 : Math.ceil(needed)));
    Map<Object, Object> map = linked ? new LinkedHashMap<>(capacity) : new HashMap<>(capacity);
    for (int index = 0; index < keysAndValues.length; index += 2) {
      map.put(keysAndValues[index], keysAndValues[index + 1]);
    }
    return map;
  }

  /** Returns a reader of state that has no getter. It gives nothing if this JVM hides the field. */
  private static Function<Object, Optional<Object>> field(Class<?> owner, String name) {
    Optional<Field> field =
        Arrays.stream(owner.getDeclaredFields())
            .filter(each -> each.getName().equals(name) && each.trySetAccessible())
            .findAny();
    return target -> field.map(open -> FieldsType.get(open, target));
  }

  private static Object[] elements(Object container) {
    if (container instanceof Map<?, ?> map) {
      List<Object> keysAndValues = new ArrayList<>(2 * map.size());
      map.forEach((key, value) -> Collections.addAll(keysAndValues, key, value));
      return keysAndValues.toArray();
    }
    return container instanceof Collection<?> items ? items.toArray() : (Object[]) container;
  }

  @Override
  boolean carries(Object value, Predicate<@Nullable Object> carriesPart) {
    if (!isOrdinary.test(value)) {
      return false;
    }
    for (Object element : elements(value)) {
      if (!carriesPart.test(element)) {
        return false;
      }
    }
    return true;
  }

  @Override
  public void write(Kryo kryo, Output output, Object value) {
    Object[] elements = elements(value);
    output.writeVarInt(elements.length, true);
    for (Object element : elements) {
      kryo.writeClassAndObject(output, element);
    }
  }

  @Override
  public Object read(Kryo kryo, Input input, Class<Object> type) {
    Object[] elements = new Object[input.readVarInt(true)];
    for (int index = 0; index < elements.length; index++) {
      elements[index] = kryo.readClassAndObject(input);
    }
    return rebuild.apply(elements);
  }

  /** {@code List.of} and {@code Stream.toList} share a class, but only one accepts null. */
  private static final class LongList extends ExactType {
    private final ExactType strict = new ContainerType(any -> true, List::of);
    private final ExactType nullable =
        new ContainerType(any -> true, items -> Arrays.stream(items).toList());

    @Override
    boolean carries(Object value, Predicate<@Nullable Object> carriesPart) {
      return ALLOWS_NULLS.apply(value).isPresent() && strict.carries(value, carriesPart);
    }

    @Override
    public void write(Kryo kryo, Output output, Object value) {
      output.writeBoolean((Boolean) ALLOWS_NULLS.apply(value).orElseThrow());
      strict.write(kryo, output, value);
    }

    @Override
    public Object read(Kryo kryo, Input input, Class<Object> type) {
      return (input.readBoolean() ? nullable : strict).read(kryo, input, type);
    }
  }
}
