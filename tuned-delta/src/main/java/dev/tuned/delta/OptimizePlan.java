package dev.tuned.delta;

import dev.tuned.decision.Decision;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What {@link OptimizeBuilder#execute()} would do to one version of a table. An unpartitioned table
 * counts as one partition.
 *
 * @param action the kind of rewrite
 * @param columns what the rows are put in order of; empty for a compaction
 * @param version the version that was measured
 * @param partitions the partitions to rewrite; empty if there is nothing to do
 * @param partitionsSkipped how many of those that {@code where} selects need no work
 * @param batches how many OPTIMIZE commands the work is split into
 * @param reason the measurements behind the choice
 */
public record OptimizePlan(
    Action action,
    List<String> columns,
    long version,
    List<PartitionRewrite> partitions,
    int partitionsSkipped,
    int batches,
    String reason)
    implements Decision {

  /** The kinds of rewrite. */
  public enum Action {
    /** Merges small files. */
    COMPACT,
    /** Sorts each partition along a Z-curve. */
    ZORDER,
    /** Runs Delta's liquid clustering. */
    CLUSTER
  }

  /**
   * One partition's part in the plan.
   *
   * @param values the value of each partition column, as the log spells it
   * @param files the files to rewrite
   * @param targetFileSize about how large the new files will be, if the partition can fill one
   */
  public record PartitionRewrite(
      Map<String, @Nullable String> values, FileCount files, DataSize targetFileSize) {}

  /** Copies the lists. */
  public OptimizePlan {
    columns = List.copyOf(columns);
    partitions = List.copyOf(partitions);
  }

  /** Returns whether there is nothing to do. */
  public boolean isEmpty() {
    return partitions.isEmpty();
  }

  /** Returns the files to rewrite, in all partitions. */
  public FileCount files() {
    return partitions.stream().map(PartitionRewrite::files).reduce(FileCount.NONE, FileCount::plus);
  }

  @Override
  public String helper() {
    return "optimize";
  }

  @Override
  public String choice() {
    return isEmpty() ? "SKIP" : action + " " + files();
  }

  /** Returns the summary, which holds no partition values. */
  @Override
  public String toString() {
    return summary();
  }
}
