package dev.tuned.spark;

import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.ExternalRDD;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;

/** Rough costs of reading a plan's leaves. See {@link PlanCost}. */
final class SourceCosts {
  private static final double UNKNOWN_ROWS = 1e6;
  private static final double UNKNOWN_BYTES = 1e15;
  private static final double FILE_BYTES_PER_CELL = 3;
  private static final double MEMORY_CELL = 3;
  private static final double COLUMNAR_CELL = 10;
  private static final double TEXT_CELL = 50;
  private static final double REMOTE_CELL = 100;
  private static final Pattern COLUMNAR = Pattern.compile("parquet|orc(?!e)|iceberg|delta|paimon");
  private static final Pattern TEXT = Pattern.compile("csv|json|xml|avro|text|serde");

  private SourceCosts() {}

  /** Returns the cost of reading that many cells of each row. */
  static PlanCost of(LogicalPlan leaf, double cells, double nativeShare) {
    double allCells = ExpressionCosts.cells(leaf.schema());
    double rows = rows(leaf.stats(), allCells);
    String reader = readerOf(leaf).toLowerCase(Locale.ROOT);
    if (COLUMNAR.matcher(reader).find()) {
      return scan(rows, cells, COLUMNAR_CELL * cells * nativeShare);
    }
    if (TEXT.matcher(reader).find()) {
      return scan(rows, cells, TEXT_CELL * (allCells + cells)).plus(0, ExpressionCosts.PARSING);
    }
    if (!reader.isEmpty()) {
      double fetching = rows * (ExpressionCosts.USER_CALL + REMOTE_CELL * cells);
      return scan(rows, cells, 0)
          .plus(fetching, reader.contains("jdbc") ? "a database" : "an external source");
    }
    return runsAgain(leaf)
        ? scan(rows, cells, ExpressionCosts.USER_CALL).plus(0, "an RDD")
        : scan(rows, cells, MEMORY_CELL * cells);
  }

  static boolean isTable(LogicalPlan leaf) {
    return !readerOf(leaf).isEmpty();
  }

  private static PlanCost scan(double rows, double cells, double perRow) {
    return new PlanCost(rows, cells, rows * perRow, 0, 0, Set.of());
  }

  private static double rows(Statistics statistics, double cells) {
    if (statistics.rowCount().isDefined()) {
      return Math.max(1, statistics.rowCount().get().doubleValue());
    }
    double bytes = statistics.sizeInBytes().doubleValue();
    return bytes > UNKNOWN_BYTES ? UNKNOWN_ROWS : 1 + bytes / (FILE_BYTES_PER_CELL * cells);
  }

  /** Returns the name of the class that reads the table, or nothing if the leaf is no table. */
  private static String readerOf(LogicalPlan leaf) {
    if (leaf instanceof LogicalRelation table) {
      return table.relation() instanceof HadoopFsRelation files
          ? files.fileFormat().getClass().getName()
          : table.relation().getClass().getName();
    }
    if (leaf instanceof HiveTableRelation table) {
      return Scala.optional(table.tableMeta().storage().serde()).orElse("serde");
    }
    return leaf instanceof DataSourceV2Relation table ? table.table().getClass().getName() : "";
  }

  private static boolean runsAgain(LogicalPlan leaf) {
    if (!(leaf instanceof LogicalRDD || leaf instanceof ExternalRDD)) {
      return false;
    }
    RDD<?> rdd = (RDD<?>) Members.call(leaf, "rdd");
    return !rdd.getStorageLevel().isValid() && !rdd.isCheckpointed();
  }
}
