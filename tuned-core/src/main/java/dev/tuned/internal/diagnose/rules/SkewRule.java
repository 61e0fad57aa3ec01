package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.Operator.Measure;
import java.util.stream.Stream;

/** One task of a stage got far more data than the others, and the stage waited for it. */
final class SkewRule extends FindingRule {
  private static final long LEAST_DELAY_MILLIS = 500;
  private static final int DATA_FACTOR = 4;
  private static final int TIME_FACTOR = 2;

  /** Evening out an input adds a shuffle, which a short stage does not repay. */
  private static final long LEAST_INPUT_TASK_MILLIS = 3_000;

  SkewRule() {
    super("skew", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .runsOnUsersRows()
        .filter(SkewRule::isSkewed)
        .filter(run -> !SkewCause.isTunedsShuffle(run))
        .map(this::finding);
  }

  static boolean isSkewed(Run run) {
    Stage stage = run.stage();
    long longest = stage.slowest().millis();
    long typical = stage.summary().taskMillis().meanWithout(longest);
    boolean heldUpTheStage =
        longest - typical >= LEAST_DELAY_MILLIS
            && longest >= TIME_FACTOR * typical
            && 3 * longest >= stage.millis();
    return heldUpTheStage
        && (stage.tasks() == 1 ? mergedAroundHotPartition(run) : slowestHadMostData(stage));
  }

  private static boolean slowestHadMostData(Stage stage) {
    long rows = stage.slowest().rows();
    long bytes = stage.slowest().traffic().shuffleRead();
    StageSummary summary = stage.summary();
    boolean byRows =
        rows >= Stage.MANY_ROWS && rows >= DATA_FACTOR * summary.taskRows().meanWithout(rows);
    boolean byBytes =
        bytes >= MEGABYTE / 4 && bytes >= DATA_FACTOR * summary.taskBytes().meanWithout(bytes);
    boolean worthFixing = bytes > 0 || stage.slowest().millis() >= LEAST_INPUT_TASK_MILLIS;
    return summary.taskMillis().count() > 1 && worthFixing && (byRows || byBytes);
  }

  /** AQE merges the other partitions into the hot one when they are small. */
  private static boolean mergedAroundHotPartition(Run run) {
    return run.stage().isSubstantial()
        && SkewCause.shufflesInto(run)
            .filter(shuffle -> !shuffle.keys().isEmpty() && shuffle.measure(Measure.PARTITIONS) > 2)
            .anyMatch(
                shuffle ->
                    2 * shuffle.measure(Measure.LARGEST_PARTITION_BYTES)
                        > run.stage().traffic().shuffleRead());
  }

  private Finding finding(Run run) {
    Stage stage = run.stage();
    SkewCause cause = SkewCause.of(run);
    long longest = stage.slowest().millis();
    long balanced = stage.taskMillis() / Math.max(2, stage.tasks());
    String evidence =
        Words.format(
            "The %s in stage %d is skewed: %s. %s",
            cause.operator(), stage.id(), imbalance(stage), cause.whyNotSplit());
    return curedBy(
        cause.tunedRule(),
        run.action(),
        finding(run, longest - balanced, evidence, cause.remedy()));
  }

  private static String imbalance(Stage stage) {
    Task slowest = stage.slowest();
    StageSummary summary = stage.summary();
    String hot =
        Words.format(
            "one task took %s for %s (%s)",
            Words.time(slowest.millis()),
            Words.count(slowest.rows(), "row"),
            Words.size(slowest.traffic().read()));
    if (stage.tasks() == 1) {
      return hot + ", most of them from one shuffle partition";
    }
    return Words.format(
        "%s, against a mean of %s for %s (%s) in the other %s",
        hot,
        Words.time(summary.taskMillis().meanWithout(slowest.millis())),
        Words.count(summary.taskRows().meanWithout(slowest.rows()), "row"),
        Words.size(summary.taskBytes().meanWithout(slowest.traffic().read())),
        stage.tasks() == 2 ? "task" : Words.count(stage.tasks() - 1, "task"));
  }
}
