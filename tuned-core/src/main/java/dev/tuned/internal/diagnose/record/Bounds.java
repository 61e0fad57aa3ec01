package dev.tuned.internal.diagnose.record;

import java.util.Map;
import java.util.function.Consumer;

/** Keeps a map of things that wait for an event from growing without end. */
final class Bounds {
  private Bounds() {}

  /** Removes the oldest entry if there are too many, and hands its value on. */
  static <V> void trim(Map<?, V> oldestFirst, int limit, Consumer<V> onRemoval) {
    if (oldestFirst.size() > limit) {
      var values = oldestFirst.values().iterator();
      V oldest = values.next();
      values.remove();
      onRemoval.accept(oldest);
    }
  }
}
