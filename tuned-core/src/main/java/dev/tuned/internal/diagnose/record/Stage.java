package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.events.JobObserver.Outcome;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.JobObserver.Traffic;
import java.util.Set;

/**
 * What the rules know of a stage.
 *
 * @param slowest its slowest task
 * @param hungriest the task that needed the most memory
 * @param outcomes the ways in which its tasks ended
 * @param lostMillis the time of the tasks that failed
 * @param broadcast whether it computed a side of a join to be broadcast
 */
public record Stage(
    StageSummary summary,
    RddLineage lineage,
    Traffic traffic,
    Task slowest,
    Task hungriest,
    Set<Outcome> outcomes,
    long lostMillis,
    boolean broadcast) {

  /** Fewer rows than this take as long to start on as to process. */
  public static final long MANY_ROWS = 50_000;

  /** No warm-up takes this long, so the time is real however few the rows. */
  private static final long LONG_MILLIS = 10_000;

  /** Returns a copy with the user's line, which Spark may tell only after the stage has run. */
  Stage at(String codeLine) {
    StageSummary placed =
        new StageSummary(
            summary.id(),
            summary.attempt(),
            summary.description(),
            codeLine,
            summary.start(),
            summary.time(),
            summary.tasks(),
            summary.failedTasks(),
            summary.taskMillis(),
            summary.taskBytes(),
            summary.taskRows(),
            summary.input(),
            summary.output(),
            summary.shuffleRead(),
            summary.shuffleWritten(),
            summary.spilled(),
            summary.gc());
    return new Stage(placed, lineage, traffic, slowest, hungriest, outcomes, lostMillis, broadcast);
  }

  public int id() {
    return summary.id();
  }

  public int tasks() {
    return summary.tasks();
  }

  public long millis() {
    return summary.time().toMillis();
  }

  public long taskMillis() {
    return summary.taskMillis().total();
  }

  public long rows() {
    return summary.taskRows().total();
  }

  /** Returns whether its time went into real work, rather than into a cold JVM's warm-up. */
  public boolean isSubstantial() {
    return rows() >= MANY_ROWS || traffic.read() >= 4 << 20 || slowest.millis() >= LONG_MILLIS;
  }

  /** Returns whether it ran only some of its partitions, as {@code show} and {@code take} do. */
  public boolean isPartial() {
    return tasks() < lineage.partitions();
  }

  /** Returns how much of the stage's time is the given share of its tasks' time. */
  public long wallMillis(long ofTaskMillis) {
    return Math.round(millis() * Math.min(1, (double) ofTaskMillis / Math.max(1, taskMillis())));
  }

  /** Returns the time for which this stage and the other both ran. */
  public long overlapMillis(Stage other) {
    long start = summary.start().toMillis();
    long otherStart = other.summary.start().toMillis();
    return Math.max(
        0, Math.min(start + millis(), otherStart + other.millis()) - Math.max(start, otherStart));
  }
}
