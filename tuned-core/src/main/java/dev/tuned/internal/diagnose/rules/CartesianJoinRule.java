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

  private static final String ORS_REMEDY =
      "Join once on each equality, and UNION ALL the results. Add (a = b) IS NOT TRUE for each earlier"
          + " equality to the later joins, so that no pair comes twice.";

  CartesianJoinRule() {
    super("cartesian-join", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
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
    return join.operator().children().stream().anyMatch(side -> side.rows() == 1)
        ? Optional.empty()
        : Optional.of(finding(join, subject(join) + " compares every pair of rows."));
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
            "%s compared up to %,.0f pairs of rows, and kept %,d.",
            subject(join), pairs, Math.max(0, join.operator().rows()));
    return Optional.of(finding(join, evidence));
  }

  private static String subject(Step join) {
    return switch (join.operator().condition()) {
      case OR -> "A join on one equality OR another";
      case NOT_IN -> "A NOT IN subquery";
      case RANGE -> "A join on a range";
      case OTHER -> "A join with no equality";
    };
  }

  private Finding finding(Step join, String evidence) {
    return switch (join.operator().condition()) {
      case OR ->
          finding(
              join,
              evidence,
              "orJoin",
              ORS_REMEDY
                  + (join.operator().variant().matches("Inner|Cross")
                      ? ""
                      : " That gives the matches; find the rows without one by an anti join on each equality in turn."));
      case NOT_IN ->
          finding(
              join,
              evidence,
              join.operator().variant().equals("LeftAnti") ? "notIn" : "",
              "If no compared column holds a null, write NOT EXISTS, which gives the same rows then. If some may, use NOT EXISTS"
                  + " for the rows without nulls, and NOT IN only where one side has a null.");
      case RANGE ->
          finding(
              join,
              evidence,
              "rangeJoin",
              "Also join on a bucket, such as the day: explode each range into every bucket that it touches, with"
                  + " explode(sequence(start div width, end div width)), and add bucket = value div width.");
      case OTHER ->
          finding(
              join,
              evidence,
              "",
              "Add an equality to the join condition. If every pair is meant, filter or aggregate each side first.");
    };
  }

  private Finding finding(Step join, String evidence, String tunedRule, String remedy) {
    return curedBy(tunedRule, join.action(), finding(join, join.millis(), evidence, remedy));
  }
}
