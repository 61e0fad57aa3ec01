package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.stats.sample.Footers;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Map;

/** Leaves a Parquet scan to Spark unless its files are known to read the same in Comet. */
final class NativeScans {
  private NativeScans() {}

  /** Spark's own reader. Comet takes only the class itself, and none of its subclasses. */
  private static final class SparksParquet extends ParquetFileFormat {
    private static final long serialVersionUID = 1;
  }

  /**
   * Returns the scan, or the same one in a form that Comet does not take.
   *
   * @param isLimited whether a limit above may stop the scan early
   * @param isExact tells the filters by which Comet may skip files and row groups
   */
  static SparkPlan guard(
      FileSourceScanExec scan, boolean isLimited, Predicate<Expression> isExact) {
    if (DeltaScans.isPlainParquet(scan.relation())) {
      return Guard.attempt(
              "reading a Delta table as Parquet",
              () ->
                  NativeDeltaScans.asParquet(scan)
                      .filter(parquet -> suitsComet(parquet, isLimited))
                      .map(it -> NativeDeltaScans.inPlaceOf(scan, withExactFilters(it, isExact)))
                      .orElse(scan))
          .orElse(scan);
    }
    if (!isParquet(scan)) {
      // Comet would read a whole batch, and meet a malformed row that lies past the limit.
      return isLimited && failsFast(scan) ? LeftToSpark.above(scan) : scan;
    }
    if (!Guard.attempt("checking Parquet files", () -> suitsComet(scan, isLimited)).orElse(false)) {
      return inSpark(scan);
    }
    return withExactFilters(scan, isExact);
  }

  private static SparkPlan withExactFilters(
      FileSourceScanExec scan, Predicate<Expression> isExact) {
    List<Expression> filters = Getter.DATA_FILTERS.of(scan);
    if (filters.stream().allMatch(isExact)) {
      return scan;
    }
    List<Expression> harmless =
        filters.stream().flatMap(it -> isExact.test(it) ? Stream.of(it) : alwaysTrue(it)).toList();
    return copy(scan, Field.DATA_FILTERS, Scala.seq(harmless));
  }

  /**
   * The filter above the scan does the work. These keep telling a report which columns it reads.
   */
  private static Stream<Expression> alwaysTrue(Expression filter) {
    return Getter.ATTRIBUTES.of(filter.references()).stream()
        .map(column -> new Or(new IsNull(column), new IsNotNull(column)));
  }

  private static boolean failsFast(FileSourceScanExec scan) {
    return Scala.map(scan.relation().options(), String.class, Object.class).entrySet().stream()
        .anyMatch(
            option ->
                option.getKey().equalsIgnoreCase("mode")
                    && option.getValue().toString().equalsIgnoreCase("FAILFAST"));
  }

  private static SparkPlan copy(FileSourceScanExec scan, Field field, Object value) {
    SparkPlan copy = field.replaceIn(scan, value);
    copy.copyTagsFrom(scan);
    return copy;
  }

  private static boolean isParquet(FileSourceScanExec scan) {
    return scan.relation().fileFormat().getClass().equals(ParquetFileFormat.class);
  }

  private static boolean suitsComet(FileSourceScanExec scan, boolean isLimited) {
    HadoopFsRelation table = scan.relation();
    ParquetCheck check = ParquetCheck.of(table, scan.requiredSchema());
    if (check.columns().isEmpty()) {
      return true;
    }
    if (scan.conf().parquetFieldIdReadEnabled()
        && Stream.of(check.schema().fields()).anyMatch(NativeScans::hasNestedIds)) {
      // The check finds nested columns by name.
      return false;
    }
    List<Expression> filters = Getter.PARTITION_FILTERS.of(scan);
    List<Expression> known = staticPartitionFilters(scan);
    List<Footers.Version> files =
        Plans.listFiles(table.location(), known).stream()
            .map(
                file ->
                    new Footers.Version(
                        file.getPath().toUri().toString(),
                        file.getLen(),
                        file.getModificationTime()))
            .toList();
    // Reading all the text of a table would cost far more than a scan that reads little of it.
    boolean prunesAtRunTime = known.size() < filters.size();
    BooleanSupplier mayReadLittle =
        () ->
            isLimited
                || (check.readsText()
                    && (prunesAtRunTime || RowGroupSkipping.skipsMost(scan, files)));
    return CheckedFiles.allPass(table, files, check, mayReadLittle);
  }

  private static boolean hasNestedIds(StructField column) {
    return ParquetUtils.hasFieldIds(new StructType().add(column.name(), column.dataType()));
  }

  /** Returns the partition filters that need no other query's result. */
  static List<Expression> staticPartitionFilters(FileSourceScanExec scan) {
    return Getter.PARTITION_FILTERS.of(scan).stream()
        .filter(filter -> !Expressions.any(filter, PlanExpression.class::isInstance))
        .toList();
  }

  /** Parquet's format equals its subclasses, and Spark discards a copy that equals the original. */
  @SuppressWarnings("unchecked")
  private static Map<String, String> optionsMarked(HadoopFsRelation table, String mark) {
    return (Map<String, String>) Call.UPDATED.on(table.options(), mark, "true");
  }

  static SparkPlan inSpark(FileSourceScanExec scan) {
    if (!isParquet(scan)) {
      return scan;
    }
    HadoopFsRelation table = scan.relation();
    return copy(
        scan,
        Field.RELATION,
        new HadoopFsRelation(
            table.location(),
            table.partitionSchema(),
            table.dataSchema(),
            table.bucketSpec(),
            new SparksParquet(),
            optionsMarked(table, "tuned.leftToSpark"),
            table.sparkSession()));
  }
}
