package dev.tuned.catalog;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** A kind of table, and the way in which Spark reads it. */
enum Kind {
  HIVE_TEXT("text_", "STORED AS TEXTFILE", false),
  HIVE_PARQUET("parquet_", "STORED AS PARQUET", false),
  HIVE_ORC("orc_", "STORED AS ORC", false),
  /** The tables of {@link #HIVE_PARQUET}, through Spark's own reader. */
  CONVERTED("parquet_", "STORED AS PARQUET", true),
  ICEBERG(
      "ice.db.",
      "USING iceberg TBLPROPERTIES ('format-version' = '2', 'write.delete.mode' = 'merge-on-read')",
      true);

  private static final Set<String> CREATED = new HashSet<>();

  private final String prefix;
  private final String format;
  private final boolean converted;

  Kind(String prefix, String format, boolean converted) {
    this.prefix = prefix;
    this.format = format;
    this.converted = converted;
  }

  /** Returns the settings with those that choose the reader. */
  Map<String, String> with(Map<String, String> settings) {
    Map<String, String> all = new HashMap<>(settings);
    all.put("spark.sql.hive.convertMetastoreParquet", Boolean.toString(converted));
    all.put("spark.sql.hive.convertMetastoreOrc", Boolean.toString(converted));
    return all;
  }

  /** Returns the full name of a table, which the first call creates from the query. */
  String table(String name, String query) {
    return table(name, "", query);
  }

  /** As above, with a column to partition by, which comes last in the query. */
  String table(String name, String partitionColumn, String query) {
    String table = prefix + name.toLowerCase(Locale.ROOT);
    if (CREATED.add(table)) {
      String partitions =
          partitionColumn.isEmpty() ? "" : "PARTITIONED BY (" + partitionColumn + ")";
      Catalogs.run("CREATE TABLE %s %s %s AS %s".formatted(table, format, partitions, query));
    }
    return table;
  }
}
