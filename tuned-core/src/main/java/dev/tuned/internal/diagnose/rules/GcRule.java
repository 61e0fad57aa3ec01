package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Stage;
import java.util.stream.Stream;

/** Garbage collection took a large part of a stage's time. */
final class GcRule extends FindingRule {
  private static final double LEAST_SHARE = 0.2;
  private static final long LEAST_MILLIS = 1_000;

  GcRule() {
    super("gc", Severity.WARNING);
  }

  static boolean isHeavy(Stage stage) {
    return share(stage) >= LEAST_SHARE && cost(stage) >= LEAST_MILLIS;
  }

  static long cost(Stage stage) {
    return stage.wallMillis(stage.summary().gc().toMillis());
  }

  private static double share(Stage stage) {
    return Math.min(1, (double) stage.summary().gc().toMillis() / Math.max(1, stage.taskMillis()));
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts.runsOnUsersRows().filter(run -> isHeavy(run.stage())).map(this::finding);
  }

  private Finding finding(Run run) {
    Stage stage = run.stage();
    return finding(
        run,
        cost(stage),
        Words.format(
            "Garbage collection took %s of the task time of stage %d.",
            Words.percent(share(stage)), stage.id()),
        "Hold fewer objects at once: use smaller partitions, stream rows rather than gather them,"
            + " and cache DataFrames rather than objects. Or raise spark.executor.memory.");
  }
}
