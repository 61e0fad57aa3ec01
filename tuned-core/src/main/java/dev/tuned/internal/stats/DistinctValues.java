package dev.tuned.internal.stats;

import java.util.Arrays;

/** Estimates how many different values a column has, from how often a sample met each. */
public final class DistinctValues {
  private DistinctValues() {}

  /**
   * Uses the estimator of Chao and Lin (2012). It judges the values that were never met by those
   * that were met once or twice, so a few hot values do not hide a long tail.
   *
   * @param hits for each value in the sample, how often it is there
   * @param rows the rows that the sample was drawn from
   */
  public static double estimate(int[] hits, double rows) {
    double sampled = Arrays.stream(hits).sum();
    double once = (double) Arrays.stream(hits).filter(count -> count == 1).count();
    double twice = (double) Arrays.stream(hits).filter(count -> count == 2).count();
    return once == 0 || sampled >= rows
        ? hits.length
        : hits.length + once * once / (2 * twice + once * sampled / (rows - sampled));
  }

  /** Returns how many of so many equally likely values occur among the rows. */
  public static double among(double rows, double values) {
    return values <= 0 ? 0 : Math.min(rows, -values * Math.expm1(-rows / values) + 1);
  }
}
