package dev.tuned.cache;

import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.sum;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tuned.Tuned;
import dev.tuned.decision.Decision;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a scope with named consumers decides, and that the decision has its effect. */
class CacheDecisionTest extends CacheFixture {
  private static final Map<String, String> NO_BROADCAST =
      Map.of("spark.sql.autoBroadcastJoinThreshold", "-1");

  @TempDir Path folder;

  @Test
  void twoConsumersCallTheUdfOnceARow() {
    List<String> expected = rows(byKey(costly()));
    rows(total(costly()));
    assertThat(CALLS.getAndSet(0)).isEqualTo(200);

    Dataset<Row> shared = costly();
    Dataset<Row> total = total(shared);
    Dataset<Row> byKey = byKey(shared);
    try (CacheScope scope = open(shared, total, byKey)) {
      assertThat(value(total)).isEqualTo(9900);
      assertThat(storedNames())
          .singleElement()
          .asString()
          .matches(".*cacheIfReused.*\\(k, twice\\)");
      assertThat(rows(byKey)).isEqualTo(expected);
      assertThat(CALLS).hasValue(100);
      CacheReport report = scope.report();
      assertThat(report.decision().columns()).containsExactly("k", "twice");
      assertThat(report.decision().reason()).contains("2 reads", "user code");
      assertThat(report.hits()).isEqualTo(2);
      assertThat(report.stored().bytes()).isBetween(100L * 16, 100L * 32);
      assertThat(report.warnings()).isEmpty();
    }
  }

  @Test
  void aConsumerOfManyCheapColumnsComputesItsOwnRows() {
    Stream<String> cheap = IntStream.range(0, 300).mapToObj(n -> "id AS copy" + n);
    Dataset<Row> shared =
        costly().selectExpr(Stream.concat(Stream.of("*"), cheap).toArray(String[]::new));
    try (CacheScope scope = open(shared, total(shared), shared, byKey(shared))) {
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(shared.collectAsList())
          .hasSize(100)
          .allMatch(row -> row.<Long>getAs("twice") == 2 * row.<Long>getAs("copy299"));
      assertThat(rows(byKey(shared))).hasSize(4);
      assertThat(scope.decision().columns()).containsExactly("k", "twice");
      assertThat(CALLS).hasValue(200);
    }
  }

