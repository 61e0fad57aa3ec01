package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.byUdf;
import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.only;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.sum;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.CacheSummary;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.testing.TestSpark;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class PlantedCachesTest {
  private final SparkSession spark = TestSpark.session();
  private final Dataset<Row> hashes = spark.range(0, 20_000, 1, 2).selectExpr("xxhash64(id) as h");

  @Test
  void recomputedByConsumersThatFilterDifferently() {
    var calls = spark.sparkContext().longAccumulator();
    UDF1<Long, Long> counted =
        id -> {
          calls.add(1);
          return id;
        };
    Dataset<Row> shared =
        spark
            .range(0, 100_000, 1, 2)
            .select(
                udf(counted, DataTypes.LongType).asNondeterministic().apply(col("id")).as("id"));
    List<Row> results = new ArrayList<>();
    Runnable consumers =
        () -> {
          results.addAll(shared.where("id % 2 = 0").agg(sum("id")).collectAsList());
          results.addAll(shared.where("id % 3 = 0").agg(max("id")).collectAsList());
        };

    Report before = live(spark, consumers);
    Finding finding = only("recomputed", before);

    assertThat(finding.evidence()).contains("Dataset", "2 actions");
    assertThat(finding.remedy()).contains("Tuned.cacheIfReused");
    Report after =
        live(
            spark,
            () -> {
              shared.cache();
              consumers.run();
              shared.unpersist(true);
            });
    assertThat(after.findings()).extracting(Finding::rule).isSubsetOf("udf");
    assertThat(after.caches()).singleElement().extracting(CacheSummary::reads).isEqualTo(2L);
    assertThat(results.subList(2, 4)).isEqualTo(results.subList(0, 2));
    assertThat(calls.sum()).as("twice before, and once after").isEqualTo(300_000);
  }

  @Test
  void tablesJoinedInOtherWaysAreNotRecomputed() {
    Dataset<Row> pairs = spark.range(0, 100_000, 1, 2).join(spark.range(10).toDF("k"));

    cleared(
        "recomputed",
        spark,
        () -> {
          run(pairs.where("id % 10 = k").select(byUdf(col("id"))));
          run(pairs.where("id % 7 = k").select(byUdf(col("id"))));
        });
  }

  @Test
  void aJoinThatGetsNoConditionIsRecomputed() {
    Dataset<Row> pairs = spark.range(0, 10_000, 1, 2).join(spark.range(10).toDF("k"));

    Finding finding =
        drawn(
            "recomputed",
            spark,
            () -> {
              run(pairs.select(byUdf(expr("10 * id + k"))));
              run(pairs.select(byUdf(expr("10 * id - k"))));
            });

    assertThat(finding.evidence()).contains("Dataset (Join)", "2 actions");
  }

  @Test
  void recomputedRdd() {
    JavaRDD<Long> shared = spark.range(0, 100_000, 1, 2).javaRDD().map(id -> id + 1);
    Runnable consumers =
        () -> {
          shared.count();
          shared.reduce(Long::sum);
        };

    assertThat(drawn("recomputed", spark, consumers).evidence()).contains("RDD (PlantedCachesTest");
    Report after =
        report(
            spark,
            () -> {
              shared.cache();
              consumers.run();
              shared.unpersist(true);
            });
    assertThat(after.findings()).isEmpty();
  }

  @Test
  void unusedCache() {
    Finding finding =
        drawn(
            "cache-unused",
            spark,
            () -> {
              run(hashes.cache());
              hashes.unpersist(true);
            });

    assertThat(finding.evidence()).contains("DataFrame", "not read again");
    cleared("cache-unused", spark, () -> run(hashes));
  }

  @Test
  void cacheReadTwiceByOneQueryIsUsed() {
    cleared(
        "cache-unused",
        spark,
        () -> {
          hashes.cache();
          run(hashes.where("h > 0").union(hashes.where("h < 0")));
          hashes.unpersist(true);
        });
  }

  @Test
  void leakUntilReleasedAndOnlyInTheScopeThatStoredIt() {
    Dataset<Row> secret = hashes.where("cast(h as string) <> 'classified'");
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      run(secret.cache());
      run(secret);

      Report leaking = diagnosis.report();
      Report later = live(spark, () -> run(secret));
      secret.unpersist();

      assertThat(leaking.findings("cache-leak")).hasSize(1);
      assertThat(leaking.toJson()).doesNotContain("classified");
      assertThat(later.findings()).isEmpty();
      assertThat(later.caches()).singleElement().matches(cache -> !cache.storedInScope());
      assertThat(diagnosis.report().findings("cache-leak")).isEmpty();
    } finally {
      secret.unpersist(true);
    }
  }
}
