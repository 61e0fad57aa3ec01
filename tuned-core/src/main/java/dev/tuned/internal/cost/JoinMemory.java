package dev.tuned.internal.cost;

import com.google.common.math.LongMath;

/**
 * The one budget for the broadcasts and hash tables that are alive together. Neither can spill, and
 * both come out of the same executor's memory, so each takes a share of its own limit and the
 * shares may add up to one.
 */
public final class JoinMemory {
  /** About what a hash table needs for a row beyond the row: its key, pointers and spare slots. */
  public static final int BYTES_PER_ENTRY = 56;

  private static final long MIN_PAGE_BYTES = 1 << 20;
  private static final long MAX_PAGE_BYTES = 64 << 20;

  /** Spark sizes its pages to a sixteenth of a task's memory, of which the limit is a half. */
  private static final int PAGES_IN_TABLE_LIMIT = 8;

  /** Each stored row has its lengths and a pointer to the next row of its key. */
  private static final int ROW_HEADER_BYTES = 16;

  /** The index has two slots of 16 bytes for each key, and doubles when that runs out. */
  private static final int INDEX_BYTES_PER_KEY = 32;

  /** While a table doubles, the old copy is alive beside the new one. */
  private static final double GROWTH = 1.5;

  private final long tableLimit;
  private final long broadcastLimit;
  private double spent;

  /**
   * Starts an unspent budget.
   *
   * @param tableLimit the bytes for all the hash tables of one task, if there is no broadcast
   * @param broadcastLimit the bytes for all broadcasts, if there is no hash table
   */
  public JoinMemory(long tableLimit, long broadcastLimit) {
    this.tableLimit = tableLimit;
    this.broadcastLimit = broadcastLimit;
  }

  /**
   * The rows that go into one hash table.
   *
   * @param bytes the decoded size of the rows, and of their keys if these are stored as well
   * @param longKey whether the keys pack into one long, for which Spark has a table of its own
   */
  public record Table(long rows, long bytes, boolean longKey) {}

  /** Returns the most memory that Spark takes while it builds the table. */
  public double peakBytes(Table table) {
    long stored = LongMath.saturatedAdd(table.bytes(), table.rows() * ROW_HEADER_BYTES);
    double page = Math.min(MAX_PAGE_BYTES, powerOfTwo(tableLimit / PAGES_IN_TABLE_LIMIT));
    double index = powerOfTwo(table.rows()) * INDEX_BYTES_PER_KEY;
    return table.longKey()
        ? GROWTH * (powerOfTwo(Math.max(MIN_PAGE_BYTES, stored)) + index)
        : Math.ceil(stored / page) * page + GROWTH * index;
  }

  private static double powerOfTwo(long atLeast) {
    return (double) LongMath.ceilingPowerOfTwo(Math.max(1, Math.min(atLeast, 1L << 62)));
  }

  public boolean hasRoomForTable(double bytes) {
    return spent + bytes / tableLimit <= 1;
  }

  public boolean hasRoomForBroadcast(double bytes) {
    return broadcastLimit > 0 && spent + bytes / broadcastLimit <= 1;
  }

  public void spendOnTable(double bytes) {
    spent += bytes / tableLimit;
  }

  /** Without a limit of their own, broadcasts count as a table that each task has. */
  public void spendOnBroadcast(double bytes) {
    spent += bytes / Math.max((double) broadcastLimit, tableLimit / 2.0);
  }
}
