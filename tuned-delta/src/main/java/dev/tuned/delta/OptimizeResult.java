package dev.tuned.delta;

import java.time.Duration;

/**
 * What an OPTIMIZE did. An unpartitioned table counts as one partition.
 *
 * @param plan the plan that the run began with
 * @param before the whole table at the start
 * @param after the whole table at the end, with whatever other writers did meanwhile
 * @param partitionsRewritten how many partitions this run rewrote
 * @param partitionsSkipped how many of those that {@code where} selects it left alone
 * @param version the table's version at the end
 * @param retries how often a conflict with another writer made it plan again
 * @param duration the time taken, planning included
 */
public record OptimizeResult(
    OptimizePlan plan,
    FileCount before,
    FileCount after,
    int partitionsRewritten,
    int partitionsSkipped,
    long version,
    int retries,
    Duration duration) {

  /** Returns the result in one line. */
  @Override
  public String toString() {
    return "Rewrote %s of %s partitions in %s ms: %s before, %s after, at version %s"
        .formatted(
            partitionsRewritten,
            partitionsRewritten + partitionsSkipped,
            duration.toMillis(),
            before,
            after,
            version);
  }
}
