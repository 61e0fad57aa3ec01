package dev.tuned.internal.aggregate;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EarlyAggregatesTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.EARLY_AGGREGATE);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT region, count(*), count(qty, amount), sum(qty), avg(qty), sum(amount),"
            + " avg(amount), sum(price), avg(price), sum(wide), min(day), max(text), count(DISTINCT"
            + " qty) FROM sales JOIN stores ON store = shop GROUP BY region",
        "SELECT region, sum(size), sum(qty * size), min(size), sum(CASE WHEN size > 1 THEN"
            + " amount WHEN size = 0 THEN price ELSE 0 END), sum(qty) FILTER (WHERE size > 0 AND qty"
            + " > 0) FROM sales JOIN stores ON store = shop GROUP BY region",
        "SELECT region, count(*), sum(1), count(qty), sum(coalesce(qty, 7)), max(if(qty IS"
            + " NULL, 1, null)) FROM stores LEFT JOIN sales ON store = shop GROUP BY region",
        "SELECT coalesce(text, region), count(*), sum(qty) FROM sales FULL JOIN stores ON"
            + " store = shop AND qty < size GROUP BY 1",
        "SELECT count(*), sum(qty), avg(amount) FROM sales JOIN stores ON store = shop WHERE"
            + " size > 99",
        "SELECT DISTINCT region, text FROM sales JOIN stores ON store = shop AND qty <> size",
        "SELECT text, count(*) FROM sales ANTI JOIN stores ON store = shop GROUP BY text",
        "SELECT k, count(*), sum(v), avg(v) FROM (SELECT store AS k, qty AS v FROM sales"
            + " UNION ALL SELECT 1, size FROM stores) GROUP BY k"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT region, sum(huge) FROM sales JOIN stores ON store = shop GROUP BY region",
        "SELECT region, sum(int(text)), max(int(text)) FROM sales JOIN stores ON store = shop"
            + " GROUP BY region",
        "SELECT int(text), count(*) FROM sales JOIN stores ON store = shop GROUP BY 1"
      })
  void rowsThatTheJoinDropsFailNothing(String sql) {
    CHECK.assertRewrites(sql);
  }

  @Test
  void aSumThatOverflowsStillFails() {
    CHECK.assertFailsAlike(
        "SELECT sum(huge) FROM sales JOIN stores ON store = size * 1.0 + 4", "overflow");
  }

  @Test
  void withoutAnsiModeItWrapsAround() {
    CHECK
        .with("spark.sql.ansi.enabled", "false")
        .assertRewrites("SELECT sum(huge) FROM sales JOIN stores ON store = size + 4");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT region, collect_list(qty) FROM sales JOIN stores ON store = shop GROUP BY"
            + " region",
        "SELECT region, try_sum(huge) FROM sales JOIN stores ON store = shop GROUP BY region",
        "SELECT region, stddev(qty) FROM sales JOIN stores ON store = shop GROUP BY" + " region",
        "SELECT string(weight), string(level), count(*) FROM sales JOIN stores ON weight ="
            + " level GROUP BY 1, 2",
        "SELECT region, sum(n) FROM (SELECT store, int(text) AS n FROM sales) JOIN stores ON"
            + " store = shop GROUP BY region",
        "SELECT e, count(*) FROM (SELECT EXISTS (SELECT 1 FROM stores WHERE high = (qty | 1)) AS e"
            + " FROM (SELECT * FROM stores ORDER BY size) JOIN sales ON store = shop) GROUP BY e",
        "SELECT count(*) FROM sales, stores"
      })
  void leavesAloneWhatCannotBeSplit(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void aValueThatDoublesInSizeAtEachJoinIsNotFollowedAllTheWayDown() {
    String rows = "SELECT id, qty FROM sales";
    for (int join = 0; join < 20; join++) {
      rows =
          "SELECT id, if(qty > -9, qty, 0) qty FROM (" + rows + ") LEFT JOIN stores ON id = high";
    }
    CHECK.assertRewrites("SELECT id, sum(qty) FROM (" + rows + ") GROUP BY id");
  }

  @Test
  void aFactThatRepeatsItsKeysIsJoinedOnceForEach() {
    CHECK.assertCuts(
        "SELECT name, kind, sum(cents) FROM big JOIN medium ON product = k GROUP BY name, kind",
        run -> run.rowsOutOf("Join"),
        1000);
  }

  @Test
  void keysThatHardlyRepeatStayAsTheyAre() {
    CHECK.assertDoesNotPay(
        "SELECT name, kind, sum(cents) FROM big JOIN medium ON id = first GROUP BY name, kind");
  }
}
