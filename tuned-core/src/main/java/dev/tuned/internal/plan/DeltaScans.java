package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Members;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Option;

/** Questions about a scan of a Delta table. They go by name, as Delta may be absent. */
public final class DeltaScans {
  private DeltaScans() {}

  /** Returns the table's identity and the version that a query would read now. */
  public static Optional<Object> versionOf(LogicalPlan leaf) {
    return unpinnedIndexOf(leaf)
        .map(index -> Members.call(index, "getSnapshot"))
        .map(
            snapshot ->
                List.of(
                    Members.call(Members.call(snapshot, "metadata"), "id"),
                    Members.call(snapshot, "version")));
  }

  /** Returns the folder of the Delta table that the leaf reads, or stands for in a write. */
  public static Optional<Object> tableOf(LogicalPlan leaf) {
    return ownerOfLog(leaf).map(DeltaScans::folderOf);
  }

  /** Returns whether this thread is writing to the table that the leaf reads. */
  public static boolean isInTransaction(LogicalPlan leaf) {
    Optional<Object> index = unpinnedIndexOf(leaf);
    if (index.isEmpty()) {
      return false;
    }
    try {
      Object transactions =
          Class.forName(
                  "org.apache.spark.sql.delta.OptimisticTransaction$",
                  true,
                  index.get().getClass().getClassLoader())
              .getField("MODULE$")
              .get(null);
      return Scala.optional((Option<?>) Members.call(transactions, "getActive"))
          .filter(active -> folderOf(active).equals(folderOf(index.get())))
          .isPresent();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  private static Optional<Object> unpinnedIndexOf(LogicalPlan leaf) {
    return ownerOfLog(leaf).filter(it -> it.getClass().getSimpleName().equals("TahoeLogFileIndex"));
  }

  private static Optional<Object> ownerOfLog(LogicalPlan leaf) {
    Optional<Object> owner =
        leaf instanceof DataSourceV2Relation relation
            ? Optional.of(relation.table())
            : Plans.filesOf(leaf).<Object>map(HadoopFsRelation::location);
    return owner.filter(it -> Members.has(it, "deltaLog"));
  }

  private static Object folderOf(Object ownerOfLog) {
    return Members.call(Members.call(ownerOfLog, "deltaLog"), "dataPath");
  }

  /**
   * Lets Delta pin its tables' versions and skip their files now, and not later in the same batch
   * of rules. Until then a scan has the size of the whole table, and listing its files runs a job.
   */
  @SuppressWarnings("unchecked")
  public static LogicalPlan prepared(SparkSession spark, LogicalPlan plan) {
    if (Plans.leaves(plan).stream().allMatch(leaf -> unpinnedIndexOf(leaf).isEmpty())) {
      return plan;
    }
    Object optimizer = Members.call(Members.call(spark, "sessionState"), "optimizer");
    return Members.list(optimizer, "preCBORules", Object.class).stream()
        .filter(rule -> rule.getClass().getSimpleName().equals("PrepareDeltaScan"))
        .findFirst()
        .map(rule -> ((org.apache.spark.sql.catalyst.rules.Rule<LogicalPlan>) rule).apply(plan))
        .orElse(plan);
  }
}
