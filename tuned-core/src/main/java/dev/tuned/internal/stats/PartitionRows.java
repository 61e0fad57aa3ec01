package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.OwnQueries;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;

/** Counts the rows in each partition of a Dataset as it stands. */
public final class PartitionRows {
  private PartitionRows() {}

  /**
   * Runs the Dataset without converting its rows. Empty partitions are included. Only a row-by-row
   * plan drops its columns: elsewhere fewer would change how Spark joins, and merges partitions.
   */
  public static List<Long> count(Dataset<?> dataset) {
    boolean rowByRow =
        Plans.children(Shapes.belowRowByRow(OwnQueries.optimized(dataset))).isEmpty();
    Dataset<?> rows = rowByRow ? dataset.select(new Column[0]) : dataset;
    return List.copyOf(
        Plans.freshQuery(rows).toRdd().toJavaRDD().mapPartitions(PartitionRows::size).collect());
  }

  private static Iterator<Long> size(Iterator<?> rows) {
    long count = 0;
    for (; rows.hasNext(); rows.next()) {
      count++;
    }
    return List.of(count).iterator();
  }
}
