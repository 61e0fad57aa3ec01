package dev.tuned.internal.stats.sample;

import com.google.common.collect.AbstractIterator;
import java.util.SplittableRandom;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.jspecify.annotations.Nullable;

/** Runs in a task: hands on randomly spaced rows of one slice, and counts what it passes over. */
final class SliceReader extends AbstractIterator<InternalRow> {
  /** With no count in the metadata, so much of a slice is read to judge the rest by. */
  private static final long COUNTED_BYTES = 1 << 20;

  private static final long COUNTED_ROWS = 1 << 20;

  private final Slice slice;
  private final scala.collection.Iterator<?> items;
  private final long readLimit;
  private final double keepRate;
  private final SplittableRandom random;
  private Object current = new Object();
  private long currentStart;
  private long read;
  private long position = -1;
  private long kept;

  SliceReader(RDD<InternalRow> source, Slice slice, long readLimit, long keepLimit) {
    this.slice = slice;
    this.readLimit = readLimit;
    TaskContext task = TaskContext.get();
    items = source.iterator(slice.partition(), task);
    keepRate = slice.rows() <= 0 ? 1 : (double) keepLimit / Math.min(readLimit, slice.rows());
    random = new SplittableRandom(task.partitionId());
  }

  @Override
  protected @Nullable InternalRow computeNext() {
    // Random gaps, because a fixed stride would beat against periodic data.
    position +=
        keepRate >= 1 ? 1 : 1 + (long) (Math.log(1 - random.nextDouble()) / Math.log1p(-keepRate));
    if (position >= readLimit) {
      return endOfData();
    }
    while (position >= read) {
      if (!advance()) {
        return endOfData();
      }
    }
    kept++;
    return current instanceof ColumnarBatch batch
        ? batch.getRow((int) (position - currentStart))
        : (InternalRow) current;
  }

  private boolean advance() {
    if (!items.hasNext()) {
      return false;
    }
    current = items.next();
    currentStart = read;
    read += current instanceof ColumnarBatch batch ? batch.numRows() : 1;
    return true;
  }

  /** Returns how many rows have been handed on. */
  long kept() {
    return kept;
  }

  /** Ends the reading, and returns the rows of the whole slice, or NaN if there is no telling. */
  double finish() {
    if (slice.rows() != Slice.UNKNOWN && slice.bytes() > 0) {
      return (double) slice.rows();
    }
    var input = TaskContext.get().taskMetrics().inputMetrics();
    boolean more = items.hasNext();
    while (more
        && slice.rows() == Slice.UNKNOWN
        && read < COUNTED_ROWS
        && input.bytesRead() < COUNTED_BYTES) {
      more = advance();
    }
    if (!more) {
      return (double) read;
    }
    if (slice.rows() != Slice.UNKNOWN) {
      return (double) Math.max(read, slice.rows());
    }
    return slice.bytes() == 0 || input.bytesRead() == 0
        ? Double.NaN
        : read * Math.max(1, (double) slice.bytes() / input.bytesRead());
  }
}
