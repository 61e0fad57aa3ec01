package dev.tuned.internal.compat;

import org.apache.spark.sql.catalyst.plans.logical.AppendData;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.datasources.InsertIntoHadoopFsRelationCommand;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.SaveIntoDataSourceCommand;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;

/**
 * The fields of Spark's case classes that Tuned replaces. Each Spark gives {@code copy} other
 * parameters.
 */
public enum Field {
  DATA_FILTERS(FileSourceScanExec.class, "dataFilters"),
  RELATION(FileSourceScanExec.class, "relation"),
  QUERY(SaveIntoDataSourceCommand.class, "query"),
  OPTIONS(InsertIntoHadoopFsRelationCommand.class, "options"),
  WRITE_OPTIONS(AppendData.class, "writeOptions"),
  OUTPUT(LogicalRelation.class, "output"),
  START(PartitionedFile.class, "start"),
  LENGTH(PartitionedFile.class, "length"),
  NUM_SLICES(Range.class, "numSlices"),
  PREDICATES(InMemoryTableScanExec.class, "predicates"),
  LEFT(BroadcastHashJoinExec.class, "left"),
  RIGHT(BroadcastHashJoinExec.class, "right");

  final Class<?> owner;
  final String field;

  Field(Class<?> owner, String field) {
    this.owner = owner;
    this.field = field;
  }

  /** Returns a copy of the instance with another value in this field. */
  public <T> T replaceIn(T instance, Object value) {
    return Members.copyWith(instance, field, value);
  }
}
