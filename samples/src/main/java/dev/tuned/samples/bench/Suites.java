package dev.tuned.samples.bench;

import com.google.common.base.CaseFormat;
import java.util.Locale;

/** Finds a benchmark by name: {@code tpch-delta} is {@code TpchDeltaSuite}. */
final class Suites {
  private Suites() {}

  static Suite named(String name) {
    String type =
        CaseFormat.LOWER_HYPHEN.to(CaseFormat.UPPER_CAMEL, name.toLowerCase(Locale.ROOT)) + "Suite";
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
