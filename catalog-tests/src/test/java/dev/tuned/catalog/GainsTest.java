package dev.tuned.catalog;

import static dev.tuned.catalog.Catalogs.NO_BROADCASTS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Unforced, the rules measure these tables and act. None of the tables has been analyzed. */
class GainsTest {
  private static final String BIG =
      """
      SELECT int(id) AS id, xxhash64(id) AS noise, int(id % 20000) AS customer,
        int(id * 7 % 997) AS product, int(if(id % 20 = 9, id, 0)) AS hot, hash(-id) % 100000 AS cents
      FROM range(0, 1500000, 1, 2)
      """;
  private static final String MEDIUM =
      "SELECT int(id) AS k, 'group ' || id % 9 AS name, 'kind ' || id % 2 AS kind, int(id * 75) AS"
          + " first FROM range(0, 20000, 1, 1)";

  private record Both(Outcome tuned, Outcome plain) {
    void assertCuts(ToLongFunction<Outcome> measure, double factor) {
      assertThat(measure.applyAsLong(tuned) * factor)
          .isPositive()
          .isLessThanOrEqualTo((double) measure.applyAsLong(plain));
    }
  }

  /** Runs the query with only the one rule that weighs plans, and asserts that it acts. */
  private static Both run(
      String rule, Kind kind, Kind lookups, Map<String, String> more, String query) {
    Map<String, String> settings = new HashMap<>(kind.with(more));
    settings.put(
        "spark.tuned.rules.excluded",
        "joinOrder,earlyAggregate,runtimeFilter,skewJoin,hashJoin,".replace(rule + ",", ""));
    String sql =
        query
            .replace("big", kind.table("big", BIG))
            .replace("medium", lookups.table("medium", MEDIUM));
    Both both =
        new Both(
            Outcome.of(Catalogs.tuned(settings), sql), Outcome.of(Catalogs.plain(settings), sql));
    assertThat(both.tuned.rows()).isEqualTo(both.plain.rows());
    assertThat(both.tuned.rules()).contains(rule);
    return both;
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "HIVE_ORC")
  void anAggregateGoesBelowItsJoin(Kind kind) {
    String sql =
        "SELECT name, kind, sum(cents) FROM big JOIN medium ON product = k GROUP BY name, kind";
    run("earlyAggregate", kind, kind, Map.of(), sql)
        .assertCuts(it -> it.sum("Join", "numOutputRows"), 1000);
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "HIVE_ORC")
  void theSelectiveJoinRunsFirst(Kind kind) {
    String sql =
        "SELECT a.name, count(*) FROM big JOIN medium a ON customer = a.k"
            + " JOIN medium b ON product = b.k WHERE b.first < 750 GROUP BY a.name";
    run("joinOrder", kind, kind, NO_BROADCASTS, sql).assertCuts(Outcome::shuffledRows, 1.8);
  }

  /** The keys are read twice, which a SerDe table does not allow. */
  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "HIVE_ORC")
  void aRuntimeFilterDropsRowsAtTheScan(Kind kind) {
    String sql =
        "SELECT name, sum(cents) FROM big JOIN medium ON customer = k WHERE first < 7500 GROUP BY"
            + " name";
    Kind keys = kind == Kind.CONVERTED ? kind : Kind.ICEBERG;
    run("runtimeFilter", kind, keys, NO_BROADCASTS, sql).assertCuts(Outcome::shuffledRows, 10);
  }

  @ParameterizedTest
  @EnumSource(names = {"CONVERTED", "ICEBERG"})
  void aHotKeyStaysOutOfTheShuffle(Kind kind) {
    String sql =
        "SELECT max(hash(a.id, a.noise, a.cents, b.noise, b.cents)) FROM big a JOIN big b ON a.hot"
            + " = b.id";
    run("skewJoin", kind, kind, Map.of(), sql).assertCuts(Outcome::shuffledRows, 1.8);
  }

  @Test
  void theHotKeyOfASerDeTableIsSalted() {
    String sql =
        "SELECT max(hash(id, noise, customer, product, cents, name)) FROM big JOIN medium ON hot ="
            + " k";
    Both both = run("skewJoin", Kind.HIVE_TEXT, Kind.HIVE_TEXT, NO_BROADCASTS, sql);
    assertThat(both.tuned.decisions()).anyMatch(it -> it.choice().startsWith("SALT"));
    assertThat(both.tuned.plan().toString()).containsIgnoringCase("salt");
  }
}
