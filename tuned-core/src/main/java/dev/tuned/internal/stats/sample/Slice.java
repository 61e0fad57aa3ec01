package dev.tuned.internal.stats.sample;

import java.io.Serializable;
import org.apache.spark.Partition;

/**
 * A part of a source that can be read alone: a row group, a stretch of text, or a partition.
 *
 * @param rows its rows if they are known, or else {@link #UNKNOWN}
 * @param bytes its stored size, or zero if it is not in a file
 */
record Slice(Partition partition, long rows, long bytes) implements Serializable {
  static final long UNKNOWN = -1;
}
