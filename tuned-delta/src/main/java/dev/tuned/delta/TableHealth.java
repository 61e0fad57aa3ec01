package dev.tuned.delta;

import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The state of one version of a table's files, and what to run.
 *
 * @param version the version that was measured
 * @param smallFileSize the size under which a file counts as small
 * @param orderedBy the clustering columns, or else those of the last Z-order in the log, or none
 * @param partitions every partition; an unpartitioned table has one, with no values
 * @param advice what to run, and why; empty for a healthy table
 */
public record TableHealth(
    long version,
    DataSize smallFileSize,
    List<String> orderedBy,
    List<PartitionHealth> partitions,
    List<Advice> advice) {

  /**
   * The state of one partition.
   *
   * @param values the value of each partition column, as the log spells it
   * @param files all its files
   * @param smallFiles those that count as small
   * @param changedFiles those that are not in the order of {@link TableHealth#orderedBy()} or have
   *     lost rows since; all of them if the table has no order
   * @param rows the rows stored, deleted ones included, in those files that have statistics
   * @param deletedRows how many of them deletion vectors hide
   */
  public record PartitionHealth(
      Map<String, @Nullable String> values,
      FileCount files,
      FileCount smallFiles,
      FileCount changedFiles,
      long rows,
      long deletedRows) {

    /** Returns the share of the stored rows that are deleted, from 0 to 1. */
    public double deletedShare() {
      return share(deletedRows, rows);
    }
  }

  /**
   * Something worth running, which {@link TunedTable#run} runs.
   *
   * @param remedy the kind of rewrite
   * @param columns the columns to Z-order by; empty for the other remedies
   * @param partitions the values of the partitions that need it
   * @param files the files that it would rewrite
   * @param gain a rough guess at how much less a query of those partitions would then read
   * @param reason the measurements behind it
   */
  public record Advice(
      Remedy remedy,
      List<String> columns,
      List<Map<String, @Nullable String>> partitions,
      FileCount files,
      DataSize gain,
      String reason) {

    /** Copies the lists. */
    public Advice {
      columns = List.copyOf(columns);
      partitions = List.copyOf(partitions);
    }

    /** Returns the nearest call on the table, or SQL statement. */
    public String command() {
      if (remedy == Remedy.PURGE) {
        return "REORG TABLE ... APPLY (PURGE)";
      }
      return "optimize()"
          + (columns.isEmpty() ? "" : ".zOrderBy(\"" + String.join("\", \"", columns) + "\")")
          + (remedy == Remedy.OPTIMIZE_FULL ? ".full()" : "");
    }

    /** Returns the command and the reason, without partition values. */
    @Override
    public String toString() {
      return "Run " + command() + ": " + reason + ".";
    }
  }

  /** The kinds of advice. */
  public enum Remedy {
    /** Compacts, Z-orders or clusters what has changed. */
    OPTIMIZE,
    /** Puts in order again what has not changed, but is badly laid out. */
    OPTIMIZE_FULL,
    /** Rewrites files without their deleted rows. */
    PURGE
  }

  /** Copies the lists. */
  public TableHealth {
    orderedBy = List.copyOf(orderedBy);
    partitions = List.copyOf(partitions);
    advice = List.copyOf(advice);
  }

  /** Returns all the table's files. */
  public FileCount files() {
    return total(PartitionHealth::files);
  }

  /** Returns the small files of all partitions. */
  public FileCount smallFiles() {
    return total(PartitionHealth::smallFiles);
  }

  /** Returns the changed files of all partitions. */
  public FileCount changedFiles() {
    return total(PartitionHealth::changedFiles);
  }

  /** Returns the share of the table's stored rows that are deleted, from 0 to 1. */
  public double deletedShare() {
    return share(
        partitions.stream().mapToLong(PartitionHealth::deletedRows).sum(),
        partitions.stream().mapToLong(PartitionHealth::rows).sum());
  }

  /** Returns the totals and the advice in a few lines, without partition values. */
  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    text.append("Version %s: %s in %s partitions".formatted(version, files(), partitions.size()));
    text.append("\nUnder %s: %s".formatted(smallFileSize, smallFiles()));
    text.append(String.format(Locale.ROOT, "\nDeleted rows: %.1f%%", 100 * deletedShare()));
    if (!orderedBy.isEmpty()) {
      text.append("\nChanged since ordered by %s: %s".formatted(orderedBy, changedFiles()));
    }
    advice.forEach(each -> text.append('\n').append(each));
    return advice.isEmpty() ? text + "\nNothing to run." : text.toString();
  }

  private FileCount total(Function<PartitionHealth, FileCount> files) {
    return partitions.stream().map(files).reduce(FileCount.NONE, FileCount::plus);
  }

  private static double share(long part, long whole) {
    return whole == 0 ? 0 : (double) part / whole;
  }
}
