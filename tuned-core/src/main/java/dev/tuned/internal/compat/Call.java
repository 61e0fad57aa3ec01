package dev.tuned.internal.compat;

import org.jspecify.annotations.Nullable;

/**
 * The methods whose signatures differ between versions of Spark or Scala, or that belong to Delta,
 * Iceberg or Comet, which may be absent. Trailing arguments that are left out take their Scala
 * defaults.
 */
public enum Call {
  EVALUATE_EXPRESSION(".catalyst.expressions.aggregate.Average", "evaluateExpression"),
  EVAL_MODE(".catalyst.expressions.Add", "evalMode"),
  QUALIFIER(".catalyst.expressions.AttributeReference", "qualifier"),
  WITH_NEW_CHILDREN(".catalyst.trees.TreeNode", "withNewChildren"),
  LIST_FILES(".execution.datasources.FileIndex", "listFiles"),
  LIST_PARTITIONS_BY_FILTER(".catalyst.catalog.SessionCatalog", "listPartitionsByFilter"),
  FILTER_PARTITIONS(".execution.datasources.CatalogFileIndex", "filterPartitions"),
  UPDATED("scala.collection.immutable.Map", "updated"),
  DATETIME_REBASE_MODE_IN_READ(
      ".execution.datasources.parquet.ParquetOptions", "datetimeRebaseModeInRead"),
  INT96_REBASE_MODE_IN_READ(
      ".execution.datasources.parquet.ParquetOptions", "int96RebaseModeInRead"),
  EXECUTOR_LIST("org.apache.spark.status.AppStatusStore", "executorList"),
  RDD_LIST("org.apache.spark.status.AppStatusStore", "rddList"),
  ACCUMULABLES("org.apache.spark.scheduler.StageInfo", "accumulables"),
  WITH_ACTIVE(".SparkSession", "withActive"),
  SPARK_SESSION(".execution.QueryExecution", "sparkSession"),
  CACHED_COLUMN_BUFFERS(".execution.columnar.CachedRDDBuilder", "cachedColumnBuffers"),
  WITH_OUTPUT(".execution.columnar.InMemoryRelation", "withOutput"),
  LOOKUP_CACHED_DATA(".execution.CacheManager", "lookupCachedData"),
  USE_CACHED_DATA(".execution.CacheManager", "useCachedData"),
  FUNC(".catalyst.plans.logical.MapElements", "func"),
  WITH_SQL_CONF_PROPAGATED(".execution.SQLExecution$", "withSQLConfPropagated"),
  CREATE_PROJECTION(".catalyst.expressions.UnsafeProjection$", "create"),
  RDD_FROM_DATASET(".execution.LogicalRDD$", "fromDataset"),
  EXTRACT_HINTS_FROM_PLAN(".catalyst.optimizer.EliminateResolvedHint$", "extractHintsFromPlan"),
  ORDERING_FOR_SCHEMA(".catalyst.expressions.InterpretedOrdering$", "forSchema"),
  DEFAULT_LITERAL(".catalyst.expressions.Literal$", "default"),
  WRITE_OPTIONS(".catalyst.plans.logical.AppendData", "writeOptions"),
  DECODE_PARTITIONING_COLUMNS(
      ".execution.datasources.DataSourceUtils$", "decodePartitioningColumns"),
  WITH_SESSION_TAGS(".execution.SQLExecution$", "withSessionTagsApplied", "4.0"),
  COLLATION_KEY(".catalyst.expressions.CollationKey$", "apply", "4.0"),
  ANY_CACHE_ENTRY(".execution.CacheManager", "useCachedData$default$2", "4.2"),
  COMET_ORIGINAL_PLAN(".comet.CometExec", "originalPlan"),
  ICEBERG_TABLE("org.apache.iceberg.spark.source.SparkTable", "table"),
  ICEBERG_SNAPSHOT("org.apache.iceberg.Table", "currentSnapshot"),
  ICEBERG_SUMMARY("org.apache.iceberg.Snapshot", "summary"),
  DELTA_ACTIVE_TRANSACTION(".delta.OptimisticTransaction$", "getActive"),
  DELTA_SNAPSHOT(".delta.files.TahoeLogFileIndex", "getSnapshot"),
  DELTA_METADATA(".delta.Snapshot", "metadata"),
  DELTA_ID(".delta.actions.Metadata", "id"),
  DELTA_VERSION(".delta.Snapshot", "version"),
  DELTA_LOG(".delta.files.TahoeLogFileIndex", "deltaLog"),
  DELTA_DATA_PATH(".delta.DeltaLog", "dataPath");

  /** One of the classes that have the method. That of a Scala object ends in a dollar sign. */
  final String owner;

  final String method;

  /** The first Spark that is sure to have it. */
  final String since;

  Call(String owner, String method) {
    this(owner, method, "3.5");
  }

  Call(String owner, String method, String since) {
    this.owner = owner.startsWith(".") ? "org.apache.spark.sql" + owner : owner;
    this.method = method;
    this.since = since;
  }

  public Object on(Object target, @Nullable Object... arguments) {
    return Members.call(target, method, arguments);
  }

  /** Calls a method of a Scala object of Spark's. */
  public Object onObject(@Nullable Object... arguments) {
    return on(Members.object(objectName()), arguments);
  }

  /** Calls a method of a Scala object that comes from the same jar as the neighbour. */
  public Object onObjectBeside(Object neighbour) {
    return on(Members.objectIn(neighbour.getClass().getClassLoader(), objectName()));
  }

  public boolean isIn(Object target) {
    return Members.has(target, method);
  }

  /** Returns whether this Spark has the method of a Scala object. */
  public boolean exists() {
    return Members.objectIfAny(objectName()).filter(this::isIn).isPresent();
  }

  private String objectName() {
    return owner.substring(0, owner.length() - 1);
  }
}
