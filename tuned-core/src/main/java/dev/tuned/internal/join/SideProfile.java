package dev.tuned.internal.join;

import dev.tuned.internal.stats.KeyCounts;

/**
 * What is known of one side of a join. Costs are in units of scanning one byte of a columnar file.
 *
 * @param sized whether {@code rowBytes} and the row count are measured, and not guesses
 * @param rereadCost what a second read would add; infinite if it might give other rows, or if the
 *     key can fail
 * @param grouped whether the side is an aggregate by the key, which keeps AQE from splitting skew
 */
record SideProfile(
    KeyCounts keys,
    double rowBytes,
    boolean sized,
    double rereadCost,
    boolean grouped,
    boolean broadcastBySpark) {

  /** Writing a row to a shuffle, relative to scanning it. */
  static final double SHUFFLE_WRITE = 2;

  /** Reading a row from a shuffle, sorting it and merging it, relative to scanning it. */
  static final double SHUFFLE_READ = 3;

  static final double SHUFFLE = SHUFFLE_WRITE + SHUFFLE_READ;

  double rows() {
    return keys.rows();
  }

  double bytes() {
    return rows() * rowBytes;
  }

  boolean isRepeatable() {
    return Double.isFinite(rereadCost);
  }
}
