package dev.tuned.internal.events;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a scan reads.
 *
 * @param identity equal for scans of the same table or paths
 * @param name the table, or the last folder of the path: never a host, a credential or a value
 * @param format such as {@code parquet}, {@code delta}, {@code csv} or {@code jdbc}
 * @param pieces the files that are read, or the queries of a JDBC read; -1 if unknown
 * @param bytes the size of those files; -1 if unknown
 * @param splittable false if one task must read the whole of the largest file
 * @param unusedPartitionColumns the table's partition columns, if no filter names any of them
 * @param filterColumns the other columns that the query filters by
 */
public record ScanSource(
    int identity,
    String name,
    String format,
    long pieces,
    long bytes,
    boolean splittable,
    boolean mergesSchemas,
    List<String> unusedPartitionColumns,
    List<String> filterColumns) {

  /** The format of a database read. */
  public static final String JDBC = "jdbc";

  /** The format of a Delta table. */
  public static final String DELTA = "delta";

  /** The format of the files that one of Delta's commands has picked from its table. */
  public static final String DELTA_TARGET = "delta target";

  /** The format of an Iceberg table. */
  public static final String ICEBERG = "iceberg";

  /** The format of a Delta table's log, which Delta reads for itself. */
  public static final String DELTA_LOG = "delta log";

  /** Describes a database read that has this many queries. */
  public static ScanSource ofDatabase(long queries) {
    return withoutListing("a JDBC table", JDBC, queries, -1);
  }

  /** Describes a scan that has no list of files, by Spark's name for it and its metrics. */
  public static @Nullable ScanSource named(String nodeName, PlanNode scan) {
    if (nodeName.contains("Delta Table State")) {
      return withoutListing("Delta's log", DELTA_LOG, -1, -1);
    }
    Optional<Long> icebergs = scan.metric("number of result data files");
    long files = icebergs.or(() -> scan.metric("number of files read")).orElse(-1L);
    long bytes =
        scan.metric("total data file size (bytes)")
            .or(() -> scan.metric("size of files read"))
            .orElse(-1L);
    return SourceNames.scannedBy(nodeName)
        .map(table -> withoutListing(table, icebergs.isPresent() ? ICEBERG : "table", files, bytes))
        .orElse(null);
  }

  private static ScanSource withoutListing(String name, String format, long pieces, long bytes) {
    return new ScanSource(0, name, format, pieces, bytes, true, false, List.of(), List.of());
  }

  /** Returns the format that the class of a file index stands for, if it is one of Delta's. */
  public static Optional<String> formatOfIndex(String className) {
    if (className.equals("DeltaLogFileIndex")) {
      return Optional.of(DELTA_LOG);
    }
    if (className.equals("TahoeBatchFileIndex")) {
      return Optional.of(DELTA_TARGET);
    }
    return Optional.of(DELTA).filter(delta -> className.matches("Tahoe.*|.*Delta.*"));
  }

  /** Returns whether it reads the rows of a Delta table. */
  public boolean isDelta() {
    return format.equals(DELTA) || format.equals(DELTA_TARGET);
  }

  /** Returns whether every read must parse whole rows, whichever columns it needs. */
  public boolean isRowFormat() {
    return isRowFormat(format);
  }

  static boolean isRowFormat(String format) {
    return List.of("csv", "json", "xml", "text", "avro").contains(format);
  }
}
