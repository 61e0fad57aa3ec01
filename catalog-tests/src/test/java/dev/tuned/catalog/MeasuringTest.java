package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.size.SizeEstimate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.events.Listeners;
import org.apache.iceberg.events.ScanEvent;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.spark.metrics.source.HiveCatalogMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** How much planning asks of a catalog and its files, and tables that are hard to measure. */
class MeasuringTest {
  private static final List<String> FILTERS_OF_HUGE = new CopyOnWriteArrayList<>();

  static {
    Listeners.register(
        event -> {
          if (event.tableName().endsWith(".huge")) {
            FILTERS_OF_HUGE.add(event.filter().toString());
          }
        },
        ScanEvent.class);
  }

  private static long partitionsFetched(SparkSession spark, String sql) {
    HiveCatalogMetrics.reset();
    assertThat(spark.sql(sql).first().getLong(0)).isEqualTo(20);
    return HiveCatalogMetrics.METRIC_PARTITIONS_FETCHED().getCount();
  }

  @Test
  void theRulesShareWhatTheMetastoreHasListed() {
    String table = Kind.HIVE_TEXT.table("days", "day", "SELECT id, id % 4 AS day FROM range(40)");
    String sql =
        "SELECT count(*) FROM %1$s a JOIN %1$s b USING (id) WHERE a.day < 2 AND b.day < 3"
            .formatted(table);
    assertThat(partitionsFetched(Catalogs.tuned(Map.of()), sql))
        .isLessThanOrEqualTo(6 * partitionsFetched(Catalogs.PLAIN, sql));
  }

  /** Spark lists the one partition that the subquery names. */
  @Test
  void theFilesOfVeryManyPartitionsAreNotListed() {
    String table = Kind.HIVE_TEXT.table("hours", "hour", "SELECT id, 0 AS hour FROM range(20)");
    Catalogs.run(
        IntStream.rangeClosed(1, 500)
            .mapToObj("PARTITION (hour = %d)"::formatted)
            .collect(Collectors.joining(" ", "ALTER TABLE " + table + " ADD ", "")));
    String sql =
        "SELECT count(*) FROM %s JOIN range(99) USING (id) WHERE hour = (SELECT min(id) FROM range(2))"
            .formatted(table);
    HiveCatalogMetrics.reset();

    assertThat(Catalogs.tuned(Map.of()).sql(sql).first().getLong(0)).isEqualTo(20);
    assertThat(HiveCatalogMetrics.METRIC_FILES_DISCOVERED().getCount()).isZero();
  }

  @Test
  void aTableWithSubfoldersIsNotTakenToBeEmpty() throws IOException {
    Path folder = Files.createDirectories(Catalogs.FOLDER.resolve("nested/HIVE_UNION_SUBDIR_1"));
    Files.writeString(folder.resolve("000000_0"), "1\n2\n3\n");
    Catalogs.run(
        "CREATE TABLE nested (id bigint) STORED AS TEXTFILE LOCATION '%s'"
            .formatted(folder.getParent()));
    SparkSession spark =
        Catalogs.tuned(Map.of("mapreduce.input.fileinputformat.input.dir.recursive", "true"));

    assertThat(spark.table("nested").count()).isEqualTo(3);
    assertThat(Tuned.estimateSize(spark.table("nested"))).isEqualTo(SizeEstimate.UNKNOWN);
  }

  @Test
  void anEmptyDelimiterIsHivesDefault() {
    Catalogs.run(
        """
        CREATE TABLE undelimited (a bigint, b bigint) ROW FORMAT SERDE
          'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' WITH SERDEPROPERTIES ('field.delim' = '')
        STORED AS TEXTFILE
        """,
        "INSERT INTO undelimited SELECT id, id FROM range(0, 9, 1, 1)");
    assertThat(
            Tuned.estimateSize(Catalogs.tuned(Map.of()).table("undelimited").where("b < 4")).rows())
        .hasValue(4);
  }

  @Test
  void aSubqueryOfAReusedDatasetIsMeasuredAgain() {
    String table = Kind.HIVE_TEXT.table("reused", "SELECT id FROM range(0, 5, 1, 1)");
    Dataset<Row> query =
        Catalogs.tuned(Map.of())
            .sql("SELECT (SELECT count(*) FROM " + table + " JOIN range(99) USING (id))");
    assertThat(query.toDF("n").first().getLong(0)).isEqualTo(5);
    Catalogs.run("INSERT INTO " + table + " VALUES (7)");
    HiveCatalogMetrics.reset();

    assertThat(query.toDF("n").first().getLong(0)).isEqualTo(6);
    assertThat(HiveCatalogMetrics.METRIC_FILES_DISCOVERED().getCount()).isEqualTo(2);
  }

  /** Only the manifest has the files of the second day, and the filter rules them out. */
  @Test
  void aLargeIcebergTableIsNeverPlannedWithoutTheQuerysFilter() throws Exception {
    String name = Kind.ICEBERG.table("huge", "day", "SELECT id, 0 AS day FROM range(0, 20, 1, 1)");
    Table table = Spark3Util.loadIcebergTable(Catalogs.PLAIN, name);
    AppendFiles append = table.newAppend();
    for (int file = 0; file < 10_000; file++) {
      append.appendFile(
          DataFiles.builder(table.spec())
              .withPath(table.location() + "/data/" + file + ".parquet")
              .withPartitionPath("day=1")
              .withFileSizeInBytes(1 << 20)
              .withRecordCount(100_000)
              .build());
    }
    append.commit();
    String sql =
        "SELECT count(*) FROM %1$s a JOIN %1$s b USING (id)".formatted(name)
            + " WHERE (a.day < 1 OR a.day > 5) AND (b.day = 0 OR b.day = 7)";
    List<String> expected = Outcome.of(Catalogs.PLAIN, sql).rows();

    assertThat(Outcome.of(Catalogs.tuned(Catalogs.NO_BROADCASTS), sql).rows()).isEqualTo(expected);
    assertThat(Outcome.of(Catalogs.forced(Map.of()), sql).rows()).isEqualTo(expected);
    assertThat(FILTERS_OF_HUGE).isNotEmpty().allMatch(filter -> filter.contains("day"));
  }
}
