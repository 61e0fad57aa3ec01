package dev.tuned.internal.join.filter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.testing.RuleCheck;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RuntimeFiltersTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.RUNTIME_FILTER);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM stores JOIN (SELECT store, count(*), sum(qty) FROM sales GROUP BY"
            + " store) ON store = shop WHERE size = 1",
        "SELECT * FROM stores a LEFT JOIN (SELECT * FROM sales LEFT JOIN stores ON store ="
            + " shop) b ON a.size = b.store AND a.shop = b.qty",
        "SELECT * FROM stores a JOIN (SELECT coalesce(shop, 2) AS k FROM sales LEFT JOIN"
            + " stores ON qty = size) ON a.shop = k WHERE a.size = 1",
        "SELECT * FROM sales ANTI JOIN (SELECT shop AS k FROM stores UNION ALL SELECT 4 FROM"
            + " stores) ON store = k",
        "WITH lonely AS (SELECT store FROM (SELECT /*+ REPARTITION(2) */ store FROM sales) LEFT"
            + " JOIN stores ON store = shop WHERE shop IS NULL) SELECT * FROM lonely JOIN lonely"
            + " other USING (store)",
        "SELECT * FROM sales JOIN stores ON text = region AND amount = cast(low AS"
            + " decimal(12, 2)) WHERE size > 99",
        "SELECT id FROM sales JOIN stores a ON store = a.shop JOIN stores b ON int(text) ="
            + " b.size"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores ON weight = level",
        "SELECT * FROM sales JOIN stores ON store <=> shop",
        "SELECT * FROM sales FULL JOIN stores ON store = shop",
        "SELECT * FROM (SELECT * FROM stores LIMIT 2) LEFT JOIN sales ON store = shop",
        "SELECT * FROM stores LEFT JOIN (SELECT * FROM sales LIMIT 9) ON store = shop",
        "SELECT * FROM (SELECT * FROM stores WHERE rand() < 0.5) LEFT JOIN sales ON store ="
            + " shop",
        "SELECT * FROM stores LEFT JOIN (SELECT store, sum(int(text)) FROM sales GROUP BY"
            + " store) ON store = shop"
      })
  void leavesAloneKeysThatMayChangeOrDifferInBits(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void noFilterIsBuiltFromFilesWhoseRowsDependOnTheColumnsRead(@TempDir Path folder)
      throws IOException {
    Path file = Files.writeString(folder.resolve("rows.csv"), "1,1\n2,oops\n");

    CHECK
        .withView(
            "parsed",
            spark ->
                spark.read().schema("a int, b int, _corrupt_record string").csv(file.toString()))
        .assertRefuses(
            "SELECT * FROM parsed LEFT JOIN sales ON a = store WHERE _corrupt_record > ''");
  }

  /** Events that have no match must still advance the watermark. */
  @Test
  void aStreamGetsNoFilter() {
    SparkSession spark = TestSpark.session(Map.of(TunedKeys.FORCE_APPLY, "true"));
    Dataset<Row> events = spark.readStream().format("rate").load();
    LogicalPlan joined = Plans.analyzed(events.join(spark.range(5).toDF("value"), "value"));

    assertThat(new RuntimeFilters(spark).apply(joined)).isSameAs(joined);
  }

  @Test
  void aSelectiveSideThinsTheOtherBeforeItsShuffle() {
    CHECK
        .withoutBroadcasts()
        .assertCuts(
            "SELECT name, sum(cents) FROM big JOIN medium ON customer = k WHERE first < 7500"
                + " GROUP BY name",
            run -> run.work().shuffledRows(),
            10);
  }

  @Test
  void aSelectiveSideThinsABroadcastOfManyRows() {
    CHECK.assertCuts(
        "SELECT /*+ BROADCAST(big) */ name, cents FROM medium JOIN big ON k = id WHERE first <"
            + " 7500",
        run -> run.rowsOutOf("BroadcastExchange"),
        100);
  }

  @Test
  void aSideThatHasEveryKeyMakesNoFilter() {
    CHECK.withoutBroadcasts().assertDoesNotPay("SELECT name FROM big JOIN medium ON product = k");
  }
}
