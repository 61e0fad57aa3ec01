package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * {@code collect_list} gathers so many rows of one key that one task must hold them as one value.
 */
final class LargeGroupRule extends FindingRule {
  private static final long MANY_ROWS = 500_000;

  LargeGroupRule() {
    super("large-group", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .steps(Kind.AGGREGATE)
        .filter(step -> step.operator().functions().contains("collect_list"))
        .flatMap(step -> judge(step).stream());
  }

  private Optional<Finding> judge(Step aggregate) {
    Operator shuffle = aggregate.operator().children().get(0).significant();
    if (!shuffle.is(Kind.SHUFFLE) || shuffle.children().isEmpty()) {
      return Optional.empty();
    }
    Operator partial = shuffle.children().get(0);
    long rows = partial.is(Kind.PARTIAL_AGGREGATE) ? partial.children().get(0).rows() : -1;
    long largest =
        Math.max(
            rows / Math.max(1, aggregate.operator().rows()),
            Math.round(rows * hotShare(aggregate, shuffle)));
    if (largest < MANY_ROWS) {
      return Optional.empty();
    }
    List<String> keys = aggregate.operator().keys();
    return Optional.of(
        finding(
            aggregate,
            aggregate.millis(),
            Words.format(
                "collect_list%s gathers up to %s into one value, which cannot spill or be split between tasks.",
                keys.isEmpty() ? "" : " by " + Words.names(keys), Words.count(largest, "row")),
            "If the list is only counted or searched, aggregate with count, max or max_by instead. If every value is"
                + " needed, keep the values as rows. Tuned.skew(dataset, keys) shows the hot key."));
  }

  /**
   * Returns the share of the shuffle in its largest partition, if that is far more than a fair one.
   */
  private static double hotShare(Step aggregate, Operator shuffle) {
    long largest = shuffle.measure(Measure.LARGEST_PARTITION_BYTES);
    if (largest < 0) {
      largest =
          aggregate.stages().stream()
              .filter(stage -> stage.tasks() > 1)
              .mapToLong(stage -> stage.summary().taskBytes().max())
              .max()
              .orElse(0);
    }
    double share =
        Math.min(1, (double) largest / Math.max(1, shuffle.measure(Measure.SHUFFLED_BYTES)));
    return share > 0.6 && shuffle.measure(Measure.PARTITIONS) > 2 ? share : 0;
  }
}
