package dev.tuned.join;

import static dev.tuned.join.JoinTesting.dimension;
import static dev.tuned.join.JoinTesting.hotFacts;
import static dev.tuned.join.JoinTesting.largestTaskShare;
import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tuned.Tuned;
import dev.tuned.testing.Logs;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.logging.log4j.Level;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.FormattedMode$;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the strategies do to tasks, shuffles and scans. */
class JoinEffectTest {
  private final SparkSession spark = JoinTesting.shuffling();
  private final Dataset<Row> facts = hotFacts(spark, 100_000);
  private final Dataset<Row> dimension = dimension(spark, 100_000);

  private static Row checksum(Dataset<Row> rows) {
    return rows.selectExpr("count(*)", "sum(hash(*))").first();
  }

  private static JoinPlan assertSpread(
      Dataset<Row> left, Dataset<Row> right, String type, JoinBuilder join) {
    Dataset<Row> plain = left.join(right, new String[] {"k"}, type);
    JoinPlan plan = join.on("k").type(type).plan();
    assertThat(checksum(plan.dataset())).isEqualTo(checksum(plain));
    assertThat(largestTaskShare(plain)).isGreaterThan(0.45);
    assertThat(largestTaskShare(plan.dataset())).isLessThan(0.4);
    return plan;
  }

  private static void assertSpread(
      Dataset<Row> left, Dataset<Row> right, String type, JoinStrategy strategy) {
    assertSpread(left, right, type, Tuned.join(left, right).strategy(strategy));
  }

  @ParameterizedTest
  @EnumSource(names = {"ISOLATE", "SALT"})
  void hotRowsAreSpreadWhereAqeCannotSplitThem(JoinStrategy strategy) {
    Dataset<Row> nulls =
        spark.range(0, 10_000, 1, 10).selectExpr("id", "if(id % 10 = 9, id, null) AS k");

    assertSpread(facts, facts.groupBy("k").count(), "inner", strategy);
    assertSpread(dimension, facts, "left", strategy);
    assertSpread(facts, dimension, "full", strategy);
    assertSpread(nulls, dimension, "left", strategy);
  }

  @Test
  void onlyTheHotKeysPartnerIsCopied() {
    Dataset<Row> salted =
        Tuned.join(facts, dimension).on("k").strategy(JoinStrategy.SALT).plan().dataset();

    assertThat(Work.of(spark, salted::collectAsList).shuffledRows()).isEqualTo(100_000 + 100_015);
    assertThat(salted.queryExecution().optimizedPlan().deterministic()).isTrue();
  }

  @Test
  void aKeyHotOnBothSidesIsFoundAndSpread() {
    Dataset<Row> left = spark.range(0, 5000, 1, 1).selectExpr("id AS a", "id div 9999 AS k");
    Dataset<Row> right = left.toDF("b", "k");

    assertThat(assertSpread(left, right, "inner", Tuned.join(left, right)).strategy())
        .isEqualTo(JoinStrategy.SALT);
  }

  @Test
  void theLargeSideOfALookupIsNotSampled() {
    SparkSession usual = TestSpark.session();
    JoinBuilder join = Tuned.join(hotFacts(usual, 10_000_000), dimension(usual, 100)).on("k");

    assertThat(Work.of(usual, join::plan).jobs()).isEqualTo(1);
    assertThat(join.plan().strategy()).isEqualTo(JoinStrategy.PLAIN);
  }

  @Test
  void identicalRowsAreAllThere() {
    Dataset<Row> same = spark.range(10_000).selectExpr("id div 99999 AS k");

    assertThat(
            Tuned.join(same, dimension)
                .on("k")
                .strategy(JoinStrategy.SALT)
                .plan()
                .dataset()
                .count())
        .isEqualTo(10_000);
  }

  @Test
  void aHotKeyInTheLastFileIsFoundAndKeptOutOfTheLog(@TempDir Path folder) {
    spark
        .range(0, 40_000, 1, 40)
        .selectExpr("id", "'key' || id AS k", "id AS unused")
        .write()
        .parquet(folder + "/in");
    spark
        .range(0, 2_000_000, 1, 1)
        .selectExpr("id", "'key7' AS k", "id AS unused")
        .write()
        .mode("append")
        .parquet(folder + "/in");
    Dataset<Row> left = spark.read().parquet(folder + "/in");
    Dataset<Row> right = spark.range(1_500_000).selectExpr("'key' || id AS k", "id AS value");
    JoinPlan[] plan = new JoinPlan[1];

    var log = Logs.of(Level.INFO, () -> plan[0] = Tuned.join(left, right).on("k").plan());
    Dataset<Row> sums = plan[0].dataset().selectExpr("sum(id)", "sum(value)");
    Work work = Work.of(spark, sums::collectAsList);

    assertThat(log).singleElement().asString().contains("ISOLATE", "1 key").doesNotContain("key7");
    assertSameRows(sums, left.join(right, "k").selectExpr("sum(id)", "sum(value)"));
    assertThat(sums.queryExecution().executedPlan().toString()).doesNotContain("unused");
    // The Bloom filter keeps most of the right side out of the shuffle too.
    assertThat(work.shuffledRows()).isLessThan(200_000);
  }

