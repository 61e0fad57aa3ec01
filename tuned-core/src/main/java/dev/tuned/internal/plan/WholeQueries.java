package dev.tuned.internal.plan;

import dev.tuned.internal.runtime.Switches;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/**
 * Tells which plans a rule should see at all. Spark optimizes much that it will never run as it is.
 */
public final class WholeQueries {
  private WholeQueries() {}

  /**
   * Returns whether rules may move this query's rows about. A stream's state must keep its layout.
   * A nondeterministic expression, such as {@code input_file_name()} or the counters of Delta's
   * MERGE, depends on where and when it meets each row.
   */
  public static boolean mayBeRewritten(SparkSession spark, LogicalPlan plan) {
    return (Switches.appliesToEveryQuery(spark) || Switches.isForced(spark))
        && !isPlannedAgain(plan)
        && !plan.isStreaming()
        && plan.deterministic();
  }

  /**
   * Returns whether the plan comes back to the optimizer. A correlated subquery does as a join, and
   * a V2 write that falls back to V1, as Delta's does, optimizes its query anew when it runs.
   */
  public static boolean isPlannedAgain(LogicalPlan plan) {
    return plan.containsPattern(TreePattern.OUTER_REFERENCE())
        || (plan instanceof Subquery subquery && subquery.correlated())
        || (plan instanceof V2WriteCommand write
            && write.table() instanceof DataSourceV2Relation target
            && target.table().capabilities().contains(TableCapability.V1_BATCH_WRITE));
  }
}
