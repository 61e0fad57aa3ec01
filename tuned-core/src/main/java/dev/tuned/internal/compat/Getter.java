package dev.tuned.internal.compat;

import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.deploy.history.EventLogFileReader;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListenerEnvironmentUpdate;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.sql.catalyst.catalog.BucketSpec;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.WindowSpecDefinition;
import org.apache.spark.sql.catalyst.expressions.aggregate.PivotFirst;
import org.apache.spark.sql.catalyst.optimizer.Optimizer;
import org.apache.spark.sql.catalyst.plans.QueryPlan;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Deduplicate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.MapGroupsExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.ShufflePartitionSpec;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.execution.datasources.V1WriteCommand;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetricInfo;
import org.apache.spark.sql.execution.ui.SparkListenerDriverAccumUpdates;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.internal.SessionState;
import org.apache.spark.storage.RDDInfo;

/**
 * The methods of Spark's that return a collection. {@code Seq} is another type in Scala 2.12 than
 * in 2.13, so a direct call would link under only one of them.
 *
 * @param owner one of the classes that have the method
 */
public record Getter<T>(Class<?> owner, String name, Class<T> element) {
  public static final Getter<Expression> CONSTRAINTS =
      new Getter<>(LogicalPlan.class, "constraints", Expression.class);
  public static final Getter<Attribute> OUTPUT =
      new Getter<>(QueryPlan.class, "output", Attribute.class);
  public static final Getter<Expression> EXPRESSIONS =
      new Getter<>(QueryPlan.class, "expressions", Expression.class);
  public static final Getter<Object> SUBQUERIES =
      new Getter<>(QueryPlan.class, "subqueries", Object.class);
  public static final Getter<Object> INNER_CHILDREN =
      new Getter<>(TreeNode.class, "innerChildren", Object.class);
  public static final Getter<Expression> GROUPING_EXPRESSIONS =
      new Getter<>(Aggregate.class, "groupingExpressions", Expression.class);
  public static final Getter<Expression> AGGREGATE_EXPRESSIONS =
      new Getter<>(Aggregate.class, "aggregateExpressions", Expression.class);
  public static final Getter<Expression> GROUPING_ATTRIBUTES =
      new Getter<>(MapGroupsExec.class, "groupingAttributes", Expression.class);
  public static final Getter<Object> PROJECTIONS =
      new Getter<>(Expand.class, "projections", Object.class);
  public static final Getter<Expression> PROJECT_LIST =
      new Getter<>(ProjectExec.class, "projectList", Expression.class);
  public static final Getter<Expression> PARTITION_EXPRESSIONS =
      new Getter<>(RepartitionByExpression.class, "partitionExpressions", Expression.class);
  public static final Getter<Attribute> DEDUPLICATION_KEYS =
      new Getter<>(Deduplicate.class, "keys", Attribute.class);

