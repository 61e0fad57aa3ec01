package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tuned.Tuned;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.stats.estimate.Estimates;
import dev.tuned.size.SizeEstimate;
import dev.tuned.size.SizeEstimate.Source;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Sizes and distinct counts, from the tables' own statistics or else from their files. */
class StatisticsTest {
  private static final String ROWS =
      "SELECT id, rpad(id, 40, 'x') AS note, int(id % 4) AS day FROM range(0, 40000, 1, 1)";

  /** A word for nulls, one for each of the three columns, and the text. */
  private static final long ROW_BYTES = 4 * 8 + 40;

  private static SizeEstimate size(Kind kind, String from) {
    return Tuned.estimateSize(Catalogs.tuned(kind.with(Map.of())).sql("SELECT * FROM " + from));
  }

  private static void assertSize(SizeEstimate size, long rows, Source source) {
    assertThat(size.source()).isEqualTo(source);
    assertThat(size.rows().orElseThrow()).isCloseTo(rows, withinPercentage(25));
    assertThat(size.size().orElseThrow().bytes()).isCloseTo(rows * ROW_BYTES, withinPercentage(25));
  }

  @ParameterizedTest
  @CsvSource({
    "HIVE_TEXT, SAMPLE",
    "HIVE_PARQUET, FOOTERS",
    "HIVE_ORC, FOOTERS",
    "CONVERTED, FOOTERS",
    "ICEBERG, STATISTICS"
  })
  void aTableThatWasNeverAnalyzed(Kind kind, Source source) {
    String table = kind.table("notes", "day", ROWS);
    assertSize(size(kind, table), 40_000, source);
    assertSize(size(kind, table + " WHERE day = 1"), 10_000, source);
    assertSize(size(kind, table + " WHERE day = 1 AND id % 5 = 0"), 2_000, Source.SAMPLE);
    assertSize(size(kind, table + " WHERE id < 8000"), 8_000, Source.SAMPLE);
    assertThat(size(kind, table + " WHERE day = 7").rows()).hasValue(0);
  }

  /** The rules ask before Spark has pushed anything into the scan. */
  @ParameterizedTest
  @EnumSource(names = {"HIVE_TEXT", "ICEBERG"})
  void theRulesSeeThePrunedAndFilteredRows(Kind kind) {
    SparkSession spark = Catalogs.tuned(Map.of());
    String table = kind.table("notes", "day", ROWS);
    Map.of("day = 1", 10_000, "day % 2 = 0", 20_000, "day > 1 AND id < 8000", 4_000)
        .forEach(
            (filter, rows) -> {
              LogicalPlan plan =
                  beforePushDown(spark, "SELECT id FROM " + table + " WHERE " + filter);
              assertThat(new Estimates(spark, plan).rows(plan).value())
                  .as(filter)
                  .isCloseTo(rows, withinPercentage(15));
            });
  }

  private static LogicalPlan beforePushDown(SparkSession spark, String sql) {
    return Plans.rewrite(
        spark.sql(sql).queryExecution().analyzed(),
        node -> node.nodeName().equals("SubqueryAlias") ? Plans.children(node).get(0) : node);
  }

  @Test
  void theMetastoreCountsTheRowsOfText() {
    String table = Kind.HIVE_TEXT.table("counted", "day", ROWS);
    Catalogs.run("ANALYZE TABLE " + table + " PARTITION (day) COMPUTE STATISTICS");
    assertSize(size(Kind.HIVE_TEXT, table + " WHERE day < 2"), 20_000, Source.STATISTICS);
    Catalogs.run("ANALYZE TABLE " + table + " COMPUTE STATISTICS");
    assertSize(size(Kind.HIVE_TEXT, table), 40_000, Source.STATISTICS);
  }

