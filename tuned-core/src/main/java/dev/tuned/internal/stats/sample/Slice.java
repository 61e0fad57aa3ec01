package dev.tuned.internal.stats.sample;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalDouble;
import org.apache.spark.Partition;
import org.apache.spark.rdd.RDD;

/**
 * A part of a source that can be read alone: a row group, a stretch of text, or a partition.
 *
 * @param rows its rows if they are known, or else {@link #UNKNOWN}
 * @param bytes its stored size, or zero if it is not in a file
 */
record Slice(Partition partition, long rows, long bytes) implements Serializable {
  static final long UNKNOWN = -1;

  /** Returns at most so many of the partitions, taking each to have the same share of the rows. */
  static List<Weighted<Slice>> ofEvenPartitions(RDD<?> rdd, OptionalDouble rows, int most) {
    long each =
        rows.isPresent()
            ? (long) Math.ceil(rows.getAsDouble() / Math.max(1, rdd.getNumPartitions()))
            : UNKNOWN;
    List<Slice> all =
        Arrays.stream(rdd.partitions()).map(part -> new Slice(part, each, 0)).toList();
    return Weighted.spread(Weighted.once(all), slice -> 1, most);
  }
}
