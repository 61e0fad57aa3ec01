package dev.tuned.delta;

import java.time.Duration;

/**
 * What a VACUUM did.
 *
 * @param plan what it set out to delete
 * @param deleted those of the planned files that storage no longer has
 * @param duration the time taken, planning included
 */
public record VacuumResult(VacuumPlan plan, FileCount deleted, Duration duration) {
  /** Returns the result in one line. */
  @Override
  public String toString() {
    return "Deleted " + deleted + " in " + duration.toMillis() + " ms";
  }
}
