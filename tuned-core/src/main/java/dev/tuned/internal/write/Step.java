package dev.tuned.internal.write;

import dev.tuned.partition.Action;
import dev.tuned.partition.WritePlan;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * A choice, before it is applied.
 *
 * @param rowsPerFile where the writer is to start a new file within a task
 */
public record Step(Action action, OptionalInt partitions, OptionalLong rowsPerFile, String reason) {
  /** Past this, the driver's bookkeeping costs more than larger partitions do. */
  static final int MOST_PARTITIONS = 20_000;

  public static final Step KEEP_ORDER =
      of(Action.LEAVE, "the rows may be sorted, and a shuffle would undo the sort");

  public static Step of(Action action, String reason) {
    return new Step(action, OptionalInt.empty(), OptionalLong.empty(), reason);
  }

  public static Step of(Action action, int partitions, String reason) {
    return new Step(action, OptionalInt.of(partitions), OptionalLong.empty(), reason);
  }

  static int capped(double partitions) {
    return (int) Math.max(1, Math.min(MOST_PARTITIONS, partitions));
  }

  Step rollingAt(long rows) {
    return new Step(action, partitions, OptionalLong.of(rows), reason);
  }

  public int count() {
    return partitions.orElseThrow();
  }

  public WritePlan asWritePlan() {
    return new WritePlan(action, partitions, rowsPerFile, reason);
  }
}
