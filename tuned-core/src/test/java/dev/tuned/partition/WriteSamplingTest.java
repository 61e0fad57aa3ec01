package dev.tuned.partition;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.max;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How much a write reads to learn the size of its rows. */
class WriteSamplingTest extends WriteFixture {
  @ParameterizedTest
  @ValueSource(ints = {1_000, 50_000})
  void aSmallSummaryIsNotSampled(int count) {
    rows(count, 2, RANDOM).write().parquet(path("in"));
    Dataset<Row> summary = spark.read().parquet(path("in")).groupBy("text").agg(max("id").as("id"));

    Work tuned = Work.of(spark, () -> Tuned.write(summary).parquet(path("out")));

    assertHolds("out", "parquet", summary);
    assertThat(files("out")).hasSize(1);
    assertThat(tuned.inputRows()).isEqualTo(count);
  }

  @Test
  void aTinyJoinIsNotSampledAndStillGivesEachDirectoryOneFile() {
    SparkSession manyCores = TestSpark.session(Map.of("spark.sql.files.minPartitionNum", "8"));
    rows(2_000, 8, "string(id % 5)").write().parquet(path("facts"));
    rows(100, 1, RANDOM).toDF("id", "name").write().parquet(path("names"));
    Dataset<Row> joined =
        manyCores
            .read()
            .parquet(path("facts"))
            .join(manyCores.read().parquet(path("names")), new String[] {"id"}, "left")
            .select("id", "name", "text");

    Work tuned = Work.of(spark, () -> Tuned.write(joined).partitionBy("text").parquet(path("out")));

    assertHolds("out", "parquet", joined);
    assertThat(files("out")).hasSize(5);
    assertThat(tuned.inputRows()).isEqualTo(2_100);
  }

  @Test
  void aSmallCopyIsMergedWithNoSampleAndNoShuffle() {
    rows(20_000, 8, "string(id % 100)").write().parquet(path("in"));
    Dataset<Row> input =
        TestSpark.session(Map.of("spark.sql.files.minPartitionNum", "8"))
            .read()
            .parquet(path("in"));

    Work tuned = Work.of(spark, () -> Tuned.write(input).parquet(path("out")));

    assertHolds("out", "parquet", input);
    assertThat(files("out")).hasSize(1);
    assertThat(tuned.jobs()).isOne();
  }

  @Test
  void aSmallSourceOfLargeOutputIsStillSized() {
    rows(20_000, 2, REPETITIVE).select("text").write().parquet(path("in"));
    Dataset<Row> input = spark.read().parquet(path("in"));
    assertThat(bytes("in")).isLessThan(TARGET / 4);

    writer(input).format("csv").save(path("out"));

    assertHolds("out", "csv", input);
    assertNearTarget("out");
  }

  @Test
  void aSummaryOfExplodedRowsIsSampledForItMayOutgrowItsSource() {
    rows(100, 2, RANDOM).write().parquet(path("in"));
    Dataset<Row> summary =
        spark
            .read()
            .parquet(path("in"))
            .selectExpr("id", "explode(sequence(1, 200)) AS n")
            .groupBy(expr("sha2(concat(id, '-', n), 512)").as("text"))
            .agg(max("id").as("id"));

    writer(summary).parquet(path("out"));

    assertHolds("out", "parquet", summary);
    assertNearTarget("out");
  }
}
