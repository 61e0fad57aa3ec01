package dev.tuned.internal.events;

import java.util.List;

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

  /** The format of a Delta table's log, which Delta reads for itself. */
  public static final String DELTA_LOG = "delta log";

  /** Returns whether every read must parse whole rows, whichever columns it needs. */
  public boolean isRowFormat() {
    return isRowFormat(format);
  }

  static boolean isRowFormat(String format) {
    return List.of("csv", "json", "xml", "text", "avro").contains(format);
  }
}
