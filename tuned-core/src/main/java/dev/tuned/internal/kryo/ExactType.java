package dev.tuned.internal.kryo;

import com.esotericsoftware.kryo.Serializer;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A class whose instances Kryo can rebuild just as Java's serializer would. A subclass of such a
 * class is judged on its own. Instances hold no state, and are shared between threads.
 */
abstract class ExactType extends Serializer<Object> {
  private static final ClassValue<Optional<ExactType>> TYPES =
      new ClassValue<>() {
        @Override
        protected Optional<ExactType> computeValue(Class<?> type) {
          return ValueType.of(type).or(() -> ContainerType.of(type)).or(() -> FieldsType.of(type));
        }
      };

  /** Returns empty for a class that only Java's serializer is known to carry. */
  static Optional<ExactType> find(Class<?> type) {
    return TYPES.get(type);
  }

  /** Returns whether this instance can be carried, given a test for each object that it holds. */
  abstract boolean carries(Object value, Predicate<@Nullable Object> carriesPart);
}
