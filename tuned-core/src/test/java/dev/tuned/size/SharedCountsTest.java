package dev.tuned.size;

import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tuned.Tuned;
import dev.tuned.join.JoinStrategy;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Helpers reuse what another has counted, but never for other rows. */
class SharedCountsTest {
  @TempDir static Path folder;
  private final SparkSession spark = TestSpark.session();

  @BeforeAll
  static void writeInput() {
    TestSpark.session()
        .range(0, 400_000, 1, 4)
        .selectExpr("id", "id % 10 AS k", "md5(string(id)) AS text")
        .write()
        .parquet(folder + "/in");
  }

  private Dataset<Row> input() {
    return spark.read().parquet(folder + "/in");
  }

  private int jobs(Runnable code) {
    return Work.of(spark, code).jobs();
  }

  private static long rows(Dataset<?> dataset) {
    return Tuned.estimateSize(dataset).rows().orElseThrow();
  }

  @Test
  void anotherReadOfTheSameFilesReusesAJoinsSample() {
    Runnable plan =
        () ->
            Tuned.join(input().filter("id < 30000"), input().select("k").filter("k = 1"))
                .on("k")
                .strategy(JoinStrategy.ISOLATE)
                .plan();

    int first = jobs(plan);
    assertThat(jobs(plan)).isEqualTo(first - 2);
  }

  @Test
  void smartRepartitionReusesAnEstimate() {
    Dataset<Row> filtered = input().filter("k < 4");

    assertThat(jobs(() -> Tuned.estimateSize(filtered))).isPositive();
    assertThat(jobs(() -> Tuned.smartRepartition(filtered))).isZero();
  }

  @Test
  void otherFiltersAndColumnsAreMeasuredAfresh() {
    Dataset<Row> input = input();
    DataSize narrow = Tuned.estimateSize(input.selectExpr("left(text, 1)")).size().orElseThrow();

    assertThat(Tuned.estimateSize(input.select("text")).size().orElseThrow().bytes())
        .isEqualTo(2 * narrow.bytes());
    assertThat(rows(input.filter(col("k").lt(3)))).isCloseTo(120_000, withinPercentage(5));
    assertThat(rows(input.filter(col("k").lt(6)))).isCloseTo(240_000, withinPercentage(5));
    assertThat(rows(input.filter(col("k").gt(0)))).isCloseTo(360_000, withinPercentage(5));
    assertThat(rows(input.filter(col("k").gt(-1)))).isCloseTo(400_000, withinPercentage(5));
  }

  @Test
  void soAreOtherOptionsAndChangedFiles() {
    spark
        .range(0, 100, 1, 1)
        .write()
        .option("path", folder + "/csv")
        .format("csv")
        .saveAsTable("counted");
    Dataset<Row> table = spark.table("counted");

    assertThat(rows(table)).isEqualTo(100);
    assertThat(rows(spark.read().option("header", true).csv(folder + "/csv"))).isEqualTo(99);
    spark.sql("INSERT INTO counted VALUES (7)");
    assertThat(rows(table)).isEqualTo(table.count()).isEqualTo(101);
    spark.sql("DROP TABLE counted");
  }
}