  @Test
  void anUnknownSerDeIsNotSampledButItsStatisticsCount() {
    Catalogs.run(
        "CREATE TABLE sequences STORED AS SEQUENCEFILE AS SELECT id % 50 AS k FROM range(3000)");
    assertThat(size(Kind.HIVE_TEXT, "sequences")).isEqualTo(SizeEstimate.UNKNOWN);

    Catalogs.run("ANALYZE TABLE sequences COMPUTE STATISTICS FOR ALL COLUMNS");
    assertThat(size(Kind.HIVE_TEXT, "sequences").rows()).hasValue(3000);
    assertThat(groups(Map.of(), "sequences")).isCloseTo(50, withinPercentage(10));
  }

  @Test
  void aRecordedDistinctCountOutranksTheSample() {
    String rows = "SELECT if(id < 150000, id % 100, id) AS k FROM range(0, 300000, 1, 1)";
    String table = Kind.HIVE_PARQUET.table("keyed", rows);
    Catalogs.run("ANALYZE TABLE " + table + " COMPUTE STATISTICS FOR ALL COLUMNS");
    long recorded =
        Long.parseLong(
            Catalogs.PLAIN
                .sql("DESCRIBE EXTENDED " + table + " k")
                .where("info_name = 'distinct_count'")
                .first()
                .getString(1));
    assertThat(groups(Kind.HIVE_PARQUET.with(Map.of()), table)).isEqualTo((double) recorded);
  }

  @Test
  void icebergReportsDistinctCountsUnderSparksCostBasedOptimizer() {
    String table = Kind.ICEBERG.table("keyed", "SELECT id % 30011 AS k FROM range(0, 90000, 1, 1)");
    Catalogs.run("CALL ice.system.compute_table_stats('" + table + "')");
    Map<String, String> cbo = Map.of("spark.sql.cbo.enabled", "true");
    LogicalPlan scan = Catalogs.plain(cbo).table(table).queryExecution().optimizedPlan();
    double reported =
        scan.stats()
            .attributeStats()
            .get(Plans.output(scan).get(0))
            .get()
            .distinctCount()
            .get()
            .doubleValue();
    assertThat(groups(cbo, table)).isEqualTo(reported);
  }

  private static double groups(Map<String, String> settings, String table) {
    SparkSession spark = Catalogs.tuned(settings);
    LogicalPlan plan = beforePushDown(spark, "SELECT k FROM " + table + " GROUP BY k");
    return new Estimates(spark, plan).rows(plan).value();
  }

  @Test
  void anIcebergTableIsMeasuredAgainAfterACommitAndAtAnOlderSnapshot() {
    SparkSession spark = Catalogs.tuned(Map.of());
    String table = Kind.ICEBERG.table("growing", "SELECT id % 10 AS k FROM range(0, 1000, 1, 1)");
    assertThat(groups(Map.of(), table)).isEqualTo(10);
    Catalogs.run(
        "ALTER TABLE " + table + " CREATE TAG early",
        "INSERT INTO " + table + " SELECT 10 + id % 5 FROM range(0, 1000, 1, 1)");

    assertThat(groups(Map.of(), table)).isEqualTo(15);
    assertThat(groups(Map.of(), table + " VERSION AS OF 'early'")).isEqualTo(10);
    assertThat(
            Tuned.estimateSize(spark.sql("SELECT * FROM " + table + " VERSION AS OF 'early'"))
                .rows())
        .hasValue(1000);
  }

  @Test
  void twoSnapshotsOfTheSameSizeHaveASampleEach() {
    String table = Kind.ICEBERG.table("replaced", "SELECT id % 10 AS k FROM range(0, 100, 1, 1)");
    Catalogs.run(
        "ALTER TABLE " + table + " CREATE TAG early",
        "INSERT OVERWRITE " + table + " SELECT id % 5 FROM range(0, 100, 1, 1)");

    assertThat(groups(Map.of(), table)).isEqualTo(5);
    assertThat(groups(Map.of(), table + " VERSION AS OF 'early'")).isEqualTo(10);
  }
}
