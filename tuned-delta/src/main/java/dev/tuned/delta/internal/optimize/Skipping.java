package dev.tuned.delta.internal.optimize;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.internal.log.ColumnPath;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.LookUps;
import dev.tuned.delta.internal.log.Partition;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Judges partitions of which the log records no Z-order by what a look-up would open. So one that
 * was written in order, or whose Z-order has expired from the log, is not written again.
 */
final class Skipping {
  /** A layout counts as good though a look-up opens so many times what it would in a new one. */
  private static final double MAX_EXCESS = 1.5;

  private static final double MAX_EXCESS_FILES = 2.5;

  /** Whoever wrote the files knew their size only roughly. */
  private static final double SIZE_LEEWAY = 1.2;

  private final int columns;
  private final Supplier<Map<List<@Nullable String>, List<Long>>> survey;
  private @Nullable Map<List<@Nullable String>, List<Long>> opened;

  Skipping(DeltaInternals table, List<ColumnPath> columns) {
    this.columns = columns.size();
    survey = () -> LookUps.mostBytesOpened(table, columns);
  }

  /** Returns whether the partition skips about as well as it would in that layout. */
  boolean isAsGoodAs(Partition partition, Layout layout) {
    FileCount files = partition.all();
    double wanted = Math.max(1, (double) files.bytes() / layout.fileSize(files.size()).bytes());
    if (files.files() == 1
        || files.files() > MAX_EXCESS_FILES * wanted
        || partition.groups().stream()
            .anyMatch(it -> it.isOrdered() || it.withDeletes().files() > 0)) {
      return false;
    }
    double cells = Math.max(1, Math.floor(wanted / SIZE_LEEWAY));
    double share = MAX_EXCESS / Math.pow(cells, 1.0 / columns);

    if (opened == null) {
      opened = survey.get();
    }
    LongSummaryStatistics bytes =
        opened.getOrDefault(partition.values(), List.of(files.bytes())).stream()
            .mapToLong(Long::longValue)
            .summaryStatistics();
    return bytes.getMax() <= share * files.bytes() && bytes.getMin() < files.bytes();
  }
}
