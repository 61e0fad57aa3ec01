package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.csv.CSVFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;

/** Knows whether the native engine is on, and guesses which plans it runs. */
public final class NativePlans {

  private static final Set<Class<?>> FORMATS = Set.of(ParquetFileFormat.class, CSVFileFormat.class);

  private NativePlans() {}

  /**
   * Returns whether Comet is on and reads every source: whatever follows Spark's stays in Spark. A
   * wrong guess costs only time.
   */
  public static boolean includes(SparkSession spark, LogicalPlan plan) {
    return isOn(spark) && Plans.leaves(plan).stream().allMatch(leaf -> isRead(spark, leaf));
  }

  public static boolean isOn(SparkSession spark) {
    // The plugin adds its extension to the context, where a session's own list can hide it.
    return spark.sparkContext().getConf().get("spark.sql.extensions", "").contains("Comet")
        && !spark.conf().get("spark.comet.enabled", "true").equalsIgnoreCase("false");
  }

  private static boolean isRead(SparkSession spark, LogicalPlan leaf) {
    return Plans.filesOf(leaf)
        .filter(
            it ->
                FORMATS.contains(it.fileFormat().getClass())
                    || ((DeltaScans.hasUnpinnedScan(leaf) || DeltaScans.isPlainParquet(it))
                        && Switches.isOn(spark, RuleName.NATIVE_DELTA)))
        .isPresent();
  }

  /**
   * Returns a filter that stands for the same logical operator as the model. Spark runs the whole
   * query without AQE if one of its operators stands for none.
   */
  public static SparkPlan filter(Expression condition, SparkPlan child, SparkPlan model) {
    SparkPlan filter = new FilterExec(condition, child);
    filter.copyTagsFrom(model);
    return filter;
  }
}
