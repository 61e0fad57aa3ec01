package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.util.ListReferenceResolver;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The Kryo of one stream, which knows only {@link ExactType}s. Like Java's streams, it names a
 * class once, and writes an object once until it is told to forget it.
 */
final class ExactKryo extends Kryo {
  /**
   * A cycle is endlessly deep, so this limit leaves it to Java too. In a cycle, the order in which
   * fields are filled decides what a hash set or a record's constructor sees.
   */
  private static final int MAX_DEPTH = 64;

  private static final int EXPECTED_OBJECTS = 256;

  private final Predicate<@Nullable Object> carriesPart = this::carries;
  private Set<Object> carried = identitySet();
  private int nesting;

  ExactKryo(ClassLoader loader) {
    super(new References());
    setClassLoader(loader);
    setAutoReset(false);
  }

  /** Returns whether the value, and all that it holds, would arrive as by Java's serializer. */
  boolean carries(@Nullable Object value) {
    if (value == null) {
      return true;
    }
    ExactType type = ExactType.find(value.getClass()).orElse(null);
    if (type instanceof ValueType || carried.contains(value)) {
      return true;
    }
    if (type == null || nesting == MAX_DEPTH) {
      return false;
    }
    nesting++;
    boolean whole = type.carries(value, carriesPart);
    nesting--;
    if (whole) {
      carried.add(value);
    }
    return whole;
  }

  void forgetObjects() {
    getReferenceResolver().reset();
    carried = identitySet();
  }

  private static Set<Object> identitySet() {
    return Collections.newSetFromMap(new IdentityHashMap<>());
  }

  @Override
  @SuppressWarnings("rawtypes") // As Kryo declares it.
  public Serializer getDefaultSerializer(Class type) {
    return ExactType.find(type)
        .orElseThrow(
            () ->
                new IllegalStateException(
                    type.getName()
                        + " is not the class that was written. Give the driver and the executors"
                        + " the same jars and JVM flags."));
  }

  /** Kryo's own hash table overflows when it holds many millions of objects. */
  private static final class References extends ListReferenceResolver {
    private IdentityHashMap<Object, Integer> written = new IdentityHashMap<>();

    @Override
    public int addWrittenObject(Object object) {
      int id = written.size();
      written.put(object, id);
      return id;
    }

    @Override
    public int getWrittenId(Object object) {
      return written.getOrDefault(object, -1);
    }

    @Override
    public void reset() {
      super.reset();
      if (!written.isEmpty()) {
        written = new IdentityHashMap<>(EXPECTED_OBJECTS);
      }
    }
  }
}
