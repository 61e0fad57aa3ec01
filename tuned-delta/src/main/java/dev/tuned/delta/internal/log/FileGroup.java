package dev.tuned.delta.internal.log;

import dev.tuned.delta.FileCount;
import java.util.List;

/**
 * The live files of one partition that one Z-order or one clustering wrote, or all its other files.
 *
 * @param orderedBy the columns that the files are in order of; empty for the other files
 * @param withDeletes the files that have a deletion vector
 * @param small the files under the size that the survey was given
 * @param smallAndStale how many of the small files have many deleted rows
 * @param rows the rows stored, deleted ones included, in those files that have statistics
 */
public record FileGroup(
    List<String> orderedBy,
    FileCount all,
    FileCount withDeletes,
    FileCount small,
    long smallAndStale,
    long smallestFileBytes,
    long rows,
    long deletedRows) {

  /** The share of deleted rows from which a file is worth rewriting. It is Delta's own default. */
  public static final double STALE_SHARE = 0.05;

  public boolean isOrdered() {
    return !orderedBy.isEmpty();
  }
}
