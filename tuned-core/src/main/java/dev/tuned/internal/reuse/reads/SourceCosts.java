package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.RowFiles;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.LogicalRDD;

/** Rough costs of reading a plan's leaves. See {@link PlanCost}. */
final class SourceCosts {
  private static final double UNKNOWN_ROWS = 1e6;
  private static final double UNKNOWN_BYTES = 1e15;
  private static final double FILE_BYTES_PER_CELL = 3;
  private static final double MEMORY_CELL = 3;
  private static final double COLUMNAR_CELL = 10;
  private static final double TEXT_CELL = 50;
  private static final Pattern COLUMNAR = Pattern.compile("parquet|orc(?!e)");
  private static final Pattern TEXT = Pattern.compile("csv|json|xml|avro|text");

  private SourceCosts() {}

  /** Returns the cost of reading that many cells of each row. */
  static PlanCost of(LogicalPlan leaf, double cells, double nativeShare) {
    double allCells = ExpressionCosts.cells(leaf.schema());
    double rows = rows(leaf.stats(), allCells);
    String reader =
        Plans.filesOf(leaf)
            .map(files -> files.fileFormat().getClass().getName().toLowerCase(Locale.ROOT))
            .orElse("");
    if (COLUMNAR.matcher(reader).find()) {
      return scan(rows, cells, COLUMNAR_CELL * cells * nativeShare);
    }
    if (TEXT.matcher(reader).find()) {
      return scan(rows, cells, TEXT_CELL * (allCells + cells)).plus(0, ExpressionCosts.PARSING);
    }
    return runsAgain(leaf)
        ? scan(rows, cells, ExpressionCosts.USER_CALL).plus(0, "an RDD")
        : scan(rows, cells, MEMORY_CELL * cells);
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

  private static boolean runsAgain(LogicalPlan leaf) {
    return leaf instanceof LogicalRDD stored
        && !stored.rdd().getStorageLevel().isValid()
        && !stored.rdd().isCheckpointed()
        && !RowFiles.isSnapshot(stored.rdd());
  }
}
