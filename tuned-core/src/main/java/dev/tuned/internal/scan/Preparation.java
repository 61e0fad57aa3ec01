package dev.tuned.internal.scan;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.TableScans;
import dev.tuned.internal.plan.WholeQueries;
import dev.tuned.internal.runtime.DeltaLogReads;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.OwnQueries;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.optimizer.PushPredicateThroughJoin;
import org.apache.spark.sql.catalyst.optimizer.RewritePredicateSubquery;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.datasources.PruneFileSourcePartitions;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Brings forward three of Spark's and Delta's own steps, so that the rules after it see the query
 * as it will run. Delta pins its tables and skips their files, a catalog table loses the partitions
 * that a filter rules out, and IN and EXISTS become semi and anti joins. Each would happen anyway.
 */
public final class Preparation extends Rule<LogicalPlan> {
  private final SparkSession spark;

  public Preparation(SparkSession spark) {
    this.spark = spark;
  }

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    boolean ofInterest =
        plan.containsPattern(TreePattern.JOIN())
            || plan.containsPattern(TreePattern.AGGREGATE())
            || hasPredicateSubquery(plan);
    if (!ofInterest
        || OwnQueries.isInside()
        || !WholeQueries.mayBeRewritten(spark, plan)
        || DeltaLogReads.isIn(plan)) {
      return plan;
    }
    return Guard.attempt("preparing a query", () -> withJoins(withScans(spark, plan))).orElse(plan);
  }

  /** Until then a table has the size of all its files, or if it is partitioned an endless one. */
  public static LogicalPlan withScans(SparkSession spark, LogicalPlan plan) {
    return PruneFileSourcePartitions.apply(
        DeltaScans.prepared(spark, TableScans.forOneQuery(plan)));
  }

  private static boolean hasPredicateSubquery(LogicalPlan plan) {
    return plan.containsPattern(TreePattern.LIST_SUBQUERY())
        || plan.containsPattern(TreePattern.EXISTS_SUBQUERY());
  }

  /** Spark's steps in between drop a sort below a join, and hand conditions to a V2 table. */
  private static LogicalPlan withJoins(LogicalPlan plan) {
    if (!hasPredicateSubquery(plan)
        || Plans.nodes(plan).stream().anyMatch(Preparation::needsSparksOrder)) {
      return plan;
    }
    return Rewrites.tidy(PushPredicateThroughJoin.apply(RewritePredicateSubquery.apply(plan)));
  }

  private static boolean needsSparksOrder(LogicalPlan operator) {
    return operator instanceof DataSourceV2Relation
        || (!Plans.subqueries(operator).isEmpty() && operator.containsPattern(TreePattern.SORT()));
  }
}
