package dev.tuned.session;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.testing.TestSpark;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DecimalSumsTest {
  /** Group 0 is all nulls, 1 and 2 hold the type's two extremes, and the others are mixed. */
  private static Dataset<Row> query(
      boolean inParts, boolean ansi, int digits, int scale, String sql) {
    SparkSession spark =
        TestSpark.session(
            Map.of(TunedKeys.DECIMAL_SUMS, "" + inParts, "spark.sql.ansi.enabled", "" + ansi));
    String most = "9".repeat(digits);
    spark
        .range(0, 3_000, 1, 3)
        .selectExpr(
            "id % 6 AS k",
            "CASE id % 6 WHEN 0 THEN null WHEN 1 THEN MOST WHEN 2 THEN -MOST".replace("MOST", most)
                + " ELSE if(id % 7 = 0, null, xxhash64(id) % "
                + most
                + ") END AS n")
        .selectExpr(
            "k", "cast(concat(n, 'E-%d') AS decimal(%d, %1$d)) AS d".formatted(scale, digits))
        .createOrReplaceTempView("t");
    return spark.sql(sql);
  }

  private static boolean addsLongs(Dataset<Row> query) {
    return query.queryExecution().optimizedPlan().toString().contains("shiftright(UnscaledValue");
  }

  @ParameterizedTest
  @CsvSource({"9, 0, true", "12, 2, false", "13, 2, true", "18, 0, false", "18, 18, true"})
  void sumsAndAveragesAreExactForEveryWidth(int digits, int scale, boolean ansi) {
    String sql =
        "SELECT k, sum(d), sum(d) FILTER (WHERE d < 0), avg(d), mean(d) FILTER (WHERE d > 0) FROM t GROUP BY ROLLUP (k)";
    Dataset<Row> inParts = query(true, ansi, digits, scale, sql);
    Dataset<Row> plain = query(false, ansi, digits, scale, sql);

    assertSameRows(inParts, plain);
    assertThat(addsLongs(inParts)).isTrue();
    assertThat(addsLongs(plain)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT sum(d), avg(d) FROM t WHERE k > 9",
        "SELECT id, (SELECT avg(d) FROM t WHERE k = id) FROM range(8)",
        "SELECT * FROM t PIVOT (avg(d) FOR k IN (0, 1, 3))",
        "SELECT k, sum(d) / count(DISTINCT d), count(DISTINCT k) FROM t GROUP BY k HAVING sum(d) > 0",
        "SELECT d, sum(d) FROM t WHERE k < 3 GROUP BY d",
        "SELECT id, (SELECT sum(d) FROM t WHERE k = id), (SELECT sum(d) FROM t) FROM range(8)",
        "SELECT sum(sum(d)) OVER (ORDER BY k) FROM t GROUP BY k",
        "SELECT * FROM t PIVOT (sum(d) FOR k IN (0, 1, 3))"
      })
  void otherShapesOfQueryGetTheSameRows(String sql) {
    assertSameRows(query(true, true, 15, 2, sql), query(false, true, 15, 2, sql));
  }

  @Test
  void anAverageAloneAddsLongs() {
    assertThat(addsLongs(query(true, true, 12, 2, "SELECT avg(d) FROM t"))).isTrue();
  }

  @Test
  void aDataSourceV2TableKeepsItsPlainSum(@TempDir Path folder) {
    SparkSession spark =
        TestSpark.session(
            Map.of(TunedKeys.DECIMAL_SUMS, "true", "spark.sql.sources.useV1SourceList", ""));
    spark.range(9).selectExpr("cast(id AS decimal(15, 2)) AS d").write().parquet(folder + "/in");

    assertThat(addsLongs(spark.read().parquet(folder + "/in").selectExpr("sum(d)"))).isFalse();
  }

  @Test
  void aStreamResumesFromStateThatPlainSparkStored(@TempDir Path folder) throws Exception {
    assertThat(addABatch(false, folder)).isEqualTo(new BigDecimal("45.00"));
    assertThat(addABatch(true, folder)).isEqualTo(new BigDecimal("90.00"));
  }

  private static BigDecimal addABatch(boolean inParts, Path folder) throws Exception {
    SparkSession spark =
        TestSpark.session(
            Map.of(
                TunedKeys.DECIMAL_SUMS,
                "" + inParts,
                "spark.sql.streaming.checkpointLocation",
                folder + "/state"));
    Dataset<Row> batch = spark.range(10).selectExpr("cast(id AS decimal(15, 2)) AS d");
    batch.write().mode("append").parquet(folder + "/in");
    spark
        .readStream()
        .schema(batch.schema())
        .parquet(folder + "/in")
        .selectExpr("sum(d)")
        .writeStream()
        .format("memory")
        .queryName("total")
        .outputMode("complete")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
    return spark.table("total").first().getDecimal(0);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT sum(DISTINCT d) FROM t",
        "SELECT try_sum(d) FROM t",
        "SELECT try_avg(d), avg(DISTINCT d), avg(cast(d AS decimal(11, 2))) FROM t",
        "SELECT sum(d * d) FROM t",
        "SELECT sum(d) OVER (PARTITION BY k) FROM t"
      })
  void otherSumsAreLeftToSpark(String sql) {
    assertThat(addsLongs(query(true, true, 15, 2, sql))).isFalse();
  }
}
