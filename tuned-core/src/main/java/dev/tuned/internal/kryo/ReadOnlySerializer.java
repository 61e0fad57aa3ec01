package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * Sends one of the JDK's read-only collections as a plain copy, and seals that on arrival. The
 * elements go through Kryo, so they need not be {@code Serializable}.
 */
final class ReadOnlySerializer<T, C> extends Serializer<T> {
  private final Function<T, C> copy;
  private final Function<C, T> seal;

  private ReadOnlySerializer(Function<T, C> copy, Function<C, T> seal) {
    this.copy = copy;
    this.seal = seal;
  }

  /** The classes are private to the JDK, so each is named by an instance. */
  @SuppressWarnings("JdkObsolete") // Only a view of a linked list has the sequential class.
  static void register(Kryo kryo) {
    register(
        kryo,
        new ReadOnlySerializer<List<?>, List<?>>(ArrayList::new, list -> list.stream().toList()),
        List.of(),
        List.of(1),
        List.of(1, 2, 3).subList(0, 1));
    register(
        kryo,
        new ReadOnlySerializer<Set<?>, List<?>>(ArrayList::new, Set::copyOf),
        Set.of(),
        Set.of(1));
    register(
        kryo,
        new ReadOnlySerializer<Map<?, ?>, Map<?, ?>>(LinkedHashMap::new, Map::copyOf),
        Map.of(),
        Map.of(1, 1));
    register(
        kryo,
        new ReadOnlySerializer<Collection<?>, List<?>>(
            ArrayList::new, Collections::unmodifiableCollection),
        Collections.unmodifiableCollection(new ArrayList<>()));
    register(
        kryo,
        new ReadOnlySerializer<List<?>, List<?>>(ArrayList::new, Collections::unmodifiableList),
        Collections.unmodifiableList(new ArrayList<>()),
        Collections.unmodifiableList(new LinkedList<>()));
    register(
        kryo,
        new ReadOnlySerializer<Set<?>, Set<?>>(LinkedHashSet::new, Collections::unmodifiableSet),
        Collections.unmodifiableSet(new LinkedHashSet<>()));
    register(
        kryo,
        new ReadOnlySerializer<Map<?, ?>, Map<?, ?>>(
            LinkedHashMap::new, Collections::unmodifiableMap),
        Collections.unmodifiableMap(new LinkedHashMap<>()));
    register(
        kryo,
        new ReadOnlySerializer<SortedSet<?>, TreeSet<?>>(
            TreeSet::new, Collections::unmodifiableNavigableSet),
        Collections.unmodifiableSortedSet(new TreeSet<>()),
        Collections.unmodifiableNavigableSet(new TreeSet<>()));
    register(
        kryo,
        new ReadOnlySerializer<SortedMap<?, ?>, TreeMap<?, ?>>(
            TreeMap::new, Collections::unmodifiableNavigableMap),
        Collections.unmodifiableSortedMap(new TreeMap<>()),
        Collections.unmodifiableNavigableMap(new TreeMap<>()));
    List.of(ArrayList.class, LinkedHashMap.class, LinkedHashSet.class, TreeMap.class, TreeSet.class)
        .forEach(kryo::register);
  }

  private static void register(Kryo kryo, Serializer<?> serializer, Object... instances) {
    for (Object instance : instances) {
      kryo.register(instance.getClass(), serializer);
    }
  }

  @Override
  public void write(Kryo kryo, Output output, T value) {
    kryo.writeClassAndObject(output, copy.apply(value));
  }

  @Override
  @SuppressWarnings("unchecked")
  public T read(Kryo kryo, Input input, Class<T> type) {
    return seal.apply((C) kryo.readClassAndObject(input));
  }
}