  @Test
  void openingRunsNothingEvenOnLocalRows() {
    List<Long> ids = LongStream.range(0, 100).boxed().toList();
    Dataset<Row> shared =
        spark.createDataset(ids, Encoders.LONG()).withColumn("twice", counted("value"));
    Dataset<Row> highest = shared.agg(max("twice"));
    List<CacheScope> scopes = new ArrayList<>();
    assertThat(Work.of(spark, () -> scopes.add(open(shared, total(shared), highest))).jobs())
        .isZero();
    try (CacheScope scope = scopes.get(0)) {
      assertThat(CALLS).hasValue(0);
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(value(highest)).isEqualTo(198);
      assertThat(CALLS).hasValue(100);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void oneConsumerStoresNothing() {
    Dataset<Row> shared = costly();
    List<Decision> heard = new ArrayList<>();
    Decisions.Subscription subscription = Decisions.listen(heard::add);
    try (subscription;
        CacheScope scope = open(shared, total(shared), shared.limit(3))) {
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(storedNames()).isEmpty();
      assertThat(heard).containsExactly(scope.decision());
      assertThat(scope.decision().summary()).contains("RECOMPUTE", "only once");
    }
  }

  @Test
  void aBareParquetScanIsNotStoredButParsingIs() {
    costly().write().parquet(folder + "/parquet");
    Dataset<Row> scan = spark.read().parquet(folder + "/parquet");
    try (CacheScope scope = open(scan, scan.where("id = 1"), scan.where("id > 98"), total(scan))) {
      assertThat(scan.where("id = 1").count() + scan.where("id > 98").count()).isEqualTo(2);
      assertThat(storedNames()).isEmpty();
      assertThat(scope.decision().reason()).contains("cheap scan");
    }
    scan.write().json(folder + "/json");
    Dataset<Row> json = spark.read().schema(scan.schema()).json(folder + "/json");
    Function<Dataset<Row>, Dataset<Row>> highest = rows -> rows.agg(max("twice"));
    Dataset<Row> parsed = scan.selectExpr("k", "from_json(text, 'a long').a AS twice");
    for (Dataset<Row> shared : List.of(json, parsed)) {
      try (CacheScope scope =
          Tuned.cache(shared).consumers(total(shared), highest.apply(shared)).open()) {
        rows(total(shared));
        assertThat(scope.decision().reason()).contains("parsing");
        assertThat(storedNames()).hasSize(1);
      }
    }
  }

  @Test
  void aCostlyColumnThatNoConsumerReadsDoesNotCount() {
    Dataset<Row> shared = spark.range(100).withColumn("twice", counted("id"));
    try (CacheScope scope = open(shared, shared.agg(sum("id")), shared.agg(max("id")))) {
      assertThat(value(shared.agg(sum("id")))).isEqualTo(4950);
      assertThat(scope.decision().stores()).isFalse();
    }
  }

  @Test
  void aDatabaseIsQueriedEachTimeForItMayHaveChanged() throws SQLException {
    String url = "jdbc:h2:mem:cache";
    try (Connection connection = DriverManager.getConnection(url);
        Statement sql = connection.createStatement()) {
      sql.execute("CREATE TABLE t AS SELECT x % 4 AS k, x AS twice FROM SYSTEM_RANGE(1, 100)");
      Dataset<Row> shared = spark.read().jdbc(url, "t", new Properties());
      try (CacheScope scope = open(shared, total(shared), byKey(shared))) {
        assertThat(value(total(shared))).isEqualTo(5050);
        sql.execute("DELETE FROM t");
        assertThat(byKey(shared).collectAsList()).isEmpty();
        assertThat(scope.decision().reason()).contains("a database").doesNotContain(url);
      }
    }
  }

  @Test
  void aShuffledJoinRunsOnce() {
    SparkSession session = TestSpark.session(NO_BROADCAST);
    Dataset<Row> facts = session.range(1000).selectExpr("id", "id % 4 AS k");
    Dataset<Row> branch = facts.join(session.range(1000).selectExpr("id", "2 * id AS twice"), "id");
    Dataset<Row> shared =
        branch.where("k = 0").union(branch.where("k > 0")).select("twice", "id", "k");
    List<String> expected = rows(byKey(shared));
    try (CacheScope scope = open(shared, total(shared), byKey(shared))) {
      assertThat(value(total(shared))).isEqualTo(999_000);
      Work second = Work.of(spark, () -> assertThat(rows(byKey(shared))).isEqualTo(expected));
      assertThat(second.shuffledRows()).isLessThan(50);
      assertThat(scope.decision().columns()).containsExactly("twice", "k");
    }
  }

  @Test
  void aSelfJoinCountsTwice() {
    Dataset<Row> shared = matched(spark);
    Dataset<Row> pairs = pairsOf(shared);
    try (CacheScope scope = open(shared, pairs)) {
      assertThat(value(pairs)).isEqualTo(19);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void aSelfJoinWhoseShuffleSparkReusesIsNotStored() {
    Dataset<Row> shared = matched(TestSpark.session(NO_BROADCAST));
    Dataset<Row> pairs = pairsOf(shared);
    try (CacheScope scope = open(shared, pairs)) {
      assertThat(value(pairs)).isEqualTo(19);
      assertThat(scope.decision().summary()).contains("RECOMPUTE", "reuses one shuffle");
    }
  }

  /** Returns a plan that is costly but cannot fail, as only such a one is stored for joins. */
  private static Dataset<Row> matched(SparkSession session) {
    return session.range(100).selectExpr("id", "string(id) rlike '7' AS lucky");
  }

  private static Dataset<Row> pairsOf(Dataset<Row> rows) {
    return rows.as("a").join(rows.as("b"), "id").selectExpr("count_if(a.lucky AND b.lucky)");
  }

  @Test
  void readsInSubqueriesViewsAndCommonTablesCount() {
    Dataset<Row> shared = costly();
    shared.createOrReplaceTempView("costly");
    for (String query :
        List.of(
            "SELECT count(*) FROM costly WHERE twice > (SELECT avg(twice) FROM costly)",
            "WITH c AS (SELECT twice FROM costly) SELECT count(*) FROM"
                + " (SELECT * FROM c WHERE twice < 50 UNION ALL SELECT * FROM c WHERE twice >= 150)")) {
      Dataset<Row> consumer = spark.sql(query);
      try (CacheScope scope = open(shared, consumer)) {
        assertThat(value(consumer)).isEqualTo(50);
        assertThat(CALLS.getAndSet(0)).isEqualTo(100);
        assertThat(scope.decision().columns()).containsExactly("twice");
      }
    }
    spark.catalog().dropTempView("costly");
  }

  @Test
  void aBroadcastHintSurvives() {
    SparkSession session = TestSpark.session(NO_BROADCAST);
    Dataset<Row> shared = broadcast(costly(session)).select("id", "twice");
    Dataset<Row> joined = session.range(1000).join(shared, "id");
    try (CacheScope scope = open(shared, joined, total(shared))) {
      assertThat(Work.of(spark, joined::collectAsList).shuffledRows()).isZero();
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }

  @Test
  void theSwitchAndAStreamLeaveSparkAlone() {
    Dataset<Row> shared = costly(TestSpark.session(Map.of("spark.tuned.enabled", "false")));
    try (CacheScope scope = open(shared, total(shared), byKey(shared))) {
      rows(total(shared));
      rows(byKey(shared));
      assertThat(CALLS).hasValue(200);
      assertThat(scope.decision().reason()).contains("spark.tuned.enabled");
    }
    try (CacheScope scope = open(spark.readStream().format("rate").load())) {
      assertThat(scope.decision().reason()).contains("stream");
    }
  }

  @Test
  void saysWhichConsumersItCannotServe() {
    Dataset<Row> shared = costly();
    Dataset<Row> early = total(shared);
    early.collectAsList();
    try (CacheScope scope = open(shared, early, spark.range(3), shared.select(col("twice")))) {
      assertThat(scope.report().warnings())
          .satisfiesExactly(
              first -> assertThat(first).contains("Consumer 1", "before the scope opened"),
              second -> assertThat(second).contains("Consumer 2", "built on the shared"));
    }
  }

  @Test
  void refusesBadOptionsOnTheSpot() {
    CacheBuilder builder = Tuned.cache(costly());
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.uses(0))
        .withMessageContaining("0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.storageLevel(StorageLevel.NONE()))
        .withMessageContaining("stores nothing");
  }
}
