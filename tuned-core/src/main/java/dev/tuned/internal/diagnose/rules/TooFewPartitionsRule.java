package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RddLineage;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.ScanSource;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** A stage had too few tasks to keep the cores busy. */
final class TooFewPartitionsRule extends FindingRule {
  private static final long LEAST_MILLIS = 1_000;
  private static final long LEAST_MILLIS_WITHOUT_CAUSE = 3_000;
  private static final double MOST_BUSY_SHARE = 0.6;
  private static final Cause GZIP =
      new Cause(
          "a file that cannot be split, such as gzip or multi-line text, is read by one task",
          "Call repartition(%d) right after the read, to spread the work that follows. To spread"
              + " the read too, convert the file once with Tuned.write(dataset).parquet(path).");
  private static final Cause JDBC =
      new Cause(
          "the JDBC read is a single query",
          "Give the read partitionColumn, lowerBound, upperBound and numPartitions=%d.");
  private static final Cause COALESCE =
      new Cause(
          "a coalesce also throttles the work before it",
          "Drop the coalesce, so that the work before it runs on all %d cores. For few files, use Tuned.write(dataset).");
  private static final Cause ONE_PARTITION =
      new Cause(
          "repartition(1) moves every row to one task",
          "Drop the repartition(1), so that the work after it runs on all %d cores. For few files, use Tuned.write(dataset).");
  private static final Cause WINDOW =
      new Cause(
          "a window with no partitionBy moves every row to one task",
          "Give the window a partitionBy with at least %d values.");
  private static final Cause UNKNOWN =
      new Cause(
          "its input has too few partitions for the work on each row",
          "Call repartition(%d) before the costly step.");

  /** The remedy takes the number of cores. */
  private record Cause(String clause, String remedy) {}

  TooFewPartitionsRule() {
    super("too-few-partitions", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    if (facts.ran()) {
      return facts.runs().flatMap(run -> judge(run, facts).stream());
    }
    return facts
        .steps(Kind.SCAN, Kind.COALESCE, Kind.WINDOW, Kind.SHUFFLE)
        .filter(step -> !isSmallFile(step.operator()))
        .flatMap(step -> judge(step, Math.max(2, facts.cluster().slots())).stream());
  }

  private Optional<Finding> judge(Step step, int slots) {
    return cause(step.operator(), slots)
        .map(
            cause ->
                finding(
                    step, 0, "Cores will stand idle: " + cause.clause + ".", fix(cause, slots)));
  }

  private Optional<Finding> judge(Run run, Facts facts) {
    Stage stage = run.stage();
    int slots = facts.cluster().slots();
    long longest = stage.slowest().millis();
    if (2 * stage.tasks() > slots
        || longest < LEAST_MILLIS
        || !stage.isSubstantial()
        || stage.isPartial()
        || SkewRule.isSkewed(run)) {
      return Optional.empty();
    }
    Optional<Cause> known = cause(run, slots);
    if (run.action().isPartitionedByTuned()
        && Set.of(COALESCE, ONE_PARTITION, UNKNOWN).contains(known.orElse(UNKNOWN))) {
      return Optional.empty();
    }
    double busy = busyShare(stage, facts);
    if (busy > MOST_BUSY_SHARE || (known.isEmpty() && longest < LEAST_MILLIS_WITHOUT_CAUSE)) {
      return Optional.empty();
    }
    Cause cause = known.orElse(UNKNOWN);
    String evidence =
        Words.format(
            "Stage %d ran %s on %d cores for %s: %s.",
            stage.id(),
            Words.count(stage.tasks(), "task"),
            slots,
            Words.time(stage.millis()),
            cause.clause);
    return Optional.of(
        finding(run, Math.round(stage.millis() * (1 - busy)), evidence, fix(cause, slots)));
  }

  private static String fix(Cause cause, int slots) {
    return cause.remedy.replace("%d", Integer.toString(slots));
  }

  /** Stages run side by side, so a narrow one need not leave the cores idle. */
  private static double busyShare(Stage stage, Facts facts) {
    double busyMillis =
        facts
            .actions()
            .flatMap(action -> action.stages().stream())
            .mapToDouble(
                other ->
                    (double) other.taskMillis()
                        * stage.overlapMillis(other)
                        / Math.max(1, other.millis()))
            .sum();
    return busyMillis / Math.max(1, stage.millis()) / facts.cluster().slots();
  }

  private static Optional<Cause> cause(Run run, int slots) {
    RddLineage lineage = run.stage().lineage();
    boolean planless = run.operators().isEmpty();
    return Stream.concat(
            run.operators().stream().filter(operator -> !operator.is(Kind.SHUFFLE)),
            SkewCause.shufflesInto(run))
        .flatMap(operator -> cause(operator, slots).stream())
        .findFirst()
        .or(() -> lineage.find(RddLineage.GZIP).map(step -> GZIP))
        .or(() -> lineage.find(RddLineage.JDBC).filter(step -> planless).map(step -> JDBC))
        .or(() -> lineage.find("coalesce").filter(step -> planless).map(step -> COALESCE));
  }

  private static Optional<Cause> cause(Operator operator, int slots) {
    ScanSource source = operator.source();
    if (source != null && source.format().equals(ScanSource.JDBC)) {
      return Optional.of(JDBC).filter(cause -> source.pieces() == 1);
    }
    if (operator.variant().equals("REPARTITION_BY_NUM")
        && operator.measure(Measure.PARTITIONS) == 1) {
      return Optional.of(ONE_PARTITION).filter(cause -> throttlesWork(operator));
    }
    if (source != null) {
      return Optional.of(GZIP)
          .filter(cause -> !source.splittable() && 2 * source.pieces() <= slots);
    }
    if (operator.is(Kind.COALESCE) && 2 * operator.measure(Measure.PARTITIONS) <= slots) {
      return Optional.of(COALESCE).filter(cause -> throttlesWork(operator));
    }
    return Optional.of(WINDOW)
        .filter(cause -> operator.is(Kind.WINDOW) && operator.keys().isEmpty());
  }

  /** Gathering the result of an aggregation into one task is what coalesce is for. */
  private static boolean throttlesWork(Operator coalesce) {
    return coalesce
        .pipeline()
        .anyMatch(step -> step.is(Kind.SCAN, Kind.SHUFFLED_JOIN) || !step.udfs().isEmpty());
  }

  private static boolean isSmallFile(Operator operator) {
    ScanSource source = operator.source();
    return source != null && source.bytes() >= 0 && source.bytes() < MEGABYTE / 4;
  }
}
