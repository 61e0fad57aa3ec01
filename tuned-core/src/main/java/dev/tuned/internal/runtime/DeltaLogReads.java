package dev.tuned.internal.runtime;

import dev.tuned.internal.compat.Plans;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.datasources.FileIndex;

/**
 * Recognizes the queries by which Delta reads its own log. It goes by name, as Delta may be absent.
 */
public final class DeltaLogReads {
  private DeltaLogReads() {}

  public static boolean isIn(TreeNode<?> plan) {
    return plan instanceof LogicalPlan logical
        && Plans.leaves(logical).stream().anyMatch(DeltaLogReads::isLog);
  }

  public static boolean isLogIndex(FileIndex index) {
    return index.getClass().getSimpleName().equals("DeltaLogFileIndex");
  }

  private static boolean isLog(LogicalPlan leaf) {
    if (leaf instanceof LogicalQueryStage stage) {
      return isIn(stage.logicalPlan());
    }
    return leaf instanceof LogicalRDD state
        ? String.valueOf(state.rdd().name()).startsWith("Delta Table State")
        : Plans.filesOf(leaf).filter(files -> isLogIndex(files.location())).isPresent();
  }
}