  @Test
  void aUniquePairIsNotHotThoughOneColumnIsConstant() {
    Dataset<Row> pairs = spark.range(3_000_000).selectExpr("id div 9999999 AS shop", "id AS k");
    JoinPlan plan = Tuned.join(pairs, pairs).on("shop", "k").plan();

    assertThat(plan.strategy()).isEqualTo(JoinStrategy.PLAIN);
    assertThat(plan.reason()).contains("no key");
  }

  @Test
  void aSideThatFitsIsBroadcastUnlessBroadcastsAreOff() {
    SparkSession off = TestSpark.session(Map.of("spark.sql.autoBroadcastJoinThreshold", "-1"));
    JoinPlan plan = Tuned.join(hotFacts(spark, 4_000_000), dimension).on("k").plan();

    assertThat(plan.strategy()).isEqualTo(JoinStrategy.BROADCAST);
    assertThat(plan.dataset().queryExecution().executedPlan().toString())
        .contains("BroadcastHashJoin");
    assertThat(
            Tuned.join(hotFacts(off, 4_000_000), dimension(off, 100_000))
                .on("k")
                .plan()
                .dataset()
                .queryExecution()
                .executedPlan()
                .toString())
        .doesNotContain("Broadcast");
  }

  @Test
  void rowsThatOnlyLookSmallAreNeverBroadcast(@TempDir Path folder) {
    // The first rows are short, so the estimate is wrong, and only the exact check can tell.
    spark
        .range(0, 200_000, 1, 1)
        .selectExpr("id AS k", "repeat('x', if(id < 30000, 1, 1024)) AS text")
        .write()
        .parquet(folder + "/in");
    Dataset<Row> large = spark.read().parquet(folder + "/in");
    JoinBuilder join = Tuned.join(hotFacts(spark, 4_000_000), large).on("k").type("left");

    assertThat(join.plan().strategy()).isEqualTo(JoinStrategy.ISOLATE);
    assertThatIllegalArgumentException().isThrownBy(join.strategy(JoinStrategy.BROADCAST)::plan);
  }

  @Test
  void theSearchRunsNoUpstreamShuffle() {
    Dataset<Row> upstream =
        hotFacts(spark, 3_000_000).join(spark.range(3_000_000), "id").repartition(3);

    Work work =
        Work.of(
            spark,
            () ->
                assertThat(
                        Tuned.join(upstream, dimension(spark, 3_000_000)).on("k").plan().reason())
                    .contains("90%"));

    assertThat(work.shuffledRows()).isZero();
  }

  @Test
  void aHotGroupIsAggregatedInParts() {
    Column top = expr("slice(sort_array(collect_list(id), false), 1, 3)").as("top");
    Dataset<Row> tuned =
        Tuned.saltedAggregate(facts)
            .by("K")
            .partial(top)
            .merge(expr("slice(sort_array(flatten(collect_list(top)), false), 1, 3)").as("top"));
    Dataset<Row> parts =
        Tuned.saltedAggregate(facts)
            .by("k")
            .partial(expr("count(*) AS n"))
            .merge(expr("max(n)"), expr("count(*)"));

    assertSameRows(tuned, facts.groupBy("K").agg(top));
    assertThat(parts.filter("k = 0").first().getLong(1)).isLessThan(20_000);
    assertThat(parts.filter("k = 9").first().getLong(2)).isOne();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.saltedAggregate(facts).by("kay"))
        .withMessageContainingAll("'kay'", "[id, k]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"id % (@ + 2)", "if(@ = 99, id, 0)"})
  void aWideRowIsSaltedByFewOfItsColumns(String column, @TempDir Path folder) {
    Stream<String> columns =
        IntStream.range(0, 100).mapToObj(at -> column.replace("@", "" + at) + " AS c" + at);
    facts
        .selectExpr(Stream.concat(Stream.of("k"), columns).toArray(String[]::new))
        .write()
        .parquet(folder + "/wide");
    Dataset<Row> parts =
        Tuned.saltedAggregate(spark.read().parquet(folder + "/wide"))
            .by("k")
            .partial(expr("count(*) AS n"))
            .merge(expr("sum(n)"), expr("max(n)"));

    Row hot = parts.filter("k = 0").first();
    assertThat(hot.getLong(1)).isEqualTo(90_000);
    assertThat(hot.getLong(2)).isLessThan(20_000);
    assertThat(parts.queryExecution().explainString(FormattedMode$.MODULE$))
        .contains("c0:")
        .doesNotContain("c50:");
  }
}
