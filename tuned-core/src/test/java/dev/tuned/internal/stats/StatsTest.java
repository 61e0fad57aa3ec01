package dev.tuned.internal.stats;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StatsTest {
  private final SparkSession spark = TestSpark.session();

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "orc"})
  void footersGiveRowsAndDecodedWidthsAndASampleTheSelectivity(
      String format, @TempDir Path folder) {
    spark
        .range(0, 20_000, 1, 2)
        .selectExpr("id", "repeat('x', 6000) || id % 2 AS Body", "md5(string(id)) AS unused")
        .write()
        .format(format)
        .save(folder + "/in");
    Stats stats =
        Stats.of(
                spark
                    .read()
                    .format(format)
                    .load(folder + "/in")
                    .filter("id % 4 = 0")
                    .selectExpr("body AS text"))
            .orElseThrow();

    Work work =
        Work.of(
            spark,
            () -> {
              assertThat(stats.sourceRows()).hasValue(20_000);
              assertThat(stats.rowBytes()).isCloseTo(6020, withinPercentage(2));
            });
    assertThat(work.jobs()).isZero();
    assertThat(stats.selectivity().orElseThrow()).isCloseTo(0.25, withinPercentage(10));
  }

  @Test
  void whatAnAggregateOrADatabaseGivesIsUnknown() {
    Dataset<Row> table =
        spark
            .read()
            .jdbc("jdbc:h2:mem:stats", "(SELECT X FROM SYSTEM_RANGE(1, 3)) T", new Properties());

    assertThat(Stats.of(table).orElseThrow().sourceRows()).isEmpty();
    assertThat(
            Stats.of(spark.range(10).groupBy(expr("id % 3")).count()).orElseThrow().selectivity())
        .isEmpty();
  }
}
