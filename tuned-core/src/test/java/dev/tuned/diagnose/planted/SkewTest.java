package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.hotFacts;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Skew;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SkewTest {
  private final SparkSession spark = TestSpark.session();

  @Test
  void countsEveryPartitionEmptyOnesIncluded() {
    Skew skew = Tuned.skew(spark.range(0, 400, 1, 4).where("id < 110 or id >= 390"));

    assertThat(skew.partitionRows()).containsExactly(100L, 10L, 0L, 10L);
    assertThat(skew.maxOverMean()).isEqualTo(100 / 30.0);
    assertThat(skew.maxOverMedian()).isEqualTo(10);
    assertThat(skew.toString())
        .isEqualTo("Skewed: 120 rows in 4 partitions; max/mean 3.3, max/median 10.0");
  }

  @Test
  void aPlainReadIsCountedWithoutItsColumns(@TempDir Path folder) {
    spark.range(0, 40_000, 1, 2).write().parquet(folder + "/in");
    Dataset<Row> rows = spark.read().parquet(folder + "/in").filter("id >= 10000");

    assertThat(Tuned.skew(rows).partitionRows())
        .isEqualTo(rows.javaRDD().glom().map(all -> (long) all.size()).collect());
    assertThat(Tuned.skew(rows.withColumn("never", expr("raise_error('computed')"))).rows())
        .isEqualTo(30_000);
  }

  @Test
  void exactlyTwiceTheMeanIsNotSkewed() {
    assertThat(new Skew(List.of(20L, 5L, 5L), 0, List.of()).isSkewed()).isFalse();
    assertThat(new Skew(List.of(21L, 5L, 5L), 0, List.of()).isSkewed()).isTrue();
  }

  @Test
  void namesTheHottestKeysAndPredictsTheShuffle() {
    Dataset<Row> facts = hotFacts(spark);

    Skew skew = Tuned.skew(facts, "K");

    assertThat(Tuned.skew(facts).isSkewed()).isFalse();
    assertThat(skew.isSkewed()).isTrue();
    assertThat(skew.distinctKeys()).isEqualTo(10_001);
    assertThat(skew.hottestKeys())
        .hasSize(10)
        .first()
        .isEqualTo(new Skew.HotKey(RowFactory.create(0L), 90_000, 0.9));
    assertThat(skew.partitionRows())
        .isEqualTo(Tuned.skew(facts.repartition(8, col("k"))).partitionRows());
    assertThat(skew.toString()).contains("[0] 90%");
  }

  @Test
  void takesNullsSeveralKeysAndOddNames() {
    Dataset<Row> rows =
        spark.range(100).selectExpr("if(id < 70, null, id) as `a.b`", "'x' as count", "id as key");

    Skew.HotKey hottest = Tuned.skew(rows, "`a.b`", "count").hottestKeys().get(0);

    assertThat(hottest).isEqualTo(new Skew.HotKey(RowFactory.create(null, "x"), 70, 0.7));
  }

  @Test
  void fewEvenKeysAreNotSkewedButOneKeyIs() {
    Dataset<Row> rows = spark.range(100).selectExpr("id % 2 as two", "1 as one");

    assertThat(Tuned.skew(rows, "two").isSkewed()).isFalse();
    assertThat(Tuned.skew(rows, "one").isSkewed()).isTrue();
  }

  @Test
  void noRowsAreNotSkewed() {
    Dataset<Long> none = spark.range(10).where("false");

    for (Skew skew : List.of(Tuned.skew(none), Skew.of(none, "id"))) {
      assertThat(skew.rows()).isZero();
      assertThat(skew.toString()).startsWith("Not skewed").endsWith("max/median 1.0");
    }
  }

  @Test
  void badInputIsRefusedBeforeAnyWork() {
    Dataset<Long> ids = spark.range(10);
    Dataset<Row> stream = spark.readStream().format("rate").load();

    Work work =
        Work.of(
            spark,
            () -> {
              assertThatThrownBy(() -> Tuned.skew(ids, "idd"))
                  .isInstanceOf(AnalysisException.class)
                  .hasMessageContaining("idd");
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> Tuned.skew(stream))
                  .withMessageContaining("foreachBatch");
            });

    assertThat(work.jobs()).isZero();
    assertThat(spark.sparkContext().getLocalProperty("spark.job.description")).isNull();
  }
}
