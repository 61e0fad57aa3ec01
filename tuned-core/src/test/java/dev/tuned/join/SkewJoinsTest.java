package dev.tuned.join;

import static dev.tuned.join.JoinTesting.dimension;
import static dev.tuned.join.JoinTesting.hotFacts;
import static dev.tuned.join.JoinTesting.largestTaskShare;
import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.Tuned;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.Operators;
import dev.tuned.testing.RuleCheck;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The skew rule decides when a query is planned, for SQL and for the helper alike. */
class SkewJoinsTest {
  @TempDir static Path folder;
  private static final AtomicInteger CALLS = new AtomicInteger();

  private final SparkSession spark =
      TestSpark.withTemplate(Map.of("spark.sql.ansi.enabled", "true"));

  @BeforeAll
  static void writeTables() {
    SparkSession spark = TestSpark.session();
    spark
        .range(0, 1_200_000, 1, 4)
        .selectExpr(
            "xxhash64(id) AS id",
            "if(id % 10 = 9, id, 0) AS hot",
            "if(id % 10 = 9, id, null) AS sparse",
            "id AS even",
            "'note ' || id % 100 AS note")
        .write()
        .parquet(folder + "/facts");
    spark
        .range(1_300_000)
        .selectExpr("id AS k", "xxhash64(id) AS value")
        .write()
        .parquet(folder + "/dimension");
  }

  private Dataset<Row> sql(String join) {
    return spark.sql(
        "SELECT count(*), max(hash(id, note, value)) FROM parquet.`%s/facts` %s"
            .formatted(folder, join.replace("dimension", "parquet.`" + folder + "/dimension`")));
  }

  /** Returns the decisions that planning the query announces. */
  @SuppressWarnings("try")
  private static List<String> decisions(Dataset<Row> query) {
    List<String> decisions = new ArrayList<>();
    try (var listening = Decisions.listen(decision -> decisions.add(decision.summary()))) {
      query.queryExecution().optimizedPlan();
    }
    return decisions;
  }

  private int jobsToPlan(Dataset<Row> query) {
    return Work.of(spark, () -> query.queryExecution().executedPlan()).jobs();
  }

  @ParameterizedTest
  @ValueSource(strings = {"JOIN dimension ON hot = k", "LEFT JOIN dimension ON sparse = k"})
  void plainSqlKeepsItsHotRowsOutOfTheShuffle(String join) {
    Dataset<Row> query = sql(join);

    assertThat(decisions(query)).singleElement().asString().startsWith("skewJoin: ISOLATE");
    assertSameRows(query, query);
    assertThat(Work.of(spark, sql(join)::collectAsList).shuffledRows()).isLessThan(1_500_000);
  }

  @Test
  void aTableWithNoHotKeyIsSampledOnceForAllItsQueries() {
    assertThat(decisions(sql("JOIN dimension ON even = k"))).isEmpty();
    assertThat(jobsToPlan(sql("JOIN dimension ON even = k WHERE even > 5"))).isZero();
  }

  @Test
  void theRuleCanBeExcludedAndAHintStands() {
    assertThat(
            decisions(
                spark.sql(
                    "SELECT /*+ merge(d) */ max(hash(id, note, value)) FROM parquet.`%1$s/facts` JOIN parquet.`%1$s/dimension` d ON hot = k"
                        .formatted(folder))))
        .isEmpty();

    spark.conf().set("spark.tuned.rules.excluded", "hashJoin, Skew-Join");
    assertThat(decisions(sql("JOIN dimension ON hot = k"))).isEmpty();
  }

  @Test
  void neitherTheCallNorACheckRunsAJob() {
    Dataset<Row> facts = hotFacts(spark, 4_000_000);
    Dataset<Row> dimension = dimension(spark, 4_000_000);

    assertThat(Work.of(spark, () -> Tuned.check(Tuned.saltedJoin(facts, dimension, "k"))).jobs())
        .isZero();
    assertThat(Work.of(spark, () -> Tuned.check(facts.join(dimension, "k"))).jobs()).isZero();
  }

