package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.V2ScanRelationPushDown;

/**
 * Foresees the sizes of Hive and Iceberg tables. Spark prunes their partitions only in the step
 * after Tuned's rules, so this takes that step on a copy, which is measured and never run.
 */
public final class TableScans {
  private static final PerLeaf<LogicalPlan> PRUNED = new PerLeaf<>();
  private static final TreeNodeTag<Boolean> COPIED = new TreeNodeTag<>("tuned.copiedLeaf");

  private TableScans() {}

  /**
   * Readies a plan's Hive and Iceberg tables for the rules. Spark copies a query's leaves before it
   * optimizes it, but leaves those of a subquery shared with every other use of the Dataset.
   */
  public static LogicalPlan forOneQuery(LogicalPlan plan) {
    LogicalPlan own = plan;
    if (plan instanceof Subquery
        && tables(plan).anyMatch(leaf -> leaf.getTagValue(COPIED).isEmpty())) {
      own = plan.clone();
      tables(own).forEach(leaf -> leaf.setTagValue(COPIED, true));
    }
    IcebergTables.markSharedWithSubqueries(own);
    return own;
  }

  private static Stream<LogicalPlan> tables(LogicalPlan plan) {
    return Plans.leaves(plan).stream()
        .filter(leaf -> leaf instanceof HiveTableRelation || IcebergTables.isUnplanned(leaf));
  }

  /** Any V2 table but Iceberg's has no size that is cheap or safe to ask for. */
  public static boolean hasSize(LogicalPlan plan) {
    return Plans.leaves(plan).stream()
        .allMatch(it -> !(it instanceof DataSourceV2Relation) || IcebergTables.isUnplanned(it));
  }

  /** Returns a plan whose statistics are those that Spark will choose its joins by. */
  public static LogicalPlan withSizes(LogicalPlan plan) {
    if (plan instanceof Filter filter && isUnpruned(filter.child())) {
      return new Filter(
          filter.condition(), pruned(filter.child(), Expressions.conjuncts(filter.condition())));
    }
    return isUnpruned(plan) ? pruned(plan, List.of()) : plan.mapChildren(TableScans::withSizes);
  }

  private static boolean isUnpruned(LogicalPlan leaf) {
    return IcebergTables.isUnplanned(leaf)
        || (leaf instanceof HiveTableRelation hive
            && hive.isPartitioned()
            && hive.prunedPartitions().isEmpty());
  }

  /** Returns the leaf without the partitions and files that the conjuncts rule out. */
  public static LogicalPlan pruned(LogicalPlan leaf, List<Expression> conjuncts) {
    if (!isUnpruned(leaf)) {
      return leaf;
    }
    // With no filter, Iceberg may take its count from the snapshot and read no manifest.
    List<Expression> selective =
        conjuncts.stream()
            .filter(it -> it.deterministic() && !Expressions.isOpaque(it))
            .filter(it -> !(it instanceof IsNotNull && leaf instanceof DataSourceV2Relation))
            .toList();
    return PRUNED.get(
        leaf,
        selective,
        () -> Plans.leaves(pushedDown(leaf, Rewrites.filter(selective, leaf))).get(0));
  }

  @SuppressWarnings("unchecked")
  private static LogicalPlan pushedDown(LogicalPlan leaf, LogicalPlan filtered) {
    if (leaf instanceof DataSourceV2Relation) {
      return V2ScanRelationPushDown.apply(filtered);
    }
    return Getter.EARLY_SCAN_PUSH_DOWN_RULES
        .of(SparkSession.active().sessionState().optimizer())
        .stream()
        .filter(rule -> rule.getClass().getSimpleName().equals("PruneHiveTablePartitions"))
        .findFirst()
        .map(rule -> ((Rule<LogicalPlan>) rule).apply(filtered))
        .orElse(filtered);
  }
}
