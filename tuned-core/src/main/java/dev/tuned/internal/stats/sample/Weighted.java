package dev.tuned.internal.stats.sample;

import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** An item that stands for {@code weight} items like it. */
record Weighted<T>(T item, double weight) {

  /**
   * Picks at most so many items, evenly along the list. Half of the picks go by size and half by
   * count, since a file of one repeated key is small but holds many rows. The weighted sizes of the
   * picks add up to the size of the whole.
   */
  static <T> List<Weighted<T>> spread(List<Weighted<T>> all, ToDoubleFunction<T> size, int most) {
    if (all.size() <= most) {
      return all;
    }
    double total = total(all, size);
    List<Weighted<T>> picks = new ArrayList<>();
    double position = 0.5;
    for (Weighted<T> each : all) {
      double share = each.weight * size.applyAsDouble(each.item) / Math.max(1, total);
      double expectedPicks = most * (share + 1.0 / all.size()) / 2;
      double actualPicks = Math.floor(position + expectedPicks) - Math.floor(position);
      if (actualPicks > 0) {
        picks.add(each.times(actualPicks / expectedPicks));
      }
      position += expectedPicks;
    }
    double correction = total / Math.max(1, total(picks, size));
    return picks.stream().map(pick -> pick.times(correction)).toList();
  }

  static <T> List<Weighted<T>> once(List<T> items) {
    return items.stream().map(item -> new Weighted<>(item, 1)).toList();
  }

  static <T> double total(List<Weighted<T>> items, ToDoubleFunction<T> size) {
    return items.stream().mapToDouble(each -> each.weight * size.applyAsDouble(each.item)).sum();
  }

  Weighted<T> times(double factor) {
    return new Weighted<>(item, weight * factor);
  }
}
