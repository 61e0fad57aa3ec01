package dev.tuned.diagnose;

import java.util.List;

/**
 * How a figure is spread over a stage's tasks.
 *
 * @param median the lower median; from a sample of 2,048 if there are more tasks
 * @param profile up to 40 evenly spaced values, from the least to the greatest
 */
public record Spread(long count, long total, long median, long max, List<Long> profile) {
  /** Copies the profile. */
  public Spread {
    profile = List.copyOf(profile);
  }

  /** Returns the greatest value over the mean, or 1 if all are zero. */
  public double maxOverMean() {
    return total == 0 ? 1 : (double) max * count / total;
  }

  /**
   * Returns the mean of all the values but one.
   *
   * @hidden
   */
  public long meanWithout(long value) {
    return count < 2 ? 0 : (total - value) / (count - 1);
  }
}
