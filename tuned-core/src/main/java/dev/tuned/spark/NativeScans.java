package dev.tuned.spark;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils;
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
   */
  static SparkPlan guard(FileSourceScanExec scan, boolean isLimited) {
    return !isParquet(scan)
            || Guard.attempt("checking Parquet files", () -> suitsComet(scan, isLimited))
                .orElse(false)
        ? scan
        : inSpark(scan);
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
        && ParquetUtils.hasFieldIds(scan.requiredSchema())) {
      // The check finds columns by name.
      return false;
    }
    List<Expression> filters = Members.list(scan, "partitionFilters", Expression.class);
    List<Expression> known =
        filters.stream()
            .filter(filter -> !Expressions.any(filter, PlanExpression.class::isInstance))
            .toList();
    Object folders =
        Members.call(table.location(), "listFiles", Scala.seq(known), Scala.seq(List.of()));
    List<Footers.Version> files =
        Scala.list(folders, PartitionDirectory.class).stream()
            .flatMap(folder -> Members.list(folder, "files", FileStatusWithMetadata.class).stream())
            .map(
                file ->
                    new Footers.Version(
                        file.getPath().toUri().toString(),
                        file.getLen(),
                        file.getModificationTime()))
            .toList();
    // Reading all the text of a table would cost far more than a scan that reads little of it.
    boolean mayReadLittle = isLimited || (known.size() < filters.size() && check.readsText());
    return CheckedFiles.allPass(table, files, check, mayReadLittle);
  }

  @SuppressWarnings("unchecked")
  static SparkPlan inSpark(FileSourceScanExec scan) {
    if (!isParquet(scan)) {
      return scan;
    }
    HadoopFsRelation table = scan.relation();
    // Parquet's format equals its subclasses, and Spark discards a copy that equals the original.
    var options =
        (Map<String, String>) Members.call(table.options(), "updated", "tuned.leftToSpark", "true");
    SparkPlan copy =
        Members.copyWith(
            scan,
            "relation",
            new HadoopFsRelation(
                table.location(),
                table.partitionSchema(),
                table.dataSchema(),
                table.bucketSpec(),
                new SparksParquet(),
                options,
                table.sparkSession()));
    copy.copyTagsFrom(scan);
    return copy;
  }
}
