package dev.tuned.internal.aggregate;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.RuleName;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Aggregates before Spark copies each row: once for each level of a rollup or cube, and once for
 * each different distinct count.
 *
 * <pre>
 * Aggregate by a, b, level: sum(x)       Aggregate by a, b, level: sum(part)
 *   Expand into (a, b), (a), ()    =&gt;      Expand into (a, b), (a), ()
 *     sales                                  Aggregate by a, b: sum(x) AS part
 *                                              sales
 * </pre>
 *
 * <p>That is right for the functions that {@link SplitAggregate} knows. Distinct counts of one
 * value under different conditions need no copies at all: see {@link ConditionalDistincts}.
 */
public final class ExpandAggregates extends CostedRule {
  public ExpandAggregates(SparkSession spark) {
    super(spark, RuleName.EXPAND_AGGREGATE, TreePattern.AGGREGATE());
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    if (!(operator instanceof Aggregate aggregate)) {
      return Optional.empty();
    }
    long copies = copiesForDistinctCalls(aggregate);
    Optional<LogicalPlan> withoutCopies =
        copies > 1 ? ConditionalDistincts.merged(spark, aggregate) : Optional.empty();
    if (withoutCopies.isPresent()) {
      announce(
          "aggregate by the counted value", "Spark would make " + copies + " copies of each row");
      return withoutCopies;
    }
    if (copies <= 1 && !(Shapes.belowRowByRow(aggregate.child()) instanceof Expand)) {
      return Optional.empty();
    }
    return SplitAggregate.of(spark, aggregate)
        .flatMap(split -> beforeCopying(aggregate, split, copies, costs));
  }

  private Optional<LogicalPlan> beforeCopying(
      Aggregate aggregate, SplitAggregate split, long copies, Costs costs) {
    Pushdown pushdown = new Pushdown(costs, isForced());
    GroupDemand demand = split.demand();
    return (copies > 1
            ? pushdown.best(
                aggregate.child(),
                demand,
                copies * Costs.grouping(demand.keys(), demand.partials().size()))
            : pushdown.within(aggregate.child(), demand, split.costPerRow()))
        .map(
            reduced -> {
              announce("aggregate before rows are copied", reduced.reason());
              return split.over(reduced.plan());
            });
  }

  /** Spark makes a copy for each set of distinct arguments, and one for all the other calls. */
  private static long copiesForDistinctCalls(Aggregate aggregate) {
    List<AggregateExpression> calls =
        Expressions.all(Plans.expressions(aggregate), AggregateExpression.class).toList();
    long groups =
        calls.stream()
            .filter(AggregateExpression::isDistinct)
            .map(
                call ->
                    Plans.<Expression>children(call).stream()
                        .flatMap(ExpandAggregates::arguments)
                        .toList())
            .distinct()
            .count();
    return groups > 1 && calls.stream().anyMatch(call -> !call.isDistinct()) ? groups + 1 : groups;
  }

  private static Stream<Expression> arguments(Expression part) {
    return (part instanceof AggregateFunction ? Plans.children(part) : List.of(part))
        .stream().map(Expression::canonicalized);
  }
}
