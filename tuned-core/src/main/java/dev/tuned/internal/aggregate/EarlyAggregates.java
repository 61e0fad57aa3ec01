package dev.tuned.internal.aggregate;

import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.RuleName;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Aggregates below joins and unions, where the keys there leave far fewer rows.
 *
 * <pre>
 * Aggregate by name: sum(amount)        Aggregate by name: sum(part)
 *   Join on store                 =&gt;      Join on store
 *     sales                                 Aggregate by store: sum(amount) AS part
 *     stores                                  sales
 *                                           stores
 * </pre>
 *
 * <p>That is right whether or not the join's key is unique, because the upper aggregate stays.
 * {@link SplitAggregate} says which functions allow it, and {@link JoinCrossing} which joins.
 */
public final class EarlyAggregates extends CostedRule {
  public EarlyAggregates(SparkSession spark) {
    super(spark, RuleName.EARLY_AGGREGATE, TreePattern.AGGREGATE());
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    if (!(operator instanceof Aggregate aggregate)) {
      return Optional.empty();
    }
    LogicalPlan source = Shapes.belowRowByRow(aggregate.child());
    if (!(source instanceof Join || source instanceof Union)) {
      return Optional.empty();
    }
    return SplitAggregate.of(spark, aggregate)
        .flatMap(
            split ->
                new Pushdown(costs, isForced())
                    .within(aggregate.child(), split.demand(), split.costPerRow())
                    .map(
                        reduced -> {
                          announce("aggregate before a join or union", reduced.reason());
                          return split.over(reduced.plan());
                        }));
  }
}
