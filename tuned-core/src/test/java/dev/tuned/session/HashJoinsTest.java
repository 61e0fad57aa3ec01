package dev.tuned.session;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.testing.Operators;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which joins are broadcast or hashed. {@link SmallHeapTest} shows that these then fit. */
class HashJoinsTest {
  private static final String BROADCAST = "BroadcastHashJoin";
  private static final String HASH = "ShuffledHashJoin";
  private static final String SORT = "SortMergeJoin";

  /** Decodes to 12 MB, which Spark does not broadcast, and takes 72 MB as a table. */
  private static final int ROWS = 500_000;

  private static SparkSession session(String tables, String broadcasts) {
    return TestSpark.withTemplate(
        Map.of(TunedKeys.TABLE_LIMIT, tables, TunedKeys.BROADCAST_LIMIT, broadcasts));
  }

  private static List<String> joinsOf(Dataset<Row> joined) {
    Dataset<Row> summed = joined.selectExpr("count(*)", "sum(hash(*))");
    assertSameRows(summed, summed);
    return Operators.joins(summed);
  }

  /** Spark does not estimate the filter, which leaves every choice to AQE. */
  private static Dataset<Row> dimension(SparkSession spark, String name) {
    return spark
        .range(0, 4L * ROWS, 1, 2)
        .filter("id % 4 = 0")
        .selectExpr("id + 1 AS k", "hash(id, '" + name + "') AS " + name);
  }

  /** With sixteen rows for each key, these are never the build side of an inner join. */
  private static Dataset<Row> facts(SparkSession spark) {
    return spark.range(0, 2L * ROWS, 1, 2).selectExpr("id div 16 AS k", "id AS f");
  }

  @ParameterizedTest
  @CsvSource({"256m, 128m, " + BROADCAST, "256m, 16m, " + HASH, "2m, 1m, " + SORT})
  void aJoinIsBroadcastOrHashedIfItsTableFits(String tables, String broadcasts, String operator) {
    SparkSession spark = session(tables, broadcasts);

    assertThat(joinsOf(facts(spark).join(dimension(spark, "a"), "k"))).containsExactly(operator);
  }

  @Test
  void theLargerSideIsNeverBroadcast() {
    SparkSession spark = session("256m", "128m");
    Dataset<Row> larger = dimension(spark, "a").toDF("key", "a");
    Dataset<Row> few = facts(spark).filter("f % 1000 = 0");

    assertThat(joinsOf(few.join(larger, expr("k = key AND a != f"), "left_semi")))
        .containsExactly(HASH);
  }

  @ParameterizedTest
  @ValueSource(strings = {"autoBroadcastJoinThreshold", "adaptive.autoBroadcastJoinThreshold"})
  void aThresholdSetOnTheLiveSessionStands(String threshold) {
    SparkSession spark = session("256m", "128m");
    spark.conf().set("spark.sql." + threshold, -1);

    assertThat(joinsOf(facts(spark).join(dimension(spark, "a"), "k"))).containsExactly(HASH);
  }

  @Test
  void aHintStands() {
    SparkSession spark = session("256m", "128m");

    assertThat(joinsOf(facts(spark).hint("merge").join(dimension(spark, "a"), "k")))
        .containsExactly(SORT);
  }

  @ParameterizedTest
  @CsvSource({"110m, 0, " + HASH, "1m, 110m, " + BROADCAST})
  void joinsThatAreAliveTogetherShareTheBudget(String tables, String broadcasts, String operator) {
    SparkSession spark = session(tables, broadcasts);
    Dataset<Row> joined = facts(spark);
    for (String name : List.of("a", "b", "c")) {
      joined = joined.join(dimension(spark, name), new String[] {"k"}, "left");
    }

    assertThat(joinsOf(joined)).contains(operator, SORT);
  }

  @Test
  void theRoomOfABroadcastIsFreedWhenItsQueryEnds() {
    SparkSession spark = session("1m", "80m");

    for (String name : List.of("a", "b")) {
      assertThat(joinsOf(facts(spark).join(dimension(spark, name), "k")))
          .containsExactly(BROADCAST);
    }
  }

  @Test
  void aTaskThatRunsManyPartitionsHashesNone() {
    SparkSession spark = session("256m", "0");
    Dataset<Row> joined = facts(spark).join(dimension(spark, "a"), "k");

    assertThat(joinsOf(joined.coalesce(1))).containsExactly(SORT);
    assertThat(joinsOf(joined.repartition(3).coalesce(1))).containsExactly(HASH);
  }

  @ParameterizedTest
  @CsvSource({"4, inner, " + HASH, "100, inner, " + SORT, "100, left_semi, " + HASH})
  void keysWithManyRowsAreSorted(int rowsPerKey, String type, String operator) {
    SparkSession spark = session("256m", "0");
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
    spark.conf().set(TunedKeys.EXCLUDED, "earlyDistinct"); // It leaves one row for a key.
    Dataset<Row> repeated =
        dimension(spark, "a").selectExpr("k div " + 4 * rowsPerKey + " AS k", "a");

    assertThat(joinsOf(facts(spark).join(repeated, new String[] {"k"}, type)))
        .containsExactly(operator);
  }

  @Test
  void aShuffleOnOtherKeysSaysNothingOfTheRowsOfAKey() {
    SparkSession spark = session("256m", "128m");
    Dataset<Row> repeated = dimension(spark, "a").selectExpr("k div 100 AS k", "a").repartition(20);

    assertThat(
            joinsOf(facts(spark).repartition(col("k")).join(repeated, new String[] {"k"}, "left")))
        .containsExactly(SORT);
  }

  @ParameterizedTest
  @CsvSource({"0, " + HASH, "6000, " + SORT})
  void aSideThatIsTooLargeAsAWholeIsCountedPartitionByPartition(int hotRows, String operator) {
    SparkSession spark = session("12m", "0");
    spark.conf().set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "1k");
    spark.conf().set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "1k");
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
    Dataset<Row> texts =
        spark
            .range(0, 150_000, 1, 2)
            .selectExpr(
                "if(id < " + hotRows + ", -1, id) AS k",
                "if(id < " + hotRows + ", repeat('x', 2000), md5(string(id))) AS text");

    assertThat(joinsOf(facts(spark).join(texts, "k"))).containsExactly(operator);
  }

  @Test
  void cachedFramesKeepTheirPartitioning() {
    SparkSession spark =
        TestSpark.withTemplate(Map.of("spark.sql.autoBroadcastJoinThreshold", "-1"));
    Dataset<Row> one = spark.range(1000).toDF();
    Dataset<Row> left = one.repartition(one.col("id")).cache();
    Dataset<Row> other = spark.range(2000).toDF();
    Dataset<Row> right = other.repartition(other.col("id")).cache();
    assertThat(left.count() + right.count()).isEqualTo(3000);

    assertThat(Work.of(spark, () -> left.join(right, "id").collectAsList()).shuffledRows())
        .isZero();
    left.unpersist();
    right.unpersist();
  }
}
