package dev.tuned.session;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.reuse.copy.CacheExtension;
import dev.tuned.testing.Logs;
import dev.tuned.testing.Operators;
import dev.tuned.testing.TestSpark;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** What {@code spark.tuned.enabled} does to a session that is running. */
class SwitchTest {
  private static final String ENABLED = "spark.tuned.enabled";
  private static final String PARTITIONS = "spark.sql.shuffle.partitions";

  /** Returns the plan that ran, less the numbers that differ from run to run. */
  private static String planIn(SparkSession spark) {
    Dataset<Row> query =
        spark.sql(
            """
            SELECT sum(cast(a.id AS decimal(15, 2))) FROM range(0, 2000000, 1, 2) a
            JOIN (SELECT id, -id AS b FROM range(0, 2000000, 1, 2) WHERE id % 4 = 0) b
            ON a.id = b.id AND b.b < a.id
            """);
    query.collectAsList();
    return Operators.finalPlan(query).replaceAll("#\\d+|(plan_id=|Stage |\\*\\()\\d+", "");
  }

  @Test
  void switchedOffItPlansAsPlainSparkAndSwitchedOnAgainAsBefore() {
    SparkSession spark = TestSpark.withTemplate(Map.of());
    String tuned = planIn(spark);
    String plain = planIn(TestSpark.plain(Map.of(PARTITIONS, "200")));
    assertThat(tuned).isNotEqualTo(plain);

    spark.sql("SET " + ENABLED + " = False");
    assertThat(planIn(spark)).isEqualTo(plain);
    assertThat(Configuration.entries(spark))
        .doesNotContainKey("spark.sql.bucketing.coalesceBucketsInJoin.enabled");

    spark.conf().unset(ENABLED);
    assertThat(planIn(spark)).isEqualTo(tuned);
  }

  @Test
  void theUsersOwnValuesAreNeitherWithdrawnNorReplaced() {
    SparkSession spark = TestSpark.withTemplate(Map.of());
    spark.conf().set(PARTITIONS, 5);
    spark.conf().set(ENABLED, false);
    spark.range(1).count();
    spark.conf().set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "3m");
    assertThat(spark.conf().get(PARTITIONS)).isEqualTo("5");

    spark.conf().set(ENABLED, true);
    spark.range(1).count();
    assertThat(spark.conf().get(PARTITIONS)).isEqualTo("5");
    assertThat(spark.conf().get("spark.sql.adaptive.advisoryPartitionSizeInBytes")).isEqualTo("3m");
    assertThat(spark.conf().get("spark.sql.bucketing.coalesceBucketsInJoin.enabled"))
        .isEqualTo("true");
  }

  @Test
  void theJarAloneChangesNoPlan() {
    assertThat(planIn(TestSpark.session(Map.of()))).isEqualTo(planIn(TestSpark.plain(Map.of())));
  }

  @Test
  void aKeyMistypedAtRunTimeIsReportedOnce() {
    SparkSession spark = TestSpark.session(Map.of("spark.tuned.enabeld", "false"));

    assertThat(Logs.of(Level.WARN, () -> spark.range(spark.range(2).count()).count()))
        .singleElement()
        .asString()
        .contains("spark.tuned.enabeld", "the nearest is " + ENABLED);
  }

  @Test
  void theOracleHasNoneOfTunedsRules() {
    assertThat(CacheExtension.isLoadedIn(TestSpark.session())).isTrue();
    assertThat(CacheExtension.isLoadedIn(TestSpark.plain(Map.of()))).isFalse();
  }
}
