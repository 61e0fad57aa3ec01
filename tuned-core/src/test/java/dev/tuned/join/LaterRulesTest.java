package dev.tuned.join;

import static dev.tuned.join.JoinTesting.dimension;
import static dev.tuned.join.JoinTesting.hotFacts;
import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.Tuned;
import dev.tuned.testing.Operators;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.metrics.source.HiveCatalogMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The join rules run in the middle of Spark's optimizer, and must allow for what comes after. */
class LaterRulesTest {
  private final SparkSession spark = TestSpark.withTemplate(Map.of());

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PLAIN   | SELECT k, row_number() OVER (ORDER BY id % 3) AS n FROM facts
          PLAIN   | SELECT k, sum(id) OVER (ORDER BY id % 3 ROWS 1 PRECEDING) AS n FROM facts
          PLAIN   | SELECT k, n FROM facts JOIN (SELECT id % 3 AS g, first(id) AS n FROM facts GROUP BY 1) ON id % 3 = g
          ISOLATE | SELECT k, row_number() OVER (PARTITION BY k ORDER BY id % 3) AS n FROM facts
          ISOLATE | SELECT k, rank() OVER (ORDER BY id % 3) + max(id) OVER () AS n FROM facts
          ISOLATE | SELECT k, first(id) AS n FROM facts GROUP BY k, id % 3
          """)
  void aSideIsReadOnceIfTwoReadsCouldBreakItsTiesDifferently(JoinStrategy expected, String side) {
    hotFacts(spark, 100).createOrReplaceTempView("facts");
    Dataset<Row> rows = spark.sql(side);

    JoinPlan plan = Tuned.join(rows, dimension(spark, 10)).on("k").hotKeys(0).plan();

    assertThat(plan.strategy()).as(plan.reason()).isEqualTo(expected);
  }

  @Test
  void theJoinOfAScalarSubqueryKeepsItsBroadcastAndStopsNoRule(@TempDir Path folder) {
    assumeFalse(spark.version().startsWith("3."), "Spark 3 wants an aggregate in the subquery");
    dimension(spark, 10).write().parquet(folder + "/names");
    spark.conf().set("spark.tuned.rules.forceApply", true);
    Tuned.join(hotFacts(spark, 100), dimension(spark, 10))
        .on("k")
        .hotKeys(0)
        .dataset()
        .createOrReplaceTempView("joined");
    Dataset<Row> query =
        spark.sql(
            "SELECT id, (SELECT value FROM parquet.`%s/names` n WHERE n.k = id) FROM joined"
                .formatted(folder));

    assertSameRows(query, query);
    assertThat(Operators.finalPlan(query)).contains("Union").doesNotContain("NestedLoop");
  }

  @Test
  void aJoinThatSparkWillBroadcastOnceItKnowsTheSizeIsLeftAlone(@TempDir Path folder) {
    spark
        .range(20)
        .selectExpr("id AS k", "id % 2 AS day")
        .write()
        .partitionBy("day")
        .option("path", folder + "/days")
        .saveAsTable("pruned_days");
    spark.conf().set("spark.sql.sources.useV1SourceList", "");
    Dataset<Row> v2 = spark.read().parquet(folder + "/days");
    try {
      for (Dataset<Row> days : List.of(spark.table("pruned_days"), v2)) {
        Dataset<Row> joined = hotFacts(spark, 8_000_000).join(days.filter("day = 1"), "k");

        assertThat(Work.of(spark, () -> joined.queryExecution().executedPlan()).jobs()).isZero();
        assertThat(joined.queryExecution().executedPlan().toString())
            .doesNotContain("Exchange hashpartitioning");
      }
    } finally {
      spark.sql("DROP TABLE pruned_days");
    }
  }

  @Test
  void aTableIsNotListedOnceForEachOfItsColumns(@TempDir Path folder) {
    String[] columns =
        IntStream.range(0, 50).mapToObj(at -> "string(id) AS c" + at).toArray(String[]::new);
    spark
        .range(0, 1, 1, 1)
        .selectExpr(columns)
        .write()
        .partitionBy("c0")
        .option("path", folder + "/wide")
        .saveAsTable("wide_days");
    try {
      Dataset<Row> joined = spark.table("wide_days").join(spark.table("wide_days"), "c1");
      long before = HiveCatalogMetrics.METRIC_FILE_CACHE_HITS().getCount();
      joined.queryExecution().optimizedPlan();

      assertThat(HiveCatalogMetrics.METRIC_FILE_CACHE_HITS().getCount() - before).isLessThan(10);
    } finally {
      spark.sql("DROP TABLE wide_days");
    }
  }
}
