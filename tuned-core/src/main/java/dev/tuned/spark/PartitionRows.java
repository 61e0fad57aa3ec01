package dev.tuned.spark;

import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.Dataset;

/** Counts the rows in each partition of a Dataset as it stands. */
public final class PartitionRows {
  private PartitionRows() {}

  /**
   * Runs the Dataset with all its columns, since fewer would change how AQE merges partitions, and
   * without converting its rows. Empty partitions are included.
   */
  public static List<Long> count(Dataset<?> dataset) {
    return List.copyOf(
        Plans.freshQuery(dataset).toRdd().toJavaRDD().mapPartitions(PartitionRows::size).collect());
  }

  private static Iterator<Long> size(Iterator<?> rows) {
    long count = 0;
    for (; rows.hasNext(); rows.next()) {
      count++;
    }
    return List.of(count).iterator();
  }
}
