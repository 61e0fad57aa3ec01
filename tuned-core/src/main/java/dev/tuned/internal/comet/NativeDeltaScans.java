package dev.tuned.internal.comet;

import com.google.common.collect.Streams;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.DeltaCall;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Turns a scan of a Delta table into a scan of the Parquet files that Delta has picked, which is a
 * form that Comet takes.
 *
 * <pre>
 * Scan Delta [price]   becomes   Project [col-5f2a AS price]
 *                                +- Scan Parquet [col-5f2a]
 * </pre>
 *
 * <p>The projection is there only under column mapping. This is done to the physical plan, by which
 * time Delta has pinned the version, skipped files, added the scan to its transaction's read set,
 * and given a column of its own to any scan that needs deletion vectors or row ids.
 */
final class NativeDeltaScans {
  private NativeDeltaScans() {}

  /** Returns the same scan over plain Parquet, with the columns named as the files name them. */
  static Optional<FileSourceScanExec> asParquet(FileSourceScanExec scan) {
    HadoopFsRelation table = scan.relation();
    List<Attribute> output = Getter.OUTPUT.of(scan);
    if (!Switches.isOn(table.sparkSession(), RuleName.NATIVE_DELTA)
        || !DeltaScans.readsOnlyTableColumns(table, output)) {
      return Optional.empty();
    }
    StructType required = stored(table, scan.requiredSchema());
    StructType data = stored(table, withoutPartitionColumns(table));
    if (renamesNestedFields(scan.requiredSchema(), required)
        || sharesAName(data, table.partitionSchema())) {
      return Optional.empty();
    }
    ListedFiles files = list(scan);
    if (!files.isInOneStore()) {
      return Optional.empty();
    }
    Map<ExprId, Attribute> renamed = new HashMap<>();
    for (Attribute column : output) {
      Scala.optional(scan.requiredSchema().getFieldIndex(column.name()))
          .map(position -> required.fields()[(Integer) position].name())
          .ifPresent(name -> renamed.put(column.exprId(), column.withName(name)));
    }
    FileSourceScanExec parquet =
        DeltaCall.withColumns(
            scan,
            output.stream().map(it -> renamed.getOrDefault(it.exprId(), it)).toList(),
            required);
    List<Expression> filters =
        Getter.DATA_FILTERS.of(scan).stream().map(filter -> rename(filter, renamed)).toList();
    return Optional.of(
        Field.RELATION.replaceIn(
            Field.DATA_FILTERS.replaceIn(parquet, Scala.seq(filters)),
            new HadoopFsRelation(
                files,
                table.partitionSchema(),
                data,
                table.bucketSpec(),
                new ParquetFileFormat(),
                table.options(),
                table.sparkSession())));
  }

  /** Returns the Parquet scan with the names that the Delta scan gave its columns. */
  static SparkPlan inPlaceOf(FileSourceScanExec delta, SparkPlan parquet) {
    parquet.copyTagsFrom(delta);
    List<Attribute> wanted = Getter.OUTPUT.of(delta);
    List<Attribute> read = Getter.OUTPUT.of(parquet);
    if (read.equals(wanted)) {
      return parquet;
    }
    List<Expression> columns =
        Streams.zip(read.stream(), wanted.stream(), Plans::aliasedAs).toList();
    SparkPlan named = new CaseClass<>(ProjectExec.class).create(Scala.seq(columns), parquet);
    named.copyTagsFrom(delta);
    return named;
  }

  private static ListedFiles list(FileSourceScanExec scan) {
    Object partitions =
        Call.LIST_FILES.on(
            scan.relation().location(),
            Scala.seq(NativeScans.staticPartitionFilters(scan)),
            Scala.seq(Getter.DATA_FILTERS.of(scan)));
    return new ListedFiles(
        scan.relation().location(), Scala.list(partitions, PartitionDirectory.class));
  }

  /** Spark takes any column of a file to be nullable, whatever the table's constraints say. */
  private static StructType stored(HadoopFsRelation table, StructType columns) {
    return ((StructType) DeltaCall.PREPARE_SCHEMA_FOR_READ.on(table.fileFormat(), columns))
        .asNullable();
  }

  /** Delta counts partition columns among the data columns, where Parquet does not. */
  private static StructType withoutPartitionColumns(HadoopFsRelation table) {
    return new StructType(
        Stream.of(table.dataSchema().fields())
            .filter(column -> table.partitionSchema().getFieldIndex(column.name()).isEmpty())
            .toArray(StructField[]::new));
  }

  private static boolean renamesNestedFields(StructType read, StructType stored) {
    return !typesOf(read).equals(typesOf(stored));
  }

  private static List<String> typesOf(StructType columns) {
    return Stream.of(columns.fields()).map(column -> column.dataType().catalogString()).toList();
  }

  /** After renames, a partition column may have the name under which another column is stored. */
  private static boolean sharesAName(StructType data, StructType partitions) {
    return Stream.concat(Stream.of(data.fieldNames()), Stream.of(partitions.fieldNames()))
            .map(name -> name.toLowerCase(Locale.ROOT))
            .distinct()
            .count()
        < data.length() + partitions.length();
  }

  private static Expression rename(Expression filter, Map<ExprId, Attribute> renamed) {
    return Plans.rewrite(
        filter,
        node ->
            node instanceof Attribute column
                ? renamed.getOrDefault(column.exprId(), column)
                : node);
  }
}
