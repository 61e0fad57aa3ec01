package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator.Kind;
import java.util.Optional;
import java.util.stream.Stream;

/** A join with no equality compares every row of one side with every row of the other. */
final class CartesianJoinRule extends FindingRule {
  private static final double MANY_PAIRS = 1e7;

  /** A side this small is a list of parameters, and pairing it with every row is the intent. */
  private static final long FEW_ROWS = 10;

  private static final String REMEDY =
      "Add an equality to the join condition. For a range, also join on a bucket of it, such as"
          + " the day.";

  CartesianJoinRule() {
    super("cartesian-join", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    Stream<Finding> ofRdds =
        facts
            .runs()
            .filter(run -> run.stage().lineage().find("cartesian").isPresent())
            .filter(run -> run.stage().taskMillis() >= 2_000)
            .map(
                run ->
                    finding(
                        run,
                        run.stage().millis(),
                        "cartesian pairs every row of one RDD with every row of the other.",
                        "Key both RDDs and use join."));
    return Stream.concat(
        ofRdds,
        facts
            .steps(Kind.NESTED_LOOP_JOIN, Kind.CARTESIAN_PRODUCT)
            .filter(step -> step.operator().children().size() == 2)
            .flatMap(step -> (facts.ran() ? judgeRun(step) : judgePlan(step)).stream()));
  }

  private Optional<Finding> judgePlan(Step join) {
    return join.operator().children().stream()
            .anyMatch(side -> side.rows() == 0 || side.rows() == 1)
        ? Optional.empty()
        : Optional.of(
            finding(join, 0, "A join has no equality, so it compares every pair of rows.", REMEDY));
  }

  private Optional<Finding> judgeRun(Step join) {
    long left = join.operator().children().get(0).rows();
    long right = join.operator().children().get(1).rows();
    // A cartesian product reads each side again for every partition of the other.
    int repeats =
        join.operator().is(Kind.CARTESIAN_PRODUCT)
            ? Math.max(1, join.stages().stream().mapToInt(Stage::tasks).sum())
            : 1;
    double pairs = (double) left * right / repeats;
    if (Math.min(left, right) <= FEW_ROWS || pairs < MANY_PAIRS) {
      return Optional.empty();
    }
    String evidence =
        Words.format(
            "A join with no equality compared up to %,.0f pairs of rows, and kept %,d.",
            pairs, Math.max(0, join.operator().rows()));
    return Optional.of(finding(join, join.millis(), evidence, REMEDY));
  }
}
