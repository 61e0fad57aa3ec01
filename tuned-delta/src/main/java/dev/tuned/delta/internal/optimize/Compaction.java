package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.internal.log.FileGroup;
import dev.tuned.delta.internal.log.Partition;
import dev.tuned.size.DataSize;
import java.util.List;

/** Decides which files are small, and where merging them pays. */
final class Compaction {
  /** Spark counts opening a file as reading 4 MB, so this is repaid within a few reads. */
  private static final long BYTES_WORTH_A_FILE = 16 << 20;

  private Compaction() {}

  /**
   * Returns the size under which a file is small: half the target. It is lowered to spare the files
   * of a Z-order, because merging those would undo it.
   */
  static long smallFileBytes(List<Partition> partitions, DataSize target) {
    return partitions.stream()
        .flatMap(partition -> partition.groups().stream())
        .filter(group -> group.isOrdered() && group.all().files() > 1)
        .mapToLong(FileGroup::smallestFileBytes)
        .reduce(Math.max(1, target.bytes() / 2), Math::min);
  }

  static boolean pays(Partition partition, DataSize target) {
    FileCount small = partition.small();
    boolean fillsAFile = small.bytes() >= target.bytes();
    long filesSaved = small.files() - 1;
    boolean cheap = filesSaved >= 2 && small.bytes() <= filesSaved * BYTES_WORTH_A_FILE;
    boolean dropsRows = partition.sum(FileGroup::smallAndStale) > 0;
    // Delta never rewrites a file on its own.
    return filesSaved > 0 && (fillsAFile || cheap || dropsRows);
  }
}
