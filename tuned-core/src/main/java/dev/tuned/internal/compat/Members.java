package dev.tuned.internal.compat;

import com.google.common.primitives.Primitives;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Late-bound calls, for the members of Spark whose signatures differ between versions: chiefly
 * those that name {@code Seq}, which is another type in Scala 2.12 than in 2.13.
 *
 * <p>Trailing arguments that are left out take their Scala defaults. Whatever the member throws
 * passes through as it is.
 */
final class Members {
  private static final ClassValue<Map<String, List<Method>>> METHODS =
      new ClassValue<>() {
        @Override
        protected Map<String, List<Method>> computeValue(Class<?> type) {
          return Arrays.stream(type.getMethods()).collect(Collectors.groupingBy(Method::getName));
        }
      };

  private Members() {}

  /** Calls a public method that returns a value. */
  static Object call(Object target, String name, @Nullable Object... arguments) {
    List<Method> overloads = METHODS.get(target.getClass()).getOrDefault(name, List.of());
    Method method =
        overloads.stream()
            .filter(candidate -> accepts(target, candidate, arguments))
            .min((one, other) -> one.getParameterCount() - other.getParameterCount())
            .orElseThrow(() -> unsupported(target.getClass().getName() + "." + name));
    @Nullable Object[] all = Arrays.copyOf(arguments, method.getParameterCount());
    for (int index = arguments.length; index < all.length; index++) {
      all[index] = call(target, defaultOf(method, index));
    }
    if (!Modifier.isPublic(method.getDeclaringClass().getModifiers())) {
      method.trySetAccessible();
    }
    try {
      return method.invoke(target, all);
    } catch (InvocationTargetException e) {
      throw Scala.<RuntimeException>rethrow(Optional.ofNullable(e.getCause()).orElse(e));
    } catch (IllegalAccessException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /** Calls a public method that returns a Scala collection. */
  static <T> List<T> list(Object target, String name, Class<T> element) {
    return Scala.list(call(target, name), element);
  }

  /** Builds an instance of a Scala case class. */
  static <T> T create(Class<T> caseClass, @Nullable Object... arguments) {
    return caseClass.cast(call(object(caseClass.getName()), "apply", arguments));
  }

  /** Copies an instance of a case class, with another value for one of its fields. */
  @SuppressWarnings("unchecked")
  static <T> T copyWith(T instance, String field, Object value) {
    Method copy =
        METHODS.get(instance.getClass()).getOrDefault("copy", List.of()).stream()
            .filter(method -> Arrays.stream(method.getParameters()).anyMatch(named(field)))
            .findFirst()
            .orElseThrow(() -> unsupported(instance.getClass().getName() + "." + field));
    Parameter[] fields = copy.getParameters();
    Object[] values = new Object[fields.length];
    Arrays.setAll(
        values,
        index -> named(field).test(fields[index]) ? value : call(instance, defaultOf(copy, index)));
    return (T) call(instance, "copy", values);
  }

  private static Predicate<Parameter> named(String name) {
    return parameter -> parameter.getName().equals(name);
  }

  /** Returns whether this version of the target has a public method of that name. */
  static boolean has(Object target, String name) {
    return METHODS.get(target.getClass()).containsKey(name);
  }

  /** Returns the Scala {@code object} with the first of these names that this Spark has. */
  static Object object(String... names) {
    return objectIfAny(names).orElseThrow(() -> unsupported(names[0]));
  }

  static Optional<Object> objectIfAny(String... names) {
    return Arrays.stream(names)
        .flatMap(name -> type(name + "$").stream())
        .findFirst()
        .map(Members::instanceOf);
  }

  static Object objectIn(ClassLoader loader, String name) {
    try {
      return instanceOf(Class.forName(name + "$", true, loader));
    } catch (ClassNotFoundException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  /** Returns the class of that name, if this Spark has it. */
  static Optional<Class<?>> type(String name) {
    try {
      return Optional.of(Class.forName(name, false, SparkContext.class.getClassLoader()));
    } catch (ClassNotFoundException e) {
      return Optional.empty();
    }
  }

  private static Object instanceOf(Class<?> module) {
    try {
      return module.getField("MODULE$").get(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  private static boolean accepts(Object target, Executable method, @Nullable Object[] arguments) {
    Class<?>[] types = method.getParameterTypes();
    return arguments.length <= types.length
        && IntStream.range(0, types.length)
            .allMatch(
                index ->
                    index < arguments.length
                        ? arguments[index] == null
                            || Primitives.wrap(types[index]).isInstance(arguments[index])
                        : hasDefault(target, method, index));
  }

  /**
   * Overloads share the names of their defaults, so the default must be of the parameter's type.
   */
  private static boolean hasDefault(Object target, Executable method, int index) {
    Class<?> wanted = method.getParameterTypes()[index];
    return METHODS.get(target.getClass()).getOrDefault(defaultOf(method, index), List.of()).stream()
        .map(Method::getReturnType)
        .anyMatch(
            given ->
                wanted.isAssignableFrom(given)
                    || given.isAssignableFrom(wanted)
                    || given.getName().equals("scala.runtime.Null$"));
  }

  private static String defaultOf(Executable method, int index) {
    return method.getName() + "$default$" + (index + 1);
  }

  private static UnsupportedOperationException unsupported(String member) {
    return new UnsupportedOperationException(
        "This Spark has no " + member + " that Tuned can call. Use Spark 3.5 or 4.x.");
  }
}
