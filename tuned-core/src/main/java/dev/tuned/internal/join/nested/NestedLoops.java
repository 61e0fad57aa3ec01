package dev.tuned.internal.join.nested;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.stats.Stats;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.EliminateSorts;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/** What the rules against nested loop joins have in common. */
final class NestedLoops {
  private NestedLoops() {}

  /**
   * Returns the operator if it is a join that may run in another way. A shuffle would compute the
   * columns that a nested loop computes only for its matches. Of the hints, only one for a
   * broadcast still makes sense once the join has a key. Spark drops a sort below a join only
   * later, and would not find it below the copies.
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
        ? Optional.of((Join) EliminateSorts.apply(join))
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

  /** Returns how many copies of a side surely fit a broadcast, or NaN if its rows are unknown. */
  static double copiesThatFit(SparkSession spark, LogicalPlan side) {
    if (!Plans.nodes(side).stream().allMatch(NestedLoops::addsNoRows)) {
      return Double.NaN;
    }
    Stats stats = Stats.of(spark, side);
    return Memory.of(spark).broadcastLimit().bytes()
        / (stats.sourceRows().orElse(Double.NaN) * (stats.rowBytes() + JoinMemory.BYTES_PER_ENTRY));
  }

  private static boolean addsNoRows(LogicalPlan operator) {
    return Plans.children(operator).isEmpty()
        || operator instanceof Project
        || operator instanceof Filter
        || operator instanceof Aggregate
        || operator instanceof Union;
  }

  /**
   * Returns the join with no broadcast of a side whose copies may be too large, or nothing if the
   * user has asked for one that may be.
   */
  static Optional<Join> withRoomForCopies(SparkSession spark, Join join, boolean left, int copies) {
    LogicalPlan side = JoinTypes.side(join, left);
    if (JoinHints.strategy(join, left).isPresent()) {
      return Optional.of(join).filter(any -> copies <= copiesThatFit(spark, side));
    }
    return Optional.of(
        Broadcasts.isSmall(side, spark.sessionState().conf())
                && !(copies <= copiesThatFit(spark, side))
            ? JoinHints.with(join, left, JoinHints.of(NO_BROADCAST_HASH$.MODULE$))
            : join);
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
