package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.internal.log.Partition;
import dev.tuned.size.DataSize;
import java.util.List;

/** Chooses file sizes: small enough that queries can skip most of them, and no smaller. */
final class FileSizes {
  static final DataSize DELTAS_DEFAULT = DataSize.ofGigabytes(1);

  /** With this many files on the curve, a query on either of two columns reads about a third. */
  private static final int FILES_ON_A_CURVE = 32;

  private static final DataSize SMALLEST_ON_A_CURVE = DataSize.ofMegabytes(16);
  private static final DataSize USUAL_LARGEST = DataSize.ofMegabytes(256);
  private static final int FILES_BEFORE_GROWING = 10_000;
  private static final DataSize CURVE_FROM = SMALLEST_ON_A_CURVE.times(FILES_ON_A_CURVE);
  private static final DataSize FINE_GRID_FROM = DataSize.ofMegabytes(100);

  private final DataSize table;
  private final DataSize typicalLargePartition;

  FileSizes(List<Partition> partitions) {
    List<Partition> large =
        partitions.stream().filter(each -> !CURVE_FROM.exceeds(each.all().size())).toList();
    this.table = Partition.total(partitions).size();
    this.typicalLargePartition = lowerQuartileByBytes(large);
  }

  /** Returns the size for compaction and for clustering. */
  DataSize forTable() {
    return shareOf(table);
  }

  Layout forZOrder(DataSize partition, int columns) {
    if (FINE_GRID_FROM.exceeds(partition)) {
      return grid(9, columns, DataSize.ofMegabytes(1));
    }
    return CURVE_FROM.exceeds(partition)
        ? grid(25, columns, DataSize.ofMegabytes(2))
        : new Layout.Curve(shareOf(typicalLargePartition));
  }

  private static Layout grid(int cells, int columns, DataSize smallest) {
    long ranges = Math.round(Math.pow(cells, 1.0 / columns));
    return new Layout.Grid((int) Math.max(2, ranges), columns, smallest);
  }

  private DataSize shareOf(DataSize whole) {
    DataSize largest =
        between(USUAL_LARGEST, table.times(1.0 / FILES_BEFORE_GROWING), DELTAS_DEFAULT);
    return between(SMALLEST_ON_A_CURVE, whole.times(1.0 / FILES_ON_A_CURVE), largest);
  }

  /** Returns the size that three quarters of the bytes lie in partitions at least as large as. */
  private static DataSize lowerQuartileByBytes(List<Partition> partitions) {
    long remaining = Partition.total(partitions).bytes() / 4;
    for (DataSize size : partitions.stream().map(each -> each.all().size()).sorted().toList()) {
      remaining -= size.bytes();
      if (remaining < 0) {
        return size;
      }
    }
    return DataSize.ZERO;
  }

  private static DataSize between(DataSize least, DataSize size, DataSize most) {
    return DataSize.ofBytes(Math.max(least.bytes(), Math.min(size.bytes(), most.bytes())));
  }
}
