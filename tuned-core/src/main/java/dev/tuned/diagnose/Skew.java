package dev.tuned.diagnose;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.Quantiles;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.diagnose.KeyTally;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.stats.PartitionRows;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * How evenly a Dataset's rows are spread over its partitions, or over some keys.
 *
 * @param partitionRows the rows in each partition, empty ones included; with keys, the rows that
 *     each partition of a shuffle by those keys would get
 * @param distinctKeys zero if no keys were given
 * @param hottestKeys up to ten, the most frequent first; empty if no keys were given
 */
public record Skew(List<Long> partitionRows, long distinctKeys, List<HotKey> hottestKeys) {
  private static final double SKEWED = 2;
  private static final int KEYS_IN_SUMMARY = 3;

  /**
   * A frequent key.
   *
   * @param key its values, in the order of the key columns
   * @param share its part of all the rows, from 0 to 1
   */
  public record HotKey(Row key, long rows, double share) {}

  /** Copies the lists. */
  public Skew {
    partitionRows = List.copyOf(partitionRows);
    hottestKeys = List.copyOf(hottestKeys);
  }

  /**
   * Runs the Dataset once and counts exactly. Null is a key like any other. Unlike a {@link
   * Report}, the result holds the values of the hottest keys.
   *
   * @param keys column names as {@link Dataset#col} takes them; none, for the current partitions
   * @throws IllegalArgumentException for a stream, or on a Spark Connect client
   */
  public static Skew of(Dataset<?> dataset, String... keys) {
    checkArgument(
        !dataset.isStreaming(),
        "A stream has no fixed rows to count. Measure a batch, inside foreachBatch.");
    checkArgument(
        !Sessions.isConnect(dataset.sparkSession()),
        "A Spark Connect client cannot see partitions. Use groupBy(keys).count() instead.");
    SparkContext context = dataset.sparkSession().sparkContext();
    String description = context.getLocalProperty("spark.job.description");
    context.setJobDescription("Tuned: measuring skew");
    try {
      return keys.length == 0
          ? new Skew(PartitionRows.count(dataset), 0, List.of())
          : KeyTally.measure(dataset, List.of(keys));
    } finally {
      context.setJobDescription(description);
    }
  }

  /** Returns the number of rows. */
  public long rows() {
    return partitionRows.stream().mapToLong(Long::longValue).sum();
  }

  /** Returns the largest partition over the mean, or 1 if there are no rows. */
  public double maxOverMean() {
    return rows() == 0 ? 1 : (double) max() * partitionRows.size() / rows();
  }

  /** Returns the largest partition over the median: infinite if most partitions are empty. */
  public double maxOverMedian() {
    return rows() == 0 ? 1 : max() / Quantiles.median().compute(partitionRows);
  }

  /**
   * Returns whether the largest partition has over twice the mean. With keys, the hottest key must
   * also have over twice the mean of the others: a few even keys fill few partitions, but none of
   * them is hot.
   */
  public boolean isSkewed() {
    return maxOverMean() > SKEWED && (hottestKeys.isEmpty() || hasHotKey());
  }

  private boolean hasHotKey() {
    long hottest = hottestKeys.get(0).rows();
    return hottest > SKEWED * (rows() - hottest) / Math.max(1, distinctKeys - 1);
  }

  private long max() {
    return Collections.max(partitionRows);
  }

  /** Returns the verdict, the ratios and the three hottest keys, in one line. */
  @Override
  public String toString() {
    String keys =
        hottestKeys.stream()
            .limit(KEYS_IN_SUMMARY)
            .map(hot -> Words.shorten(hot.key().toString()) + " " + Words.percent(hot.share()))
            .collect(Collectors.joining(", "));
    return Words.oneLine(
        Words.format(
            "%s: %s in %s; max/mean %.1f, max/median %.1f%s",
            isSkewed() ? "Skewed" : "Not skewed",
            Words.count(rows(), "row"),
            Words.count(partitionRows.size(), "partition"),
            maxOverMean(),
            maxOverMedian(),
            keys.isEmpty()
                ? ""
                : "; hottest of " + Words.count(distinctKeys, "key") + ": " + keys));
  }
}
