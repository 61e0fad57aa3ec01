package dev.tuned.internal.cost;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import java.util.function.DoublePredicate;
import org.apache.spark.sql.execution.SQLExecution;

/**
 * The broadcasts that Tuned has chosen for the queries that are still running. They share the
 * driver's heap whichever session or thread they belong to, and a plan does not show those of its
 * own finished stages.
 */
public final class LiveBroadcasts {
  private static final Table<Long, Integer, Double> BY_EXECUTION_AND_SHUFFLE =
      HashBasedTable.create();

  private LiveBroadcasts() {}

  public static synchronized double bytes() {
    BY_EXECUTION_AND_SHUFFLE.rowKeySet().removeIf(id -> SQLExecution.getQueryExecution(id) == null);
    return BY_EXECUTION_AND_SHUFFLE.values().stream().mapToDouble(Double::doubleValue).sum();
  }

  /** Returns whether an earlier re-plan of the query has taken room for the shuffle's rows. */
  public static synchronized boolean has(long execution, int shuffle) {
    return BY_EXECUTION_AND_SHUFFLE.contains(execution, shuffle);
  }

  /**
   * Takes room for a broadcast of the shuffle's rows, until the query ends.
   *
   * @param fitsBeside tells whether it fits beside so many bytes of other broadcasts
   * @return whether it did fit
   */
  public static synchronized boolean reserve(
      long execution, int shuffle, double bytes, DoublePredicate fitsBeside) {
    boolean fits = fitsBeside.test(bytes());
    if (fits) {
      BY_EXECUTION_AND_SHUFFLE.put(execution, shuffle, bytes);
    }
    return fits;
  }
}
