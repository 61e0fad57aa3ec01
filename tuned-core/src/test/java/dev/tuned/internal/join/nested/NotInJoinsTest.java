package dev.tuned.internal.join.nested;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NotInJoinsTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.NOT_IN);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales WHERE (store, qty) NOT IN (SELECT shop, size FROM stores)",
        "SELECT * FROM sales WHERE (store, qty) NOT IN (SELECT shop, size FROM stores WHERE"
            + " size = 3)",
        "SELECT * FROM sales WHERE (store, qty) NOT IN (SELECT shop, size FROM stores WHERE"
            + " size > 99)",
        "SELECT * FROM stores WHERE (shop, size) NOT IN (SELECT store, qty FROM sales WHERE"
            + " id = 19)",
        "SELECT * FROM sales WHERE (weight, store, qty) NOT IN (SELECT level, shop, size FROM"
            + " stores)",
        "SELECT * FROM sales WHERE qty NOT IN (SELECT size FROM stores WHERE low > id)"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales WHERE qty NOT IN (SELECT size FROM stores)",
        "SELECT * FROM sales WHERE (store, qty) NOT IN (SELECT shop, size FROM stores LIMIT" + " 3)"
      })
  void leavesAloneOneColumnAndASubqueryThatMayChange(String sql) {
    CHECK.assertRefuses(sql);
  }

  /** Plain Spark would test thirty billion pairs. */
  @Test
  void aLargeQueryRunsByKeys() {
    RuleCheck.Run run =
        CHECK.measured(
            "SELECT count(*) FROM big WHERE (id, customer) NOT IN (SELECT k, k FROM medium)");

    assertThat(run.rows()).endsWith("[1480000]");
    assertThat(run.rowsOutOf("NestedLoop")).isZero();
  }
}
