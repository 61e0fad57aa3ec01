package dev.tuned.internal.aggregate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WindowTotalsTest {
  private static final RuleCheck CHECK =
      new RuleCheck(RuleName.WINDOW_TOTAL).with("spark.sql.adaptive.enabled", "true");

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT *, sum(amount) OVER (), count(*) OVER (), avg(price) OVER () FROM sales",
        "SELECT *, count(*) OVER (), max(day) OVER () FROM sales WHERE id < 0",
        "SELECT *, avg(wide) OVER w, min(qty) OVER w FROM sales WINDOW w AS (PARTITION BY store)",
        "SELECT id, sum(qty) OVER (PARTITION BY id) FROM sales",
        "SELECT id, sum(qty) OVER (PARTITION BY qty, amount, text) FROM sales",
        "SELECT id, round(stddev(qty) OVER (PARTITION BY store % 2, 1), 9) FROM sales",
        "SELECT id, count(qty) OVER (PARTITION BY array(store, qty)) FROM sales",
        "SELECT id, sum(size) OVER (PARTITION BY region) FROM sales LEFT JOIN stores ON store ="
            + " shop",
        "SELECT store, sum(amount) / sum(sum(amount)) OVER () FROM sales GROUP BY store",
        "SELECT rank() OVER (PARTITION BY store ORDER BY id), sum(qty) OVER () FROM sales",
        "SELECT id FROM (SELECT *, max(qty) OVER (PARTITION BY store) m FROM sales) WHERE qty = m"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT sum(qty) OVER (ORDER BY id) FROM sales",
        "SELECT sum(huge) OVER (PARTITION BY store) FROM sales LIMIT 1",
        "SELECT sum(qty) OVER (ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) FROM sales",
        "SELECT sum(qty) OVER (), first(qty) OVER () FROM sales",
        "SELECT max(weight) OVER () FROM sales",
        "SELECT sum(qty) OVER (PARTITION BY weight) FROM sales",
        "SELECT sum(qty) OVER () FROM (SELECT * FROM sales LIMIT 9)",
        "SELECT sum(qty) OVER () FROM (SELECT * FROM sales ORDER BY id)",
        "SELECT sum(qty) OVER (PARTITION BY store) FROM (SELECT * FROM sales DISTRIBUTE BY store)",
        "SELECT sum(qty) OVER (PARTITION BY store), rank() OVER (PARTITION BY store ORDER BY id)"
            + " FROM sales",
        "SELECT sum(n) OVER () FROM (SELECT int(text) n, store FROM sales) JOIN stores ON store ="
            + " shop"
      })
  void leavesAloneWhatDependsOnOrderOrLayout(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void aTotalStillGuardsACast() {
    CHECK.assertRewrites(
        "SELECT id FROM (SELECT *, max(huge) OVER (PARTITION BY store) most FROM sales)"
            + " WHERE most < 1000 AND int(text) > 1");
  }

  @Test
  void aJoinStillPrunesPartitionsByTheWindowsKey(@TempDir Path folder) {
    RuleCheck check =
        CHECK.withView(
            "stored",
            spark -> {
              spark
                  .table("sales")
                  .write()
                  .mode("ignore")
                  .partitionBy("store")
                  .parquet(folder + "/t");
              return spark.read().parquet(folder + "/t");
            });
    String totals = "SELECT store, sum(qty) OVER (PARTITION BY store) FROM stored";

    check.assertRewrites(totals);
    check.assertRefuses("SELECT * FROM (" + totals + ") JOIN stores ON store = shop");
    check.assertRewrites("SELECT * FROM (" + totals + ") WHERE store IN (SELECT shop FROM stores)");
  }

  @Test
  void aSumThatOverflowsFails() {
    CHECK.assertFailsAlike("SELECT sum(huge) OVER (PARTITION BY store) FROM sales", "overflow");
  }

  @Test
  void tenWindowsReadTheTableNoMoreThanFourTimes() {
    String totals =
        IntStream.rangeClosed(2, 11)
            .mapToObj("sum(qty) OVER (PARTITION BY id %% %d)"::formatted)
            .collect(Collectors.joining(", "));
    assertThat(Plans.leaves(CHECK.forcedPlan("SELECT " + totals + " FROM sales"))).hasSize(4);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "PARTITION BY id % 7", "PARTITION BY if(id % 101 = 0, id, null)"})
  void theRowsOfLargeGroupsAreNotShuffled(String window) {
    CHECK.assertCuts(
        "SELECT sum(total) FROM (SELECT count(*) OVER (%s) total FROM range(0, 6000000, 1, 2))"
            .formatted(window),
        run -> run.work().shuffledRows(),
        20);
  }

  @Test
  void smallGroupsStayAsTheyAre() {
    CHECK.assertDoesNotPay("SELECT id, sum(cents) OVER (PARTITION BY id div 4) FROM big");
  }
}
