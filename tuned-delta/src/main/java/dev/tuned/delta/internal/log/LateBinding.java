package dev.tuned.delta.internal.log;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Calls by name, for the few methods whose signatures differ between Delta 3 and Delta 4. */
public final class LateBinding {
  private LateBinding() {}

  /** Returns the public overload with the fewest parameters. */
  static Optional<Method> find(Object target, String name) {
    return Arrays.stream(target.getClass().getMethods())
        .filter(method -> method.getName().equals(name))
        .min(Comparator.comparingInt(Method::getParameterCount));
  }

  /** Calls that overload. Parameters beyond the arguments take their Scala defaults. */
  public static Object call(Object target, String name, Object... arguments) {
    Method method = find(target, name).orElseThrow(() -> new NoSuchMethodError(name));
    Object[] filled = new Object[method.getParameterCount()];
    Arrays.setAll(
        filled,
        at -> at < arguments.length ? arguments[at] : call(target, name + "$default$" + (at + 1)));
    try {
      return method.invoke(target, filled);
    } catch (InvocationTargetException e) {
      return ExceptionUtils.rethrow(e.getTargetException());
    } catch (IllegalAccessException e) {
      throw new LinkageError(method.toString(), e);
    }
  }
}
