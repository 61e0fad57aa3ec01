package dev.tuned.internal.aggregate;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EarlyDistinctsTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.EARLY_DISTINCT);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT shop, size FROM stores INTERSECT SELECT store, qty FROM sales",
        "SELECT * FROM stores WHERE size NOT IN (SELECT qty FROM sales WHERE store = shop)",
        "SELECT id FROM sales a WHERE EXISTS (SELECT 1 FROM stores WHERE shop = store AND"
            + " size <> qty)",
        "SELECT id FROM sales a WHERE id < 3 OR NOT EXISTS (SELECT 1 FROM stores WHERE shop ="
            + " store AND level > weight)",
        "SELECT * FROM stores WHERE EXISTS (SELECT 1 FROM sales WHERE shop = store AND qty <"
            + " size AND id > high)"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"SELECT * FROM stores SEMI JOIN sales ON store = shop AND int(text) > size"})
  void leavesAloneAJoinThatCanFail(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void onlyTheDifferentKeysAreShuffled() {
    CHECK
        .withoutBroadcasts()
        .assertCuts(
            "SELECT count(*) FROM medium WHERE k IN (SELECT product FROM big)",
            run -> run.work().shuffledRows(),
            20);
  }

  @Test
  void uniqueKeysStayAsTheyAre() {
    CHECK.assertDoesNotPay("SELECT count(*) FROM medium WHERE k IN (SELECT id FROM big)");
  }
}
