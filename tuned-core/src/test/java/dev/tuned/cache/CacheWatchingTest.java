package dev.tuned.cache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheDecision.Action;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.streaming.StreamingQueryException;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import scala.Option;

/** Scopes that are not told their consumers, and sessions that lack the extension. */
class CacheWatchingTest extends CacheFixture {
  @TempDir Path folder;

  @Test
  void explainIsNoUseAndAWriteIsOne() {
    Dataset<Row> shared = costly();
    try (CacheScope scope = open(shared)) {
      total(shared).queryExecution().executedPlan();
      byKey(shared).queryExecution().executedPlan();
      shared.write().option("path", folder + "/table").saveAsTable("written");
      byKey(shared).queryExecution().executedPlan();
      settle();
      assertThat(storedNames()).isEmpty();
      assertThat(scope.decision().action()).isEqualTo(Action.WATCH);

      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(storedNames()).hasSize(1);
      assertThat(rows(shared.drop("text"))).hasSize(100);
      assertThat(CALLS).hasValue(200);
      assertThat(scope.decision().summary()).contains("STORE 3 columns", "2 uses");
    } finally {
      spark.sql("DROP TABLE IF EXISTS written");
    }
  }

  @Test
  void aQueryThatWasExplainedFirstAndAnRddAreUses() {
    Dataset<Row> shared = costly();
    try (CacheScope scope = open(shared)) {
      Dataset<Row> explained = total(shared);
      explained.queryExecution().executedPlan();
      rows(explained);
      explained.collectAsList();
      assertThat(byKey(shared).javaRDD().count()).isEqualTo(4);
      CALLS.set(0);
      rows(total(shared));
      assertThat(CALLS).hasValue(0);
      assertThat(scope.decision().stores()).isTrue();
    }
    try (CacheScope scope = open(shared)) {
      Dataset<Row> explained = total(shared);
      explained.queryExecution().executedPlan();
      explained.collectAsList();
      rows(byKey(shared));
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }

  @Test
  void aCheapPlanIsNeverStored() {
    Dataset<Row> shared = spark.range(100).selectExpr("id % 4 AS k", "2 * id AS twice");
    try (CacheScope scope = open(shared)) {
      for (int use = 0; use < 3; use++) {
        assertThat(value(total(shared))).isEqualTo(9900);
      }
      assertThat(storedNames()).isEmpty();
      assertThat(scope.decision().summary()).contains("RECOMPUTE", "cheap scan");
    }
  }

  @Test
  void costlyColumnsThatNoUseHasReadAreLeftOut() {
    Dataset<Row> shared =
        costly()
            .withColumn("a", counted("k"))
            .withColumn("b", counted("a"))
            .withColumn("c", counted("b"));
    try (CacheScope scope = open(shared)) {
      for (int use = 0; use < 3; use++) {
        assertThat(value(total(shared))).isEqualTo(9900);
      }
      assertThat(CALLS).hasValue(200);
      assertThat(scope.decision().columns()).containsExactly("id", "k", "twice");
      assertThat(value(shared.selectExpr("sum(c)"))).isEqualTo(1200);
    }
  }

  @Test
  void aWideJoinIsStoredOnlyOnceItsUsesRepeatTheirColumns() {
    Dataset<Row> shared = wide("a").join(wide("b"), "id");

    try (CacheScope scope = open(shared)) {
      for (int use = 0; use < 4; use++) {
        rows(shared.selectExpr("max(a" + use + ")"));
        assertThat(storedNames()).as("use %d", use).isEmpty();
      }
      rows(shared.selectExpr("min(a0)"));
      rows(shared.selectExpr("min(a1)"));

      assertThat(scope.decision().columns()).containsExactly("a0", "a1", "a2", "a3");
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  private Dataset<Row> wide(String prefix) {
    Stream<String> numbers =
        IntStream.range(0, 60).mapToObj(n -> "id | " + n + " AS " + prefix + n);
    spark
        .range(0, 100, 1, 1)
        .selectExpr(Stream.concat(Stream.of("id"), numbers).toArray(String[]::new))
        .write()
        .parquet(folder + "/" + prefix);
    return spark.read().parquet(folder + "/" + prefix);
  }

  @Test
  void foreachBatchWithTwoSinks() throws IOException, TimeoutException, StreamingQueryException {
    Path input = Files.createDirectory(folder.resolve("input"));
    for (int file = 0; file < 5; file++) {
      Files.writeString(input.resolve(file + ".txt"), (file + "\n").repeat(10));
    }
    List<Integer> storedAfterBoth = new CopyOnWriteArrayList<>();
    VoidFunction2<Dataset<Row>, Long> sinks =
        (batch, id) -> {
          try (CacheScope scope = Tuned.cache(batch).uses(2).open()) {
            batch.write().mode("append").json(folder + "/one");
            batch.write().mode("append").format("noop").save();
            settle();
            storedAfterBoth.add(storedNames().size() + scope.report().warnings().size());
          }
        };
    spark
        .readStream()
        .option("maxFilesPerTrigger", 1)
        .text(input.toString())
        .selectExpr("bigint(value) AS id")
        .withColumn("twice", counted("id"))
        .writeStream()
        .trigger(Trigger.AvailableNow())
        .foreachBatch(sinks)
        .start()
        .awaitTermination();
    assertThat(CALLS).hasValue(50);
    assertThat(storedAfterBoth).containsExactly(0, 0, 0, 0, 0);
    assertThat(value(total(spark.read().schema("twice long").json(folder + "/one"))))
        .isEqualTo(200);
  }

  @Test
  void withoutTheExtensionItStoresNothingAndSaysSo() throws ReflectiveOperationException {
    Dataset<Row> shared = costly(sessionWithoutExtensions());
    try (CacheScope scope = open(shared, total(shared), byKey(shared))) {
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(storedNames()).isEmpty();
      assertThat(scope.decision().summary()).contains("RECOMPUTE", "no Tuned extension");
    }
  }

  /** Returns a session like one that was live before the jar was added, as in a notebook. */
  private SparkSession sessionWithoutExtensions() throws ReflectiveOperationException {
    Constructor<?> widest =
        Collections.max(
            List.of(spark.getClass().getDeclaredConstructors()),
            Comparator.comparingInt(Constructor::getParameterCount));
    Object[] arguments = new Object[widest.getParameterCount()];
    Arrays.fill(arguments, new scala.collection.immutable.HashMap<>());
    arguments[0] = spark.sparkContext();
    arguments[1] = Option.apply(spark.sharedState());
    arguments[2] = Option.empty();
    arguments[3] = new SparkSessionExtensions();
    widest.setAccessible(true);
    return (SparkSession) widest.newInstance(arguments);
  }
}
