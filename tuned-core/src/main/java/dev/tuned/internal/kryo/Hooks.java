package dev.tuned.internal.kryo;

import java.io.Externalizable;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.Stream;

/** Finds the methods by which a class takes its serialization into its own hands. */
final class Hooks {
  private static final Set<String> NAMES =
      Set.of("writeObject", "readObject", "writeReplace", "readResolve");

  private Hooks() {}

  static boolean in(Class<?> type) {
    return Externalizable.class.isAssignableFrom(type)
        || hierarchy(type)
            .flatMap(each -> Arrays.stream(each.getDeclaredMethods()))
            .anyMatch(method -> NAMES.contains(method.getName()));
  }

  /** Returns the class and its superclasses. */
  static Stream<Class<?>> hierarchy(Class<?> type) {
    return Stream.<Class<?>>iterate(type, each -> each != null, Class::getSuperclass);
  }
}