  public static final Getter<Expression> WINDOW_EXPRESSION =
      new Getter<>(WindowExec.class, "windowExpression", Expression.class);
  public static final Getter<Expression> WINDOW_EXPRESSIONS =
      new Getter<>(Window.class, "windowExpressions", Expression.class);
  public static final Getter<Expression> ORDER_SPEC =
      new Getter<>(WindowSpecDefinition.class, "orderSpec", Expression.class);
  public static final Getter<Expression> PARTITION_SPEC =
      new Getter<>(WindowExec.class, "partitionSpec", Expression.class);
  public static final Getter<Expression> LEFT_KEYS =
      new Getter<>(BroadcastHashJoinExec.class, "leftKeys", Expression.class);
  public static final Getter<Expression> STREAMED_KEYS =
      new Getter<>(BroadcastHashJoinExec.class, "streamedKeys", Expression.class);
  public static final Getter<Expression> DATA_FILTERS =
      new Getter<>(FileSourceScanExec.class, "dataFilters", Expression.class);
  public static final Getter<Expression> PARTITION_FILTERS =
      new Getter<>(FileSourceScanExec.class, "partitionFilters", Expression.class);
  public static final Getter<Object> LOCAL_ROWS =
      new Getter<>(LocalTableScanExec.class, "rows", Object.class);
  public static final Getter<Attribute> ATTRIBUTES =
      new Getter<>(AttributeSet.class, "toSeq", Attribute.class);
  public static final Getter<Object> SET_VALUES = new Getter<>(InSet.class, "hset", Object.class);
  public static final Getter<Object> PIVOT_COLUMN_VALUES =
      new Getter<>(PivotFirst.class, "pivotColumnValues", Object.class);
  public static final Getter<FileStatusWithMetadata> FILES =
      new Getter<>(PartitionDirectory.class, "files", FileStatusWithMetadata.class);
  public static final Getter<Path> ROOT_PATHS =
      new Getter<>(FileIndex.class, "rootPaths", Path.class);
  public static final Getter<Attribute> PARTITION_COLUMNS =
      new Getter<>(V1WriteCommand.class, "partitionColumns", Attribute.class);
  public static final Getter<ShufflePartitionSpec> PARTITION_SPECS =
      new Getter<>(AQEShuffleReadExec.class, "partitionSpecs", ShufflePartitionSpec.class);
  public static final Getter<String> BUCKET_COLUMN_NAMES =
      new Getter<>(BucketSpec.class, "bucketColumnNames", String.class);
  public static final Getter<String> SORT_COLUMN_NAMES =
      new Getter<>(BucketSpec.class, "sortColumnNames", String.class);
  public static final Getter<Object> DEPENDENCIES =
      new Getter<>(RDD.class, "dependencies", Object.class);
  public static final Getter<StageInfo> STAGE_INFOS =
      new Getter<>(SparkListenerJobStart.class, "stageInfos", StageInfo.class);
  public static final Getter<RDDInfo> RDD_INFOS =
      new Getter<>(StageInfo.class, "rddInfos", RDDInfo.class);
  public static final Getter<Integer> PARENT_IDS =
      new Getter<>(RDDInfo.class, "parentIds", Integer.class);
  public static final Getter<AccumulableInfo> ACCUMULABLES =
      new Getter<>(TaskInfo.class, "accumulables", AccumulableInfo.class);
  public static final Getter<SparkPlanInfo> PLAN_INFO_CHILDREN =
      new Getter<>(SparkPlanInfo.class, "children", SparkPlanInfo.class);
  public static final Getter<SQLMetricInfo> PLAN_INFO_METRICS =
      new Getter<>(SparkPlanInfo.class, "metrics", SQLMetricInfo.class);
  public static final Getter<FileStatus> EVENT_LOG_FILES =
      new Getter<>(EventLogFileReader.class, "listEventLogFiles", FileStatus.class);
  public static final Getter<Object> ENVIRONMENT_DETAILS =
      new Getter<>(SparkListenerEnvironmentUpdate.class, "environmentDetails", Object.class);
  public static final Getter<Object> ACCUM_UPDATES =
      new Getter<>(SparkListenerDriverAccumUpdates.class, "accumUpdates", Object.class);
  public static final Getter<Object> PRE_CBO_RULES =
      new Getter<>(Optimizer.class, "preCBORules", Object.class);
  public static final Getter<Object> EARLY_SCAN_PUSH_DOWN_RULES =
      new Getter<>(Optimizer.class, "earlyScanPushDownRules", Object.class);
  public static final Getter<Object> PLAN_NORMALIZATION_RULES =
      new Getter<>(SessionState.class, "planNormalizationRules", Object.class);

  public List<T> of(Object target) {
    return Members.list(target, name, element);
  }

  /** Returns no elements for a target that has no such method. */
  public List<T> ifAny(Object target) {
    return Members.has(target, name) ? of(target) : List.of();
  }
}
