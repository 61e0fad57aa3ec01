package dev.tuned.cache;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Spark's optimizer draws the same conclusions about a query on a copy as about the plain one. */
class CacheOptimizerTest extends CacheFixture {
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          SELECT id AS k FROM range(4) WHERE id < 3; true
          SELECT 2L AS k FROM range(4); true
          WITH t AS (SELECT id AS k FROM range(4) WHERE id BETWEEN 0 AND 2) SELECT * FROM t; true
          SELECT id AS k FROM range(4) WHERE even(id); false
          """)
  void theSharedKeysStillGuardTheOtherSideOfAJoin(String keys, boolean served) {
    spark.udf().register("even", (UDF1<Long, Boolean>) k -> k % 2 == 0, DataTypes.BooleanType);
    Column failsOnThree =
        udf((UDF1<Long, Long>) k -> 6 / (3 - k), DataTypes.LongType).apply(col("k"));
    Dataset<Row> other = spark.range(4).toDF("k").withColumn("n", failsOnThree).hint("broadcast");

    assertAsUncached(
        spark.sql(keys).withColumn("twice", counted("k")), rows -> rows.join(other, "k"), served);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      textBlock =
          """
          6 / nonzero(k) > 0 AND tag = 1; false
          6 / nonzero(k) > 0 OR yes; false
          if(yes, 0, (SELECT max(nonzero(id)) FROM range(2))); false
          tag = 1 AND 6 / nonzero(k) > 0; true
          """)
  void aConstantColumnStillGuards(String value, boolean served) {
    spark.udf().register("nonzero", (UDF1<Long, Long>) k -> k * k / k, DataTypes.LongType);
    Dataset<Row> shared =
        spark
            .sql("SELECT id AS k, 1 AS tag FROM range(1, 4) UNION ALL SELECT id, 2 FROM range(2)")
            .selectExpr("*", "true AS yes")
            .withColumn("twice", counted("k"));

    assertAsUncached(shared, rows -> rows.selectExpr("twice", value), served);
  }

  @Test
  @SuppressWarnings("try")
  void aCopyGetsTunedsRulesThoughAWriteLooksAtItFirst(@TempDir Path folder) {
    Dataset<Row> shared = Tuned.saltedJoin(costly(), spark.range(4).toDF("k"), "k");
    List<String> expected = rows(TestSpark.inPlainSpark(byKey(shared)));
    List<String> helpers = new ArrayList<>();

    try (CacheScope scope = open(shared, byKey(shared), total(shared));
        var listening = Decisions.listen(decision -> helpers.add(decision.helper()))) {
      Tuned.write(byKey(shared)).parquet(folder + "/out");
      assertThat(storedNames()).hasSize(1);
    }

    assertThat(rows(spark.read().parquet(folder + "/out"))).isEqualTo(expected);
    assertThat(helpers).contains("saltedJoin");
  }

  @Test
  void twoReadingsOfTheClockAreNotTakenForOne() {
    assertAsUncached(
        costly(),
        rows ->
            rows.selectExpr(
                "twice", "if(k = 1, date('tomorrow'), date('yesterday')) > current_date() AS due"),
        true);
  }

  /** The first consumer computes every row, so that a copy is safe to make. */
  private static void assertAsUncached(
      Dataset<Row> shared, UnaryOperator<Dataset<Row>> consumer, boolean served) {
    List<String> expected = rows(consumer.apply(shared));
    Dataset<Row> query = consumer.apply(shared);
    Dataset<Row> first = total(shared);

    try (CacheScope scope = open(shared, first, total(shared), query)) {
      rows(first);

      assertThat(rows(query)).isNotEmpty().isEqualTo(expected);
      assertThat(scope.report().hits()).as("%s", scope).isEqualTo(served ? 2 : 1);
    }
  }
}
