package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import java.util.Set;
import java.util.stream.Stream;

/** A join on keys that repeat on both sides makes far more rows than it was given. */
final class ExplodingJoinRule extends FindingRule {
  private static final long MANY_ROWS = 5_000_000;
  private static final int MIN_GROWTH = 10;
  private static final Set<String> EARLY_FUNCTIONS =
      Set.of("count", Operator.COUNT_DISTINCT, "sum", "avg", "min", "max");

  ExplodingJoinRule() {
    super("exploding-join", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .steps(Kind.SHUFFLED_JOIN, Kind.BROADCAST_JOIN)
        .filter(step -> explodes(step.operator()))
        .map(this::finding);
  }

  private static boolean explodes(Operator join) {
    return join.rows() >= MANY_ROWS
        && join.children().size() == 2
        && join.children().stream()
            .allMatch(side -> side.rows() > 0 && join.rows() >= MIN_GROWTH * side.rows());
  }

  private Finding finding(Step step) {
    Operator join = step.operator();
    String keys = Words.names(join.keys());
    Finding finding =
        finding(
            step,
            step.millis(),
            Words.format(
                "The join on %s made %,d rows from %,d and %,d, because a key repeats on both sides.",
                keys, join.rows(), join.children().get(0).rows(), join.children().get(1).rows()),
            "If the pairs are only aggregated, aggregate a side by "
                + keys
                + " before the join. If a side should have one"
                + " row for each key, a column is missing from the condition, or the side has duplicates.");
    return curedBy(tunedRule(step), step.action(), finding);
  }

  /** An optimizer can help only where the next step shrinks the rows again. */
  private static String tunedRule(Step join) {
    return join.action().outline().operators().stream()
        .filter(next -> next.children().stream().anyMatch(input -> input.equals(join.operator())))
        .filter(next -> MIN_GROWTH * next.rows() <= join.operator().rows())
        .findFirst()
        .map(
            next ->
                switch (next.kind()) {
                  case PARTIAL_AGGREGATE ->
                      next.functions().isEmpty()
                          ? "earlyDistinct"
                          : EARLY_FUNCTIONS.containsAll(next.functions()) ? "earlyAggregate" : "";
                  case BROADCAST_JOIN, SHUFFLED_JOIN -> "joinOrder";
                  default -> "";
                })
        .orElse("");
  }
}
