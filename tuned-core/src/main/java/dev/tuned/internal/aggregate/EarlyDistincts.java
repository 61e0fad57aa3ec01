package dev.tuned.internal.aggregate;

import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.runtime.RuleName;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Drops duplicates from the side of a join of which only existence counts, as in IN, EXISTS,
 * INTERSECT and EXCEPT.
 *
 * <pre>
 * Semi join on id, and a &lt;&gt; b         Semi join on id, and a &lt;&gt; least OR a &lt;&gt; greatest
 *   orders                      =&gt;      orders
 *   lines                               Aggregate by id: min(b) AS least, max(b) AS greatest
 *                                         lines
 * </pre>
 *
 * <p>If that side is itself a join, the duplicates may go from one of its inputs.
 */
public final class EarlyDistincts extends CostedRule {
  public EarlyDistincts(SparkSession spark) {
    super(spark, RuleName.EARLY_DISTINCT, TreePattern.JOIN());
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    if (!(operator instanceof Join join && JoinTypes.testsExistence(join))) {
      return Optional.empty();
    }
    return JoinCrossing.of(join, false, new GroupDemand())
        .flatMap(
            crossing ->
                new Pushdown(costs, isForced())
                    .best(join.right(), crossing.below(), costs.join(join, false))
                    .map(
                        reduced -> {
                          announce("drop duplicates before a join", reduced.reason());
                          return crossing.with(reduced.plan());
                        }));
  }
}
