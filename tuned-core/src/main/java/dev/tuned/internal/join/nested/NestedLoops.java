package dev.tuned.internal.join.nested;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** What the rules against nested loop joins have in common. */
final class NestedLoops {
  private NestedLoops() {}

  /**
   * Returns the operator if it is a join that may run in another way. A shuffle would compute the
   * columns that a nested loop computes only for its matches. Of the hints, only one for a
   * broadcast still makes sense once the join has a key.
   */
  static Optional<Join> changeable(LogicalPlan operator) {
    return operator instanceof Join join
            && join.condition().isDefined()
            && JoinTypes.isKnown(join)
            && Stream.of(true, false)
                .allMatch(
                    left ->
                        JoinHints.strategy(join, left)
                            .filter(it -> !it.equals(BROADCAST$.MODULE$))
                            .isEmpty())
        ? Optional.of(join)
        : Optional.empty();
  }

  /** Returns the conjuncts before the first that can fail. Only these may keep pairs apart. */
  static List<Expression> leadingSafeConjuncts(Join join) {
    return Rewrites.conjunctsOf(join).stream().takeWhile(it -> !Failures.canFail(it)).toList();
  }

  /**
   * Returns whether testing every pair may well be quicker than a join by keys. Sides of unknown
   * size are taken to be large, as Spark does.
   *
   * @param copies how many times each row takes part in the join by keys
   */
  static boolean isCheap(Join join, int copies, Costs costs) {
    Estimates estimates = costs.estimates();
    double mostPairs = estimates.largestSource(join.left()) * estimates.largestSource(join.right());
    if (mostPairs > 0 && mostPairs * Costs.PAIR < costs.stage()) {
      return true;
    }
    double left = estimates.rows(join.left()).value();
    double right = estimates.rows(join.right()).value();
    double shuffled = JoinTypes.isInner(join) ? 0 : 2 * Costs.SHUFFLE;
    return left * right * Costs.PAIR
        < left * (copies * costs.join(join, true) + shuffled)
            + right * (copies * costs.join(join, false) + shuffled)
            + costs.stage();
  }

  /** Returns a copy of each row for each of the keys, with that key as a last column. */
  static LogicalPlan copied(LogicalPlan side, List<Expression> keys, Attribute key) {
    List<Attribute> columns = Plans.output(side).stream().distinct().toList();
    return Rewrites.expand(
        keys.stream().map(it -> Rewrites.concat(columns, List.of(it))).toList(),
        Stream.concat(columns.stream(), Stream.of(key)).toList(),
        side);
  }
}
