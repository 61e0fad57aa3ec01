package dev.tuned.spark;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

/** Stored rows of a shared plan. A copy is filled when it is first read. */
public abstract sealed class StoredCopy permits PackedCopy, ColumnarCopy {
  private static final AtomicLong NUMBERS = new AtomicLong();
  private static final int NAMED_COLUMNS = 8;

  final SharedPlan shared;
  final long number = NUMBERS.incrementAndGet();
  final String name;
  private final List<Demand> demands;

  StoredCopy(SharedPlan shared, List<Demand> demands) {
    this.shared = shared;
    this.demands = List.copyOf(demands);
    List<String> columns = shared.columnsFor(demands);
    String first = String.join(", ", columns.stream().limit(NAMED_COLUMNS).toList());
    String more = columns.size() > NAMED_COLUMNS ? ", ..." : "";
    this.name = "Tuned cacheIfReused " + number + " (" + first + more + ")";
  }

  /** Returns the demands that the copy was made for. */
  public final List<Demand> demands() {
    return demands;
  }

  /** Returns the query with each read that is accepted, and that this copy meets, taken from it. */
  public abstract PlannedQuery serve(PlannedQuery query, Predicate<SharedRead> accepted);

  /** Returns whether Spark would have dropped a {@code cache()} made at the same time. */
  public abstract boolean isStale();

  /** Returns the bytes stored so far, in memory and on disk. */
  public abstract long bytes();

  /**
   * Frees the storage. Queries that were planned on the copy compute their rows afresh. It may be
   * called again, to free blocks that a running query has added since.
   */
  public abstract void release(boolean blocking);
}
