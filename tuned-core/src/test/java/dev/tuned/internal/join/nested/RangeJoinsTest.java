package dev.tuned.internal.join.nested;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RangeJoinsTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.RANGE_JOIN);

  @ParameterizedTest
  @ValueSource(strings = {"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"})
  void everyTypeOfJoinGivesPlainSparksRows(String type) {
    CHECK.assertRewrites(
        "SELECT * FROM sales %s JOIN stores ON id BETWEEN low AND high".formatted(type));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores ON day >= opened AND (closed IS NULL OR day <"
            + " closed)",
        "SELECT * FROM sales LEFT JOIN stores ON qty <= high AND id >= low",
        "SELECT * FROM stores JOIN sales ON store = shop AND size BETWEEN int(text) - 1 AND int(text) + 1",
        "SELECT id FROM stores JOIN (SELECT id, store FROM sales ORDER BY int(text)) ON low BETWEEN id AND store",
        "SELECT * FROM stores a JOIN stores b ON a.low <= b.high AND b.low <= a.high",
        "SELECT * FROM sales JOIN stores ON weight BETWEEN level AND level + 2",
        "SELECT * FROM sales JOIN stores ON store = shop AND amount > low AND amount < low +"
            + " 20",
        "SELECT * FROM sales LEFT JOIN stores ON (qty IS NULL OR qty >= low) AND qty <= high",
        "SELECT * FROM sales JOIN stores ON timestamp(day) >= opened"
            + " AND timestamp(day) < timestamp(opened) + INTERVAL 50 HOURS",
        "SELECT * FROM stores WHERE size = 0 OR EXISTS (SELECT 1 FROM sales SEMI JOIN stores"
            + " ON id BETWEEN low AND high)"
      })
  void otherRangesDoToo(String sql) {
    CHECK.assertRewrites(sql);
  }

  @Test
  void aChainOfOuterJoinsIsRewrittenOnlyWhileItsReadsStayFew() {
    String joins =
        IntStream.range(0, 10)
            .mapToObj(" LEFT JOIN sales s%1$d ON s%1$d.qty BETWEEN low AND high"::formatted)
            .collect(Collectors.joining());

    assertThat(Plans.leaves(CHECK.forcedPlan("SELECT * FROM stores" + joins))).hasSizeLessThan(20);
  }

  @Test
  void oneJoinsBinsDoNotStopTheNext() {
    LogicalPlan plan =
        CHECK.forcedPlan(
            "SELECT id FROM sales JOIN stores a ON day BETWEEN a.opened AND a.closed"
                + " JOIN stores b ON qty BETWEEN b.low AND b.high");

    assertThat(Plans.nodes(plan)).filteredOn(Generate.class::isInstance).hasSize(2);
  }

  @Test
  void anEndThatOverflowsStillFails() {
    CHECK.assertFailsAlike(
        "SELECT * FROM stores JOIN sales ON low >= id AND low < huge + 1", "overflow");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM sales JOIN stores ON id >= low",
        "SELECT * FROM sales JOIN stores ON text BETWEEN region AND upper(region)",
        "SELECT * FROM sales JOIN stores ON id / size > 1 AND id BETWEEN low AND high",
        "SELECT /*+ SHUFFLE_REPLICATE_NL(stores) */ * FROM sales JOIN stores ON id BETWEEN"
            + " low AND high"
      })
  void leavesAloneWhatIsNoRangeOrIsGuarded(String sql) {
    CHECK.assertRefuses(sql);
  }

  /** Plain Spark would test thirty billion pairs. */
  @Test
  void eachRowMeetsOnlyTheRangesNearIt() {
    RuleCheck.Run run =
        CHECK.measured(
            "SELECT count(*), count_if(id div 75 = k) FROM big JOIN medium ON id BETWEEN first AND last");

    assertThat(run.rows()).endsWith("[1500000,1500000]");
    assertThat(run.rowsOutOf("NestedLoop")).isZero();
    assertThat(run.rowsOutOf("Generate")).isBetween(20_000L, 400_000L);
  }

  @Test
  void fewRangesOrWideOnesStayANestedLoop() {
    CHECK.assertDoesNotPay("SELECT count(*) FROM big JOIN stores ON id BETWEEN low AND high");
    CHECK.assertDoesNotPay(
        "SELECT count(*) FROM big JOIN medium ON id BETWEEN k AND 1500000L + last");
  }

  @Test
  void aJoinThatStreamsIntoALimitStaysANestedLoop() {
    CHECK.assertDoesNotPay("SELECT * FROM big JOIN medium ON id BETWEEN first AND last LIMIT 20");
  }
}
