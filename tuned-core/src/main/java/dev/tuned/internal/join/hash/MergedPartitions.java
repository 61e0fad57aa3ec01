package dev.tuned.internal.join.hash;

import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Every run of neighbouring shuffle partitions that AQE could give to one task. It merges them up
 * to its advisory size, and then adds to a run what is too small to stand alone on either side of
 * it.
 */
final class MergedPartitions {
  private final long[] bytesBefore;
  private final long target;
  private final long tooSmall;

  /** Takes the compressed bytes of each partition, by which AQE goes. */
  MergedPartitions(long[] bytes, SQLConf conf) {
    this(
        bytes,
        (Long) conf.getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES()),
        (Long) conf.getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_SIZE()));
  }

  MergedPartitions(long[] bytes, long target, long tooSmall) {
    bytesBefore = sumsBefore(bytes);
    this.target = Math.max(target, tooSmall);
    this.tooSmall = tooSmall;
  }

  private static long[] sumsBefore(long[] amounts) {
    long[] sums = new long[amounts.length + 1];
    System.arraycopy(amounts, 0, sums, 1, amounts.length);
    Arrays.parallelPrefix(sums, Long::sum);
    return sums;
  }

  /** Returns the most that one task could get of an amount that is given for each partition. */
  long largestSumOf(long[] amounts) {
    long[] before = sumsBefore(amounts);
    return IntStream.range(0, amounts.length)
        .mapToLong(first -> before[endOfRunFrom(first)] - before[first])
        .max()
        .orElse(0);
  }

  double largestShareOf(long[] amounts) {
    return largestSumOf(amounts) / Math.max(1.0, (double) Arrays.stream(amounts).sum());
  }

  private int endOfRunFrom(int first) {
    int start = reach(first, tooSmall);
    int end = Math.max(reach(start, target), Math.min(start + 1, bytesBefore.length - 1));
    return reach(end, tooSmall);
  }

  /** Returns where the longest run from this partition ends that has at most so many bytes. */
  private int reach(int from, long bytes) {
    int low = from;
    int high = bytesBefore.length - 1;
    while (low < high) {
      int middle = (low + high + 1) >>> 1;
      if (bytesBefore[middle] - bytesBefore[from] <= bytes) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }
}
