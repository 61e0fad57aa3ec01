package dev.tuned.samples;

import static org.apache.spark.sql.functions.count;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The native engine computes Spark's values, and fails only where Spark does. */
class NativeExpressionsTest extends NativeFixture {
  @BeforeAll
  static void writeInput() {
    append(
        "t",
        "SELECT id, id % 3 q, id % 3 k, if(id % 3 = 0, 'n/a', string(id)) s,"
            + " if(id % 3 = 0, null, id) n FROM range(30)",
        Map.of());
    append("keys", "SELECT id k FROM range(1, 3)", Map.of());
    append(
        "far",
        "SELECT timestamp'2150-07-01 12:00:00Z' ts, date'2150-07-01' d,"
            + " timestamp_ntz'2150-07-01 12:00:00' wall, '2150-07-01 12:00:00 Europe/Paris' s",
        Map.of());
    append(
        "edges",
        "SELECT * FROM VALUES (1, 2147483647, 9223372036854775807, double('inf')),"
            + " (2, 2147483646, 1, 1d), (3, 0, 0, 2d), (4, 1, 0, 3d) v(id, i, l, d)",
        Map.of());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM {t} WHERE q <> 0 AND id / q > 0",
        "SELECT id FROM {t} WHERE id / q IS NOT NULL AND q <> 0",
        "SELECT id FROM {t} WHERE q = 0 OR id / q BETWEEN 1 AND 7",
        "SELECT id FROM {t} WHERE s RLIKE '^[0-9]+$' AND int(s) > 3",
        "SELECT id FROM {t} WHERE n > 0 AND int(s) > 3",
        "SELECT id FROM {t} WHERE q <> 0 AND id / q > (SELECT min(k) FROM {keys})",
        "SELECT q <> 0 AND id / q > 0 FROM {t}",
        "SELECT n + int(s) FROM {t}",
        "SELECT int(s) / n FROM {t}",
        "SELECT q IN (0, id / q) FROM {t}",
        "SELECT array_contains(if(q = 0, null, array(1)), int(s)) FROM {t}",
        "SELECT if(q = 0, 0, id / q), coalesce(if(q = 0, 1, null), id / q) FROM {t}",
        "SELECT k, count_if(q <> 0 AND id / q > 3) FROM {t} GROUP BY k",
        "SELECT id FROM {t} ORDER BY q <> 0 AND id / q > 3, id LIMIT 5",
        "SELECT a.id FROM {t} a JOIN {t} b ON a.id = b.id AND (a.k = 0 OR a.k / b.q > 0)",
        "SELECT /*+ MERGE(b) */ a.id, b.id FROM {t} a LEFT JOIN {t} b"
            + " ON a.id = b.id AND a.k + b.q <> 0 AND a.k / b.q > 0",
        "SELECT id FROM {t} a JOIN {keys} b ON a.q * b.k <> 0 AND b.k / a.q > 0"
      })
  void anOperandThatSparkSkipsDoesNotFailAndItsOperatorStaysNative(String query) {
    assertThat(assertSparksRows(query))
        .contains("CometNativeScan")
        .doesNotContainPattern(
            "(?<!\\w)(Filter|Project|HashAggregate|Exchange|BroadcastExchange)\\b");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, sum(id / q) FILTER (WHERE q <> 0) FROM {t} GROUP BY k",
        "SELECT k, sum(id) / sum(q) FROM {t} GROUP BY k HAVING sum(q) <> 0",
        "SELECT k, avg(decimal(id)) / sum(q) FROM {t} GROUP BY k HAVING sum(q) <> 0",
        "SELECT first(1 / (id - 20)), corr(n, id / q) FROM {t}",
        "SELECT ratio FROM (SELECT k, id / q ratio FROM {t}) JOIN {keys} USING (k)",
        "SELECT if(q = 0, 0, ratio), big * big FROM (SELECT q, id / q ratio, exp(k) big FROM {t})",
        "SELECT 1 / (id - 20) FROM {t} LIMIT 3",
        "SELECT id FROM {t} WHERE 1 / (id - 20) < 0 LIMIT 3",
        "SELECT id FROM {t} WHERE q = 0 OR id / q > (SELECT min(k) FROM {keys})"
      })
  void aRowThatSparkNeverComputesDoesNotFail(String query) {
    for (String adaptive : List.of("true", "false")) {
      set("spark.sql.adaptive.enabled", adaptive);
      assertSparksRows(query);
    }
  }

  @Test
  void aRowThatTheJobsCodeNeverAsksForDoesNotFail() {
    for (SparkSession session : List.of(plain, spark)) {
      Dataset<Row> ratios = session.sql(withPaths("SELECT 20 / (20 - id) r FROM {t}"));
      MapFunction<Row, Double> ratio = row -> row.getDouble(0);

      assertThat(ratios.javaRDD().first().getDouble(0)).isOne();
      assertThat(ratios.map(ratio, Encoders.DOUBLE()).first()).isOne();
      assertThat(ratios.observe("seen", count("r")).first().getDouble(0)).isOne();
    }
  }

  @Test
  void aUdfStaysBehindItsGuardWithoutAnsiMode() {
    set("spark.sql.ansi.enabled", "false");
    for (SparkSession session : List.of(spark, plain)) {
      session.udf().register("parse", (UDF1<String, Long>) Long::parseLong, DataTypes.LongType);
    }

    assertSparksRows("SELECT id FROM {t} WHERE s <> 'n/a' AND parse(s) > 3");
    assertSparksRows("SELECT s = 'n/a' OR parse(s) > 3 FROM {t}");
  }

  @Test
  void whatFailsInSparkStillFails() {
    assertSparksFailure("SELECT id FROM {t} WHERE id / q > 0 AND q <> 0", "DIVIDE_BY_ZERO");
    assertSparksFailure("SELECT q < 2 AND int(s) > 0 FROM {t}", "CAST_INVALID_INPUT");
    assertSparksFailure("SELECT map_from_arrays(array(n), array(s)) FROM {t}", "NULL_MAP_KEY");
    assertSparksFailure(
        "SELECT sum(l) OVER (ORDER BY id ROWS 1 PRECEDING) FROM {edges}", "ARITHMETIC_OVERFLOW");
  }

  @ParameterizedTest
  @ValueSource(strings = {"America/New_York", "Australia/Lord_Howe", "UTC"})
  void farTimesKeepSummerTime(String zone) {
    set("spark.sql.session.timeZone", zone);

    assertThat(
            assertSparksRows(
                "SELECT hour(ts), minute(ts), string(ts), date(ts), timestamp(d), timestamp(wall),"
                    + " timestamp(s), unix_timestamp(d), from_utc_timestamp(ts, 'Europe/Paris'),"
                    + " date_trunc('DAY', ts), year(date_add(d, 200000000)) FROM {far}"))
        .contains("CometProject");
    assertSparksRows("SELECT count(*) FROM {far} WHERE hour(ts) = 8");
    assertSparksRows("SELECT hour(ts), count(*) FROM {far} GROUP BY 1");
    assertSparksRows("SELECT /*+ MERGE(t) */ id FROM {far} JOIN {t} t ON hour(ts) = id");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*) OVER (ORDER BY i RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING) FROM {edges}",
        "SELECT sum(d) OVER (PARTITION BY id > 0 ORDER BY id ROWS 1 PRECEDING) FROM {edges}",
        "SELECT -cast(l || l AS decimal(38, 0)) FROM {edges}",
        "SELECT k, avg(cast(9e15 + id * 2 AS decimal(38, 18))) FROM {t} GROUP BY k",
        "SELECT avg(cast(9e15 + id * 2 AS decimal(38, 18))) FROM {t}",
        "SELECT repeat(s, -1), hex(s || string(X'FF')) FROM {t}"
      })
  void valuesAtTheEdgesAreSparks(String query) {
    set("spark.sql.ansi.enabled", "false");

    assertSparksRows(query);
  }
}
