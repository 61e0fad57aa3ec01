package dev.tuned.delta.internal.state;

import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.LogSurvey;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.delta.DeltaLogFileIndex;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import scala.Option;

/**
 * Replays a table's log in as many tasks as its size is worth. Delta uses 50 for any log, and each
 * later job over that version then has 50 tasks too. Any number is right, because the replay needs
 * only that the actions on one file meet in one task. A number that the user has set stands.
 */
public final class SizedReplay extends LogRule {
  public SizedReplay(SparkSession spark) {
    super(spark);
  }

  @Override
  LogicalPlan rewrite(LogicalPlan plan) {
    if (!plan.containsPattern(TreePattern.REPARTITION_OPERATION())
        || DeltaSettings.chosen(spark, DeltaSettings.SNAPSHOT_PARTITIONS).isPresent()) {
      return plan;
    }
    return Plans.rewrite(
        plan,
        node -> node instanceof Sort sort && !sort.global() ? sort.mapChildren(this::sized) : node);
  }

  private LogicalPlan sized(LogicalPlan node) {
    if (!(node instanceof RepartitionByExpression shuffle)
        || shuffle.numPartitions() != DeltaSettings.DELTAS_SNAPSHOT_PARTITIONS) {
      return node;
    }
    List<LogicalPlan> sources =
        Plans.leaves(shuffle).stream().filter(leaf -> !(leaf instanceof LocalRelation)).toList();
    List<FileIndex> logs =
        sources.stream()
            .flatMap(leaf -> Plans.filesOf(leaf).stream())
            .map(HadoopFsRelation::location)
            .filter(DeltaLogFileIndex.class::isInstance)
            .toList();
    if (logs.isEmpty() || logs.size() < sources.size()) {
      return node;
    }
    int tasks = LogSurvey.tasksForLog(spark, logs.stream().mapToLong(FileIndex::sizeInBytes).sum());
    return CaseClass.REPARTITION_BY_EXPRESSION.create(
        Scala.seq(Getter.PARTITION_EXPRESSIONS.of(shuffle)), shuffle.child(), Option.apply(tasks));
  }
}
