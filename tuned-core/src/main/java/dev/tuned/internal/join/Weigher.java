package dev.tuned.internal.join;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.Stats;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection$;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.StructType;

/**
 * Weighs rows exactly before they are broadcast, so that no estimate can cost the driver's heap.
 */
final class Weigher {
  private Weigher() {}

  /**
   * Returns whether a hash table of the rows takes at most so many bytes. It runs one job, which
   * reads only the columns that vary in width; each task stops once it alone is over the limit.
   */
  static boolean fitsInHashTable(SparkSession spark, LogicalPlan rows, long limit) {
    LogicalPlan weighed =
        Plans.project(
            Plans.output(rows).stream()
                .filter(column -> !Shapes.isFixed(column.dataType()))
                .toList(),
            rows);
    StructType schema = weighed.schema();
    double rest =
        Shapes.leastRowBytes(rows.schema())
            - Shapes.leastRowBytes(schema)
            + JoinMemory.BYTES_PER_ENTRY;
    return Stats.of(spark, weighed).rowBytes() <= Scan.MAX_SAMPLED_ROW_BYTES
        && Jobs.measure(
                spark,
                "weighing a broadcast",
                () ->
                    Plans.rows(spark, weighed)
                        .toJavaRDD()
                        .mapPartitions(task -> List.of(weigh(task, schema, rest, limit)).iterator())
                        .fold(0.0, Double::sum))
            .filter(bytes -> bytes <= limit)
            .isPresent();
  }

  private static double weigh(
      Iterator<InternalRow> rows, StructType schema, double rest, long limit) {
    UnsafeProjection toUnsafe = UnsafeProjection$.MODULE$.create(schema);
    double bytes = 0;
    while (bytes <= limit && rows.hasNext()) {
      bytes += rest + toUnsafe.apply(rows.next()).getSizeInBytes();
    }
    return bytes;
  }
}
