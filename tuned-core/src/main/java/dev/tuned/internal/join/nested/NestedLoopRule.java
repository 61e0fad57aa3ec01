package dev.tuned.internal.join.nested;

import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.runtime.RuleName;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * The base of the rules against nested loop joins. It passes over a join that streams its rows into
 * a limit, as for {@code show()}: that join stops after a few rows, where a shuffle would read all.
 */
abstract class NestedLoopRule extends CostedRule {
  NestedLoopRule(SparkSession spark, RuleName name) {
    super(spark, name, TreePattern.JOIN());
  }

  @Override
  protected final LogicalPlan rewriteAll(LogicalPlan plan, Costs costs) {
    if (plan instanceof LocalLimit && !isForced()) {
      return plan.mapChildren(child -> belowLimit(child, costs));
    }
    LogicalPlan rebuilt = plan.mapChildren(child -> rewriteAll(child, costs));
    return rewrite(rebuilt, costs).orElse(rebuilt);
  }

  private LogicalPlan belowLimit(LogicalPlan plan, Costs costs) {
    if (plan instanceof Join join && Broadcasts.isChosen(join, conf())) {
      return Broadcasts.isBuildSide(join, true, conf())
          ? Rewrites.withChildren(
              join, List.of(rewriteAll(join.left(), costs), belowLimit(join.right(), costs)))
          : Rewrites.withChildren(
              join, List.of(belowLimit(join.left(), costs), rewriteAll(join.right(), costs)));
    }
    return plan instanceof Project || plan instanceof Filter || plan instanceof Union
        ? plan.mapChildren(child -> belowLimit(child, costs))
        : rewriteAll(plan, costs);
  }
}
