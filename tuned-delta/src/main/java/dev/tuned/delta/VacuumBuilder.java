package dev.tuned.delta;

import dev.tuned.delta.internal.vacuum.Vacuum;
import java.time.Duration;
import java.util.Optional;

/**
 * A VACUUM that keeps every file that was written, or was still part of the table, within the
 * retention, and every file of which the log can no longer show that it was not. Delta's own
 * command does the deleting, with its safety checks as they are.
 *
 * <p>Both terminal calls throw {@link IllegalArgumentException} before any work if the retention is
 * shorter than the table's {@code delta.deletedFileRetentionDuration}.
 */
public final class VacuumBuilder {
  private final TunedTable table;
  private Optional<Duration> retention = Optional.empty();

  VacuumBuilder(TunedTable table) {
    this.table = table;
  }

  /**
   * Keeps files for longer than the table's own retention, which is the default.
   *
   * @throws IllegalArgumentException if the retention is zero or negative
   */
  public VacuumBuilder retain(Duration retention) {
    if (retention.isZero() || retention.isNegative()) {
      throw new IllegalArgumentException(
          "A retention of "
              + retention
              + " would delete files that running readers and writers need. Give at least the"
              + " table's delta.deletedFileRetentionDuration, or leave retain out.");
    }
    this.retention = Optional.of(retention);
    return this;
  }

  /** Returns what {@link #execute()} would delete now. It lists the table's folder in Spark. */
  public VacuumPlan plan() {
    return table.withLatest(latest -> new Vacuum(latest, retention).plan());
  }

  /** Deletes the files for good. With nothing to delete it commits nothing. */
  public VacuumResult execute() {
    return table.withLatest(latest -> new Vacuum(latest, retention).execute());
  }
}
