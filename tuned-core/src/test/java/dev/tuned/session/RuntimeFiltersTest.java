package dev.tuned.session;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.window;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.internal.join.BloomFilters;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The template brings Spark's Bloom filters to far more joins, so they must lose no row. */
class RuntimeFiltersTest {
  @TempDir Path folder;

  private static Dataset<Row> join(boolean filtered, String key, String condition) {
    SparkSession spark =
        TestSpark.withTemplate(
            Map.of(
                "spark.sql.ansi.enabled",
                "false",
                "spark.sql.autoBroadcastJoinThreshold",
                "-1",
                BloomFilters.APPLICATION_SIDE_THRESHOLD,
                filtered ? "1" : "10g"));
    Dataset<Row> facts = spark.range(0, 2_000, 1, 2).selectExpr("id", key + " AS k");
    Dataset<Row> few = spark.range(0, 40, 1, 2).filter(condition).selectExpr(key + " AS k");
    return facts.join(few, facts.col("k").equalTo(few.col("k"))).select("id");
  }

  private static void assertLosesNoRow(String key, String condition) {
    Dataset<Row> filtered = join(true, key, condition);
    assertSameRows(filtered, join(false, key, condition));
    assertThat(filtered.queryExecution().optimizedPlan().toString()).contains("might_contain");
  }

  @Test
  void theLargeSideIsThinnedBeforeItsShuffle() {
    Dataset<Row> joined = join(true, "id % 100", "id < 5");

    assertLosesNoRow("id % 100", "id < 5");
    assertThat(Work.of(joined.sparkSession(), joined::collectAsList).shuffledRows())
        .isBetween(100L, 200L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "double(elt(int(id % 10) + 1, '0.0', 'NaN', '1', '2', '3', '-0.0', 'NaN', null, '4', '5'))",
        "named_struct('a', id % 9, 'b', nullif(id % 2, 0))",
        "cast(id % 100 AS decimal(30, 5))"
      })
  void keysThatAreEqualInOtherBitsStillMatch(String key) {
    assertLosesNoRow(key, "id < 5");
  }

  /** Spark 4.1 injects no filter for this key, so only the rows are compared. */
  @Test
  void soDoArrays() {
    String key = "array(float(if(id < 5, '0.0', '-0.0')))";

    assertSameRows(join(true, key, "id < 5"), join(false, key, "id < 5"));
  }

  @Test
  void soDoKeysThatAreEqualByCollation() {
    assumeFalse(TestSpark.session().version().startsWith("3."));

    assertLosesNoRow("collate(if(id < 5, 'a', 'A') || id % 9, 'UTF8_LCASE')", "id < 5");
  }

  @Test
  void aRandomFilterGivesItsKeysToBothReads() {
    assertLosesNoRow("id % 100", "rand(7) < 0.3");
  }

  /** Two joins, of which the first keeps only the events whose text is a number. */
  private Dataset<Row> guarded(SparkSession spark, String key) {
    return spark.sql(
        """
        SELECT id FROM parquet.`%1$s/events`
        JOIN (SELECT id AS kind FROM parquet.`%1$s/ids` WHERE id = 1) USING (kind)
        JOIN (SELECT id AS wanted FROM parquet.`%1$s/ids` WHERE id < 30) ON %2$s = wanted
        """
            .formatted(folder, key));
  }

  @ParameterizedTest
  @CsvSource({
    "cast(ref AS bigint), false",
    "id div kind, false",
    "id + (1 - kind) * 9223372036854775807, false",
    "id % 50, true",
    "bigint(length(ref)), true"
  })
  void aKeyThatCanFailStaysBehindTheJoinThatGuardsIt(String key, boolean filtered) {
    SparkSession spark = eager();
    spark.range(100).write().parquet(folder + "/ids");
    spark
        .range(3000)
        .selectExpr("id", "id % 2 AS kind", "if(id % 2 = 1, string(id % 50), 'n/a') AS ref")
        .write()
        .parquet(folder + "/events");
    Dataset<Row> joined = guarded(spark, key);

    assertSameRows(joined, guarded(spark, key));
    assertThat(filteredKeys(joined).stream().anyMatch(it -> !it.startsWith("kind")))
        .isEqualTo(filtered);
  }

  @Test
  void noFilterIsBuiltFromASourceWhoseRowsDependOnTheColumnsRead() throws IOException {
    SparkSession spark = eager();
    Files.writeString(folder.resolve("rows.csv"), "1,1\n2,oops\n3,oops\n");
    Dataset<Row> bad =
        spark
            .read()
            .schema("k long, n int, _corrupt_record string")
            .csv(folder + "/rows.csv")
            .filter("_corrupt_record IS NOT NULL");
    Dataset<Row> joined = spark.range(1000).toDF("k").join(bad, "k");

    assertThat(joined.collectAsList()).hasSize(2);
    assertThat(filteredKeys(joined)).isEmpty();
  }

  @Test
  void eventsWithoutAMatchStillAdvanceTheWatermark() throws Exception {
    SparkSession spark = eager();
    spark.conf().set("spark.sql.shuffle.partitions", 1);
    spark
        .range(0, 100, 1, 1)
        .selectExpr("id", "timestamp_seconds(id) AS at")
        .write()
        .parquet(folder + "/events");
    spark.range(0, 100, 1, 1).selectExpr("id", "id div 5 AS kind").write().parquet(folder + "/ids");
    Dataset<Row> wanted = spark.read().parquet(folder + "/ids").filter("kind = 0");
    StreamingQuery query =
        spark
            .readStream()
            .schema("id long, at timestamp")
            .parquet(folder + "/events")
            .withWatermark("at", "0 seconds")
            .join(wanted, "id")
            .groupBy(window(col("at"), "10 seconds"))
            .count()
            .select("count")
            .writeStream()
            .format("memory")
            .queryName("closed_windows")
            .start();
    try {
      query.processAllAvailable();
    } finally {
      query.stop();
    }

    assertSameRows(spark.table("closed_windows"), spark.sql("SELECT 5L AS count"));
  }

  private static SparkSession eager() {
    return TestSpark.withTemplate(
        Map.of(
            "spark.sql.ansi.enabled",
            "true",
            "spark.sql.autoBroadcastJoinThreshold",
            "-1",
            BloomFilters.APPLICATION_SIDE_THRESHOLD,
            "1"));
  }

  private static List<String> filteredKeys(Dataset<Row> joined) {
    return Pattern.compile("might_contain\\(.*?xxhash64\\((.{6})")
        .matcher(joined.queryExecution().sparkPlan().toString())
        .results()
        .map(match -> match.group(1))
        .toList();
  }
}
