package dev.tuned.internal.compat;

/** Lets a test call a method of Spark's that Tuned itself does not bind. */
public final class ByName {
  private ByName() {}

  public static Object call(Object target, String method, Object... arguments) {
    return Members.call(target, method, arguments);
  }
}
