package dev.tuned.diagnose;

import dev.tuned.size.DataSize;
import java.time.Duration;

/**
 * Sums over every stage of a scope, also those that the report no longer lists.
 *
 * @param time how long the scope was open
 * @param stageTime the stages' times added up
 * @param taskTime the tasks' run times added up
 * @param shuffled the shuffle bytes written
 * @param skew the worst ratio of a stage's longest task to its mean, among stages with a task of
 *     half a second or more; otherwise 1
 */
public record Totals(
    Duration time,
    Duration stageTime,
    Duration taskTime,
    Duration gc,
    long stages,
    long tasks,
    DataSize shuffled,
    DataSize spilled,
    double skew) {

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public static final Totals NONE =
      new Totals(
          Duration.ZERO,
          Duration.ZERO,
          Duration.ZERO,
          Duration.ZERO,
          0,
          0,
          DataSize.ZERO,
          DataSize.ZERO,
          1);

  private static final long NOTICEABLE_TASK_MILLIS = 500;

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public Totals plus(StageSummary stage) {
    Spread times = stage.taskMillis();
    return new Totals(
        time,
        stageTime.plus(stage.time()),
        taskTime.plusMillis(times.total()),
        gc.plus(stage.gc()),
        stages + 1,
        tasks + times.count() + stage.failedTasks(),
        DataSize.ofBytes(shuffled.bytes() + stage.shuffleWritten().bytes()),
        DataSize.ofBytes(spilled.bytes() + stage.spilled().bytes()),
        times.max() < NOTICEABLE_TASK_MILLIS ? skew : Math.max(skew, times.maxOverMean()));
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public Totals over(Duration elapsed) {
    return new Totals(elapsed, stageTime, taskTime, gc, stages, tasks, shuffled, spilled, skew);
  }
}
