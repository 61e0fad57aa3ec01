package dev.tuned.internal.write;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.expressions.Attribute;

/** Chooses the number of buckets for a new table, which Spark's writer must be told beforehand. */
public final class BucketCounts {
  private static final int MIN_BUCKETS = 8;
  private static final int MAX_BUCKETS = 8192;

  private BucketCounts() {}

  /** Counts go up fourfold, so that tables of a like size get the same one. */
  public static int of(
      Dataset<?> rows,
      List<String> partitionBy,
      String format,
      Map<String, String> options,
      DataSize target) {
    if (Obstacles.in(rows).isPresent()) {
      return MIN_BUCKETS;
    }
    double bytes =
        Jobs.measure(
                rows.sparkSession(),
                "counting buckets",
                () ->
                    directoryBytes(
                        rows,
                        partitionBy,
                        Encodings.of(rows.sparkSession(), format, options),
                        target))
            .orElse(0.0);
    int buckets = MIN_BUCKETS;
    while (bytes / buckets > 2.0 * target.bytes() && buckets < MAX_BUCKETS) {
      buckets *= 4;
    }
    return buckets;
  }

  private static double directoryBytes(
      Dataset<?> rows, List<String> partitionBy, Encodings encodings, DataSize target) {
    List<Attribute> directory =
        Plans.output(Plans.analyzed(rows)).stream()
            .filter(it -> partitionBy.contains(it.name()))
            .toList();
    WriteSurvey survey = new WriteSurvey(rows);
    return survey.rows().orElse(0)
        * survey.measureRows(encodings, directory, List.of(), target).onDisk()
        / survey.directories(directory).all();
  }
}
