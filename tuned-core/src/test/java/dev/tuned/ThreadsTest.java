package dev.tuned;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.max;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.cache.CacheScope;
import dev.tuned.cache.Checkpoint;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.internal.compat.Configuration;
import dev.tuned.join.JoinStrategy;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Every helper, from several threads on one session. It is also the smoke test for other Sparks.
 */
class ThreadsTest {
  private final SparkSession spark = TestSpark.session();
  @TempDir private Path folder;

  @Test
  void helpersShareASessionAndLeaveItAsItWas() {
    spark
        .range(0, 20_000, 1, 4)
        .selectExpr("id", "if(id % 10 = 9, id, 0) AS k", "id % 3 AS day")
        .write()
        .parquet(folder + "/facts");
    var settings = Configuration.entries(spark);
    ExecutorService threads = Executors.newCachedThreadPool();

    try {
      Stream.of(JoinStrategy.values())
          .map(strategy -> CompletableFuture.runAsync(() -> job(strategy), threads))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      threads.shutdown();
    }

    assertThat(Configuration.entries(spark)).isEqualTo(settings);
    assertThat(spark.sharedState().cacheManager().isEmpty()).isTrue();
  }

  private void job(JoinStrategy strategy) {
    String out = folder + "/" + strategy;
    Dataset<Row> facts = spark.read().parquet(folder + "/facts");
    Dataset<Row> names = spark.range(20_000).selectExpr("id AS k", "sha2(string(id), 256) AS name");
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      Dataset<Row> joined = Tuned.join(facts, names).on("k").strategy(strategy).plan().dataset();
      Dataset<Row> shared = Tuned.smartRepartition(joined, "day");
      Dataset<Row> byDay = shared.groupBy("day").agg(max("name"));
      try (CacheScope scope = Tuned.cacheIfReused(shared, byDay, shared)) {
        Tuned.write(byDay).parquet(out + "/by-day");
        Tuned.write(shared).partitionBy("day").parquet(out + "/all");
        assertThat(scope.report().warnings()).isEmpty();
      }
      assertThat(diagnosis.report().decisions())
          .extracting(DecisionSummary::helper)
          .containsExactly("saltedJoin", "smartRepartition", "cacheIfReused", "write", "write");
      assertThat(diagnosis.report().gaps()).allMatch(gap -> gap.startsWith("Other threads ran"));
    }
    Dataset<Row> plain = facts.join(names, "k");
    assertSameRows(
        spark.read().schema(plain.schema()).parquet(out + "/all").selectExpr(plain.columns()),
        plain);
    try (Checkpoint<Row> snapshot = Tuned.checkpoint(spark.read().parquet(out + "/by-day"), out)) {
      assertSameRows(snapshot.dataset(), plain.groupBy("day").agg(max("name")));
    }
    assertThat(Tuned.estimateSize(facts).rows()).hasValue(20_000);
    assertThat(Tuned.skew(facts, "k").isSkewed()).isTrue();
    assertThat(Tuned.check(plain).gaps()).isEmpty();
  }
}
