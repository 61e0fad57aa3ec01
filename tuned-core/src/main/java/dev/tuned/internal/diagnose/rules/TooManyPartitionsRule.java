package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.diagnose.Spread;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.ScanSource;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A stage ran so many tiny tasks that scheduling them was most of the work. */
final class TooManyPartitionsRule extends FindingRule {
  private static final int MANY_TASKS = 500;
  private static final int MANY_WAVES = 10;
  private static final long TINY_MILLIS = 100;
  private static final String REMEDY =
      "Use Tuned.smartRepartition(dataset) in place of a fixed number of partitions, or lower that"
          + " number or spark.sql.shuffle.partitions.";

  TooManyPartitionsRule() {
    super("too-many-partitions", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    int slots = facts.cluster().slots();
    int many = Math.max(MANY_TASKS, MANY_WAVES * slots);
    if (facts.ran()) {
      return facts
          .runs()
          .filter(run -> !SkewCause.isTunedsShuffle(run))
          .filter(run -> run.stage().tasks() >= many && hasTinyTasks(run.stage()))
          .map(run -> finding(run, slots));
    }
    return facts
        .steps(Kind.SHUFFLE)
        .filter(step -> step.operator().measure(Measure.PARTITIONS) >= many)
        .filter(step -> isFixed(step) && hasTinyInput(step.operator()))
        .map(this::finding);
  }

  private static boolean hasTinyTasks(Stage stage) {
    StageSummary summary = stage.summary();
    return summary.taskMillis().count() > 0
        && summary.taskMillis().median() < TINY_MILLIS
        && summary.taskBytes().median() < MEGABYTE;
  }

  private static boolean isFixed(Step shuffle) {
    return !shuffle.action().settings().adaptive()
        || shuffle.operator().variant().equals("REPARTITION_BY_NUM");
  }

  /** Judged only where the plan bounds the rows, or all of the input is files of known size. */
  private static boolean hasTinyInput(Operator shuffle) {
    long partitions = shuffle.measure(Measure.PARTITIONS);
    if (shuffle.rows() >= 0) {
      return shuffle.rows() / partitions < 10_000;
    }
    List<Long> sizes =
        shuffle
            .upstream()
            .filter(step -> step.children().isEmpty())
            .map(leaf -> Optional.ofNullable(leaf.source()).map(ScanSource::bytes).orElse(-1L))
            .toList();
    return !sizes.contains(-1L)
        && sizes.stream().mapToLong(Long::longValue).sum() / partitions < MEGABYTE / 10;
  }

  private Finding finding(Step shuffle) {
    long partitions = shuffle.operator().measure(Measure.PARTITIONS);
    return finding(
        shuffle,
        0,
        Words.format("A shuffle cuts a small input into %,d partitions.", partitions),
        REMEDY);
  }

  private Finding finding(Run run, int slots) {
    Stage stage = run.stage();
    Spread times = stage.summary().taskMillis();
    // What no task ran for less than is taken to be the fixed cost of a task.
    long useful = (times.total() - times.count() * times.profile().get(0)) / slots;
    String evidence =
        Words.format(
            "Stage %d ran %,d tasks on %d cores. The median task took %s and read %s.",
            stage.id(),
            stage.tasks(),
            slots,
            Words.time(times.median()),
            Words.size(stage.summary().taskBytes().median()));
    return finding(run, stage.millis() - useful, evidence, REMEDY);
  }
}