  @Test
  void theHelperWorksInASessionThatTunedDidNotBuild() {
    SparkSession own = TestSpark.session();
    Dataset<Row> facts = hotFacts(own, 4_000_000);
    Dataset<Row> dimension = dimension(own, 4_000_000);

    assertThat(decisions(Tuned.saltedJoin(facts, dimension, "k")))
        .singleElement()
        .asString()
        .startsWith("saltedJoin: ISOLATE");
    assertThat(decisions(facts.join(dimension, "k"))).isEmpty();
  }

  @Test
  void aChainOnOneKeyIsLeftToItsOneShuffle() {
    Dataset<Row> chain = hotFacts(spark, 4_000_000);
    for (int at = 0; at < 10; at++) {
      chain = Tuned.saltedJoin(chain, dimension(spark, 4_000_000 + at).toDF("k", "v" + at), "k");
    }

    assertThat(jobsToPlan(chain)).isZero();
  }

  @Test
  void aChainGrowsInProportionToItsLength() {
    IntFunction<Dataset<Row>> chain =
        joins -> {
          Dataset<Row> joined = hotFacts(spark, 100);
          for (int at = 0; at < joins; at++) {
            joined =
                Tuned.join(joined, dimension(spark, 100).toDF("k", "v" + at))
                    .on("k")
                    .hotKeys(0)
                    .plan()
                    .dataset();
          }
          return joined;
        };
    IntFunction<Long> nodes =
        joins -> chain.apply(joins).queryExecution().optimizedPlan().treeString().lines().count();

    assertThat(nodes.apply(7)).isLessThan(3 * nodes.apply(3)).isGreaterThan(nodes.apply(3));
    assertSameRows(chain.apply(7), chain.apply(7));
  }

  private static Dataset<Row> forced(
      Dataset<Row> left, Dataset<Row> right, String type, JoinStrategy strategy) {
    JoinPlan plan = Tuned.join(left, right).on("k").type(type).strategy(strategy).plan();
    assertThat(plan.strategy()).as(plan.reason()).isEqualTo(strategy);
    return plan.dataset();
  }

  @Test
  void aColumnThatTheQueryDoesNotUseIsNeverComputed() {
    Dataset<Row> left = spark.range(4500).selectExpr("id div 9999 AS k", "id / (id % 2) AS ratio");
    Dataset<Row> joined = Tuned.saltedJoin(left, left.toDF("k", "other"), "k");

    assertThat(joined.count()).isEqualTo(20_250_000);
  }

  @Test
  void aKeyThatFailsInPlainSparkStillFails() {
    assumeFalse(
        spark.version().startsWith("3."), "Spark 3 does not cast text to compare it under ANSI");
    Dataset<Row> texts = spark.range(20).selectExpr("if(id = 7, 'oops', '1') AS text");
    Dataset<Row> joined =
        Tuned.join(texts, spark.range(3))
            .on(expr("text = id"))
            .strategy(JoinStrategy.ISOLATE)
            .plan()
            .dataset();

    assertThatThrownBy(joined::collectAsList).hasStackTraceContaining("CAST_INVALID_INPUT");
  }

  @Test
  void metadataColumnsAndObservedCountsSurvive() throws InterruptedException {
    Dataset<Row> files = spark.read().parquet(folder + "/facts").filter("even < 50");
    Dataset<Row> few = dimension(spark, 50);
    Dataset<Row> named =
        Tuned.join(files, few)
            .on(expr("hot = k"))
            .hotKeys(0)
            .dataset()
            .select("_metadata.file_name");
    assertSameRows(named, files.join(few, expr("hot = k")).select("_metadata.file_name"));
    assertThat(Operators.finalPlan(named)).contains("Union");

    Observation seen = new Observation("seen");
    Dataset<Row> observed = hotFacts(spark, 200_000).observe(seen, count(lit(1)).as("rows"));
    assertThat(forced(observed, dimension(spark, 10), "left", JoinStrategy.SALT).collectAsList())
        .hasSize(200_000);
    assertThat(seen.getAsJava()).containsEntry("rows", 200_000L);
  }

