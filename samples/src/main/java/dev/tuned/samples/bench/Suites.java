package dev.tuned.samples.bench;

import java.util.Locale;
import org.apache.commons.lang3.StringUtils;

/** Finds a benchmark by name: {@code join} is {@code JoinSuite}. */
final class Suites {
  private Suites() {}

  static Suite named(String name) {
    String type = StringUtils.capitalize(name.toLowerCase(Locale.ROOT)) + "Suite";
    try {
      return Class.forName(Suite.class.getPackageName() + "." + type)
          .asSubclass(Suite.class)
          .getDeclaredConstructor()
          .newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException("There is no benchmark '" + name + "'.", e);
    }
  }
}
