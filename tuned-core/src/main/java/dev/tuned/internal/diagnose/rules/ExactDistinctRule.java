package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** An exact count of distinct values shuffles them all, where a sketch may do. */
final class ExactDistinctRule extends FindingRule {
  private static final long MANY_VALUES = 500_000;

  /** A sketch is a few hundred bytes for each group, so it loses where groups are small. */
  private static final long LEAST_VALUES_PER_GROUP = 1_000;

  ExactDistinctRule() {
    super("exact-distinct", Severity.INFO);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .steps(Kind.PARTIAL_AGGREGATE)
        .filter(step -> countsDistinct(step.operator()))
        .flatMap(step -> judge(step, facts.ran()).stream());
  }

  private Optional<Finding> judge(Step count, boolean ran) {
    Optional<Operator> values =
        count.operator().pipeline().filter(input -> input.is(Kind.SHUFFLE)).findFirst();
    long rows = values.map(Operator::rows).orElse(-1L);
    boolean sketchWouldHelp =
        ran
            ? rows >= Math.max(MANY_VALUES, LEAST_VALUES_PER_GROUP * count.operator().rows())
            : count.operator().keys().isEmpty();
    return values
        .filter(shuffle -> sketchWouldHelp)
        .map(shuffle -> new Step(count.action(), shuffle))
        .map(
            shuffle ->
                finding(
                    shuffle,
                    shuffle.millis() / 2,
                    "An exact distinct count shuffles "
                        + (ran ? Words.count(rows, "value") : "every distinct value")
                        + ".",
                    "If an error of about 5% will do, use approx_count_distinct."));
  }

  /** Matches {@code countDistinct}, and {@code distinct().count()} of one column. */
  private static boolean countsDistinct(Operator partial) {
    Operator input = partial.children().get(0).significant();
    return partial.functions().contains(Operator.COUNT_DISTINCT)
        || (partial.functions().equals(List.of("count"))
            && partial.keys().isEmpty()
            && input.is(Kind.AGGREGATE)
            && input.functions().isEmpty()
            && input.keys().size() == 1);
  }
}
