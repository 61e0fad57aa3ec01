package dev.tuned.internal.aggregate;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExpandAggregatesTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.EXPAND_AGGREGATE);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT store, text, grouping_id(), count(*), sum(store), avg(amount), min(qty) FROM"
            + " sales GROUP BY CUBE(store, text)",
        "SELECT store, count(*) FROM sales WHERE id < 0 GROUP BY ROLLUP(store)",
        "SELECT store, qty % 2, count(*), count(DISTINCT text) FROM sales GROUP BY GROUPING"
            + " SETS ((store), (store), (qty % 2), ())",
        "SELECT region, text, sum(amount) FROM sales JOIN stores ON store = shop GROUP BY"
            + " ROLLUP(region, text)"
      })
  void rollupsGivePlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT store, count(*), count(DISTINCT qty), count(DISTINCT text, qty),"
            + " count(DISTINCT 1), sum(amount) FROM sales GROUP BY store",
        "SELECT store, count(*), sum(amount), count(DISTINCT if(store = 1, qty, null)),"
            + " sum(DISTINCT CASE WHEN id > 30 AND store > 0 THEN qty END), avg(DISTINCT qty) FILTER"
            + " (WHERE text = '1' AND store > 0) FROM sales GROUP BY store",
        "SELECT sum(DISTINCT price) FILTER (WHERE id < 5), avg(DISTINCT if(id > 9, price, null))"
            + " FROM sales",
        "SELECT max(text), count(DISTINCT qty), count(DISTINCT if(id > 9, qty, null)) FROM"
            + " sales",
        "SELECT count(*), count(DISTINCT qty), count(DISTINCT if(id > 9, qty, null)) FROM"
            + " sales WHERE id < 0",
        "SELECT count(DISTINCT if(store < 6, int(text), null)), count(DISTINCT if(store < 3,"
            + " int(text), null)) FROM sales"
      })
  void distinctCountsGivePlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT store, first(qty) FROM sales GROUP BY ROLLUP(store)",
        "SELECT weight, count(*) FROM sales GROUP BY ROLLUP(weight)",
        "SELECT count(DISTINCT qty), count(DISTINCT if(id > 9, qty, null)) FROM sales GROUP BY"
            + " session_window(timestamp(day), '2 days')",
        "SELECT count(DISTINCT qty) FROM sales"
      })
  void leavesAloneWhatCannotBeSplit(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void handsNoAggregateToADatabaseThatMayCompareKeysOtherwise() {
    CHECK
        .with("spark.sql.catalog.db", JDBCTableCatalog.class.getName())
        .with("spark.sql.catalog.db.url", "jdbc:h2:mem:distincts")
        .assertRefuses(
            "SELECT count(DISTINCT user_name), count(DISTINCT if(is_admin, user_name, null)) FROM"
                + " db.INFORMATION_SCHEMA.USERS");
  }

  @Test
  void aCubeOfFewValuesCopiesOnlyItsGroups() {
    CHECK.assertCuts(
        "SELECT channel, cents, sum(product) FROM big GROUP BY CUBE(channel, cents)",
        run -> run.rowsOutOf("Expand"),
        1000);
  }

  @Test
  void aRollupOfUniqueKeysStaysAsItIs() {
    CHECK.assertDoesNotPay(
        "SELECT channel, id, sum(product) FROM big GROUP BY ROLLUP(channel, id)");
  }
}
