package dev.tuned.internal.join.order;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JoinOrderTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.JOIN_ORDER);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores a ON store = a.shop JOIN stores b ON qty = b.size"
            + " AND a.low < b.high",
        "SELECT * FROM sales LEFT JOIN stores a ON store = a.shop JOIN stores b ON qty ="
            + " b.size WHERE a.size IS NULL OR a.size > b.shop",
        "SELECT * FROM sales ANTI JOIN stores a ON store = a.shop AND a.size > 1 LEFT JOIN"
            + " stores b ON qty = b.size SEMI JOIN stores c ON id = c.shop",
        "SELECT * FROM stores a JOIN (sales LEFT JOIN stores b ON qty = b.size) ON a.shop ="
            + " store WHERE coalesce(b.shop, 0) = 0"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores a ON store = a.shop JOIN stores b ON int(text) ="
            + " b.size",
        "SELECT * FROM (SELECT *, int(text) AS n FROM sales) JOIN stores a ON store = a.shop"
            + " JOIN stores b ON n = b.size",
        "SELECT * FROM sales JOIN stores a ON store = a.shop LEFT JOIN stores b ON qty = b.size"
            + " WHERE coalesce(b.size, 0) < int(text)",
        "SELECT /*+ MERGE(b) */ * FROM sales JOIN stores a ON store = a.shop JOIN stores b ON"
            + " qty = b.size",
        "SELECT * FROM sales FULL JOIN stores a ON store = a.shop JOIN stores b ON qty <=>"
            + " b.size"
      })
  void leavesAloneGuardsAndHints(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void theSelectiveJoinRunsFirst() {
    CHECK
        .withoutBroadcasts()
        .assertCuts(
            "SELECT a.name, count(*) FROM big JOIN medium a ON customer = a.k JOIN medium b ON"
                + " product = b.k WHERE b.first < 750 GROUP BY a.name",
            run -> run.work().shuffledRows(),
            1.8);
  }

  @Test
  void anOrderThatIsAsGoodStands() {
    CHECK
        .withoutBroadcasts()
        .assertDoesNotPay(
            "SELECT a.name FROM big JOIN medium b ON product = b.k JOIN medium a ON customer ="
                + " a.k WHERE b.first < 750");
  }
}
