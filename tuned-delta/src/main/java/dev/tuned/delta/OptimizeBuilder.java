package dev.tuned.delta;

import dev.tuned.delta.internal.optimize.OptimizePlanner;
import dev.tuned.delta.internal.optimize.OptimizeRequest;
import dev.tuned.delta.internal.optimize.OptimizeRun;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * An OPTIMIZE that does only the work needed. It compacts, unless {@link #zOrderBy} is given or the
 * table is clustered. Delta's own command does the rewriting.
 *
 * <p>Option methods start no Spark job. Both terminal calls check the request against the table
 * first, and throw {@link IllegalArgumentException} with the remedy.
 */
public final class OptimizeBuilder {

  private final TunedTable table;
  private final List<String> predicates = new ArrayList<>();
  private List<String> columns = List.of();
  private Optional<DataSize> fileSize = Optional.empty();
  private boolean full;

  OptimizeBuilder(TunedTable table) {
    this.table = table;
  }

  /**
   * Considers only the partitions for which a SQL condition on partition columns holds. Given more
   * than once, all must hold.
   *
   * @throws IllegalArgumentException if the condition is blank
   */
  public OptimizeBuilder where(String condition) {
    if (condition.isBlank()) {
      throw new IllegalArgumentException(
          "where has an empty condition. Write one on the partition columns, or leave it out.");
    }
    predicates.add(condition);
    return this;
  }

  /**
   * Z-orders the partitions that have changed since they were last Z-ordered by these columns, in
   * this order. A Z-order that has expired from the log no longer counts.
   *
   * @throws IllegalArgumentException if there are no columns
   */
  public OptimizeBuilder zOrderBy(String... columns) {
    if (columns.length == 0) {
      throw new IllegalArgumentException(
          "zOrderBy has no columns. Name those that queries filter on, or leave it out to compact.");
    }
    this.columns = List.of(columns);
    return this;
  }

  /**
   * Sets the size of the new files for this call, such as {@code 64MB}. By default it follows the
   * size of the table and its partitions. A new size alone does not make a Z-order run again: add
   * {@link #full()}.
   *
   * @throws IllegalArgumentException if the text is no size, or under 1 KB
   */
  public OptimizeBuilder targetFileSize(String size) {
    return targetFileSize(DataSize.parse(size));
  }

  /** As {@link #targetFileSize(String)}. */
  public OptimizeBuilder targetFileSize(DataSize size) {
    fileSize = Optional.of(size.asTarget());
    return this;
  }

  /**
   * Skips nothing. A Z-order rewrites every selected partition. A compaction merges all files under
   * the target, Z-ordered or not. A clustered table gets Delta's {@code OPTIMIZE FULL}.
   */
  public OptimizeBuilder full() {
    full = true;
    return this;
  }

  /** Returns what {@link #execute()} would do now. It runs Spark jobs over the log alone. */
  public OptimizePlan plan() {
    return table.withLatest(
        latest -> new OptimizePlanner(latest, request()).plan(Set.of()).describe());
  }

  /**
   * Plans and rewrites, committing batch by batch. With nothing to do it commits nothing.
   *
   * @throws java.util.ConcurrentModificationException Delta's own, if other writers undo four
   *     attempts in a row. The batches committed before stay.
   */
  public OptimizeResult execute() {
    long started = System.nanoTime();
    return table.withLatest(latest -> new OptimizeRun(latest, request(), started).run());
  }

  private OptimizeRequest request() {
    return new OptimizeRequest(List.copyOf(predicates), columns, fileSize, full);
  }
}
