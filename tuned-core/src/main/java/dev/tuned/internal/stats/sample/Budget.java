package dev.tuned.internal.stats.sample;

import java.io.Serializable;

/**
 * The most that a sample may cost, all its slices together.
 *
 * @param slices row groups, stretches of text or partitions to open
 * @param readRows rows to decode from columnar files; other sources, being slower, read fewer
 * @param keptRows of those, the rows to run through the plan
 * @param collectedBytes the most of the plan's output to bring to the driver
 */
public record Budget(int slices, long readRows, long keptRows, long collectedBytes)
    implements Serializable {

  private static final long MAX_DECODED_BYTES = 512 << 20;

  /** Returns the budget for the first rows of each slice. */
  public static Budget ofHeads(int slices, long rows, long collectedBytes) {
    return new Budget(slices, rows, rows, collectedBytes);
  }

  Budget forOneOf(int count, Storage storage) {
    long read = storage == Storage.COLUMNAR_FILES ? readRows : Math.max(keptRows, readRows / 16);
    return new Budget(1, 1 + read / count, 1 + keptRows / count, collectedBytes / count);
  }

  /** Returns this budget for rows of such a width, of which fewer may be read. */
  public Budget forRowsOf(double bytes) {
    long affordable = (long) (MAX_DECODED_BYTES / Math.max(1, bytes));
    return new Budget(
        slices, Math.min(readRows, affordable), Math.min(keptRows, affordable), collectedBytes);
  }
}
