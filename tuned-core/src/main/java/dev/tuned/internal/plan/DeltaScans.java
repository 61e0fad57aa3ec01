package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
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
        .map(index -> Call.DELTA_SNAPSHOT.on(index))
        .map(
            snapshot ->
                List.of(
                    Call.DELTA_ID.on(Call.DELTA_METADATA.on(snapshot)),
                    Call.DELTA_VERSION.on(snapshot)));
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
    return Scala.optional((Option<?>) Call.DELTA_ACTIVE_TRANSACTION.onObjectBeside(index.get()))
        .filter(active -> folderOf(active).equals(folderOf(index.get())))
        .isPresent();
  }

  /**
   * Returns whether the plan has a scan that takes whichever version is the latest when it runs.
   */
  public static boolean hasUnpinnedScan(LogicalPlan plan) {
    return Plans.leaves(plan).stream().anyMatch(leaf -> unpinnedIndexOf(leaf).isPresent());
  }

  private static Optional<Object> unpinnedIndexOf(LogicalPlan leaf) {
    return ownerOfLog(leaf).filter(it -> it.getClass().getSimpleName().equals("TahoeLogFileIndex"));
  }

  private static Optional<Object> ownerOfLog(LogicalPlan leaf) {
    Optional<Object> owner =
        leaf instanceof DataSourceV2Relation relation
            ? Optional.of(relation.table())
            : Plans.filesOf(leaf).<Object>map(HadoopFsRelation::location);
    return owner.filter(it -> Call.DELTA_LOG.isIn(it));
  }

  private static Object folderOf(Object ownerOfLog) {
    return Call.DELTA_DATA_PATH.on(Call.DELTA_LOG.on(ownerOfLog));
  }

  /**
   * Lets Delta pin its tables' versions and skip their files now, and not later in the same batch
   * of rules. Until then a scan has the size of the whole table, and listing its files runs a job.
   */
  @SuppressWarnings("unchecked")
  public static LogicalPlan prepared(SparkSession spark, LogicalPlan plan) {
    if (!hasUnpinnedScan(plan)) {
      return plan;
    }
    Object optimizer = spark.sessionState().optimizer();
    return Getter.PRE_CBO_RULES.of(optimizer).stream()
        .filter(rule -> rule.getClass().getSimpleName().equals("PrepareDeltaScan"))
        .findFirst()
        .map(rule -> ((org.apache.spark.sql.catalyst.rules.Rule<LogicalPlan>) rule).apply(plan))
        .orElse(plan);
  }
}
