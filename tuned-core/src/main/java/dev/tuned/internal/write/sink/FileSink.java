package dev.tuned.internal.write.sink;

import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.catalog.BucketSpec;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.InsertIntoHadoopFsRelationCommand;
import org.apache.spark.sql.execution.datasources.V1WriteCommand;

/**
 * A write to one of Spark's file formats or to a Hive table. Each way to write those ends in such a
 * command, and a CREATE TABLE AS SELECT runs one of its own.
 */
public record FileSink(V1WriteCommand command) implements Sink {
  public static Optional<Sink> of(LogicalPlan plan) {
    return plan instanceof V1WriteCommand command && !writesDeltasLog(plan)
        ? Optional.of(new FileSink(command))
        : Optional.empty();
  }

  private static boolean writesDeltasLog(LogicalPlan plan) {
    return plan instanceof InsertIntoHadoopFsRelationCommand insert
        && insert.outputPath().toString().contains("/_delta_log");
  }

  @Override
  public LogicalPlan query() {
    return command.query();
  }

  @Override
  public List<String> partitionColumns() {
    Map<String, String> fixed = Sink.caseless(command.staticPartitions());
    return Getter.PARTITION_COLUMNS.of(command).stream()
        .map(Attribute::name)
        .filter(name -> !fixed.containsKey(name))
        .toList();
  }

  @Override
  public Optional<BucketSpec> buckets() {
    return Scala.optional(command.bucketSpec());
  }

  @Override
  public boolean laysOutItself() {
    return false;
  }

  @Override
  public FileFormat format() {
    return command.fileFormat();
  }

  @Override
  public Map<String, String> options() {
    return Sink.caseless(command.options());
  }

  @Override
  public boolean takesOptions() {
    return command instanceof InsertIntoHadoopFsRelationCommand;
  }

  @Override
  public LogicalPlan with(LogicalPlan query, Map<String, String> more) {
    LogicalPlan changed = ((LogicalPlan) command).mapChildren(old -> query);
    return takesOptions()
        ? Sink.withOptions(changed, Field.OPTIONS, command.options(), more)
        : changed;
  }
}