  @Test
  void csvThatDropsRowsByTheColumnsReadIsReadOnce(@TempDir Path own) throws IOException {
    Files.writeString(own.resolve("rows.csv"), "0,1\n0,oops\n9,2\n");
    Dataset<Row> csv =
        spark.read().schema("k long, n int").option("mode", "DROPMALFORMED").csv(own + "/rows.csv");
    Dataset<Row> facts = hotFacts(spark, 20);
    JoinPlan plan = Tuned.join(facts, csv).on("k").type("left").hotKeys(0).plan();

    assertThat(plan.strategy()).isEqualTo(JoinStrategy.SALT);
    assertSameRows(plan.dataset(), facts.join(csv, new String[] {"k"}, "left"));
  }

  @Test
  void identicalRowsAreSpreadByTheirPositionOrTheDecisionSaysThatTheyCannotBe() {
    SparkSession own = JoinTesting.shuffling();
    Dataset<Row> same =
        own.sql(
            "WITH same AS (SELECT id div 999999 AS k, id div 999998 AS x FROM range(0, 90000, 1, 1)) SELECT * FROM same");
    Dataset<Row> typed =
        own.range(0, 90_000, 1, 1)
            .map((MapFunction<Long, Long>) id -> 0L, Encoders.LONG())
            .toDF("k");
    for (Dataset<Row> hot : List.of(same, typed)) {
      Dataset<Row> joined =
          Tuned.join(hot, dimension(own, 10))
              .on("k")
              .hotKeys(0)
              .strategy(JoinStrategy.SALT)
              .plan()
              .dataset();
      assertThat(joined.count()).isEqualTo(90_000);
      assertThat(largestTaskShare(joined)).isLessThan(0.4);
    }

    JoinPlan shuffled =
        Tuned.join(same.repartition(3), dimension(own, 10))
            .on("k")
            .strategy(JoinStrategy.SALT)
            .plan();
    assertThat(shuffled.strategy()).isEqualTo(JoinStrategy.PLAIN);
    assertThat(shuffled.reason()).contains("cannot be spread");
  }

  @Test
  void aCacheAndACheckpointCanBeIsolated(@TempDir Path own) {
    Dataset<Row> cached = hotFacts(spark, 101).cache();
    try (var snapshot = Tuned.checkpoint(hotFacts(spark, 100).limit(50), own.toString())) {
      for (Dataset<Row> side : List.of(cached, snapshot.dataset())) {
        Dataset<Row> joined = forced(side, dimension(spark, 100), "full", JoinStrategy.ISOLATE);
        assertSameRows(joined, joined);
        assertThat(Operators.finalPlan(joined)).contains("Union");
      }
    } finally {
      cached.unpersist();
    }
  }

  @Test
  void anEstimateNeverCallsAUdfOnLocalRows() {
    UserDefinedFunction counted =
        udf((Integer value) -> CALLS.incrementAndGet(), DataTypes.IntegerType);
    Dataset<Row> local = spark.sql("VALUES (1), (2), (3)").select(counted.apply(col("col1")));

    assertThat(Tuned.estimateSize(local).rows()).hasValue(3);
    assertThat(CALLS).hasValue(0);
  }

  @Test
  void planningAJoinNeverCallsAUdf() {
    UserDefinedFunction counted =
        udf((Long value) -> "v" + CALLS.incrementAndGet(), DataTypes.StringType);
    Dataset<Row> named =
        dimension(spark, 4_000_000).withColumn("name", counted.apply(col("value")));

    assertThat(decisions(Tuned.saltedJoin(hotFacts(spark, 8_000_000), named, "k"))).hasSize(1);
    assertThat(CALLS).hasValue(0);
  }

  @Test
  void wideRowsAreJudgedByTheirFootersWidth(@TempDir Path own) {
    hotFacts(spark, 1_000_000)
        .withColumn("body", expr("repeat('x', 500)"))
        .write()
        .parquet(own + "/wide");
    Dataset<Row> wide = spark.read().parquet(own + "/wide");
    Dataset<Row> counts = wide.groupBy("k").count();

    assertThat(Tuned.join(wide, counts).on("k").plan().reason()).doesNotContain("too little");
  }

  @Test
  void aFilterAboveAnOuterJoinKeepsItsGuardWhenTheJoinIsSplit() {
    new RuleCheck(RuleName.SKEW_JOIN)
        .assertRewrites(
            "SELECT * FROM sales FULL JOIN stores ON store = shop"
                + " WHERE (shop IS NULL AND store = 4 OR shop >= 0) AND coalesce(int(text), 0) = 0");
  }
}
