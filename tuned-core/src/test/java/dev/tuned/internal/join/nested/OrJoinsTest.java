package dev.tuned.internal.join.nested;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OrJoinsTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.OR_JOIN);

  @ParameterizedTest
  @ValueSource(strings = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"})
  void everyTypeOfJoinGivesPlainSparksRows(String type) {
    CHECK.assertRewrites(
        "SELECT * FROM sales %s JOIN stores ON store = shop OR qty = size".formatted(type));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores ON (store <=> shop AND qty < size OR weight = level"
            + " OR id = low AND store = size) AND id <> high",
        "SELECT * FROM sales JOIN stores ON store IN (shop, size, low)",
        "SELECT * FROM sales JOIN stores ON (store <=> shop OR store <=> size) AND int(text) >"
            + " size",
        "SELECT * FROM stores WHERE low = 3 OR EXISTS (SELECT 1 FROM sales WHERE id = high OR"
            + " qty = low)",
        "SELECT * FROM sales FULL JOIN stores ON store = shop OR store = size WHERE (shop IS NULL"
            + " AND store = 4 OR shop >= 0) AND coalesce(int(text), 0) = 0"
      })
  void otherConditionsDoToo(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores ON store = shop OR qty < size",
        "SELECT * FROM sales JOIN stores ON store = shop OR int(text) = size",
        "SELECT * FROM sales FULL JOIN stores ON (store <=> shop OR store <=> size) AND int(text) >"
            + " 0",
        "SELECT /*+ BROADCAST(big) */ * FROM sales JOIN big ON store IN (customer, product,"
            + " channel, cents)",
        "SELECT * FROM sales LEFT JOIN stores ON store = shop OR weight = level",
        "SELECT * FROM (SELECT * FROM sales LIMIT 9) LEFT JOIN stores ON store = shop OR qty"
            + " = size"
      })
  void leavesAloneWhatHasNoKeyOrCanFail(String sql) {
    CHECK.assertRefuses(sql);
  }

  /** Plain Spark would test thirty billion pairs. */
  @Test
  void aLargeJoinRunsByKeys() {
    RuleCheck.Run run =
        CHECK.measured("SELECT count(*) FROM big JOIN medium ON id = k OR id = first");

    assertThat(run.rows()).endsWith("[39999]");
    assertThat(run.rowsOutOf("NestedLoop")).isZero();
  }

  @Test
  void aFewRowsStayANestedLoop() {
    CHECK.assertDoesNotPay("SELECT count(*) FROM big JOIN stores ON id = low OR id = high");
  }

  @Test
  void copiesAreBroadcastOnlyOfASideWhoseSizeInMemoryIsKnown() {
    String join = "SELECT id FROM big JOIN (%s) ON shop = customer OR shop = product";
    String union = "SELECT shop FROM stores UNION SELECT store FROM sales";
    String exploded = "SELECT explode(sequence(0, shop)) AS shop FROM stores";

    assertThat(CHECK.forcedPlan(join.formatted(union)).toString()).doesNotContain("rightHint");
    assertThat(CHECK.forcedPlan(join.formatted(exploded)).toString()).contains("rightHint");
  }
}
