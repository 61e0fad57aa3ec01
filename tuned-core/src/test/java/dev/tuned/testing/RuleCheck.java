package dev.tuned.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Joiner;
import com.google.common.base.Supplier;
import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedKeys;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.SparkPlan;

/**
 * Runs SQL with one rule of Tuned's and in plain Spark, under ANSI mode, and compares the two.
 *
 * <p>{@code sales} and {@code stores} are small and full of traps. {@code big} is just large enough
 * for a rule to pay, and {@code medium} is too large for a nested loop with it.
 */
public final class RuleCheck {
  private static final Map<String, String> TABLES =
      Map.of(
          "sales",
          """
          SELECT id, nullif(int(id % 7), 5) AS store, nullif(int(id % 5) - 1, 3) AS qty,
            if(id % 8 = 3, null, cast(id * 1.37 - 9 AS decimal(12, 2))) AS amount,
            cast(id AS decimal(7, 2)) AS price, cast(id * 1e17 AS decimal(25, 2)) AS wide,
            if(id % 7 = 6, 9223372036854775807, id - 20) AS huge,
            double(elt(int(id % 6) + 1, '0.0', '-0.0', 'NaN', '1.5', null, '-4')) AS weight,
            if(id % 7 = 6, 'n/a', string(id % 4)) AS text, date_add(date'2026-01-01', int(id)) AS day
          FROM (SELECT id % 50 AS id FROM range(0, 60, 1, 2))
          """,
          "stores",
          """
          SELECT * FROM VALUES
            (0, 'north', 2, 0, 4, date'2026-01-01', date'9999-12-31', 0.0d),
            (1, 'north', 0, -9, 1, date'2026-01-05', date'2026-01-20', -0.0d),
            (1, 'south', 3, 7, 2, date'2026-02-01', date'2026-01-01', double('NaN')),
            (2, null, 1, 3, null, date'2026-01-10', null, 1.5d),
            (2, null, 1, 3, null, date'2026-01-10', null, 1.5d),
            (3, 'south', null, null, 30, null, date'2026-01-03', null),
            (9, 'east', 1, 200, 900, date'2030-01-01', date'2031-01-01', 7d),
            (null, 'west', 2, -50, 400, date'0001-01-01', date'2026-01-02', -4d)
          AS t(shop, region, size, low, high, opened, closed, level)
          """,
          "big",
          """
          SELECT int(id) AS id, int(id % 20000) AS customer, int(id * 7 % 997) AS product,
            int(id % 3) AS channel, int(id % 101) AS cents
          FROM range(0, 1500000, 1, 2)
          """,
          "medium",
          """
          SELECT int(id) AS k, 'group ' || id % 9 AS name, 'kind ' || id % 2 AS kind,
            int(id * 75) AS first, int(id * 75 + 74) AS last
          FROM range(0, 20000, 1, 1)
          """);

  private static final Map<String, String> SETTINGS =
      Map.of(
          "spark.sql.ansi.enabled", "true",
          "spark.sql.adaptive.enabled", "false",
          "spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED",
          "spark.sql.shuffle.partitions", "2");

  /** The Supplier is Guava's, which in Spark 3.5's version is not one of Java's. */
  private static final Supplier<Path> FOLDER = Suppliers.memoize(RuleCheck::writeTables);

  private final RuleName rule;
  private final Map<String, String> settings;
  private final Supplier<SparkSession> forced = Suppliers.memoize(() -> tuned(true));
  private final Supplier<SparkSession> measuring = Suppliers.memoize(() -> tuned(false));
  private final Supplier<SparkSession> plain = Suppliers.memoize(this::newPlain);

  public RuleCheck(RuleName rule) {
    this(rule, SETTINGS);
  }

  private RuleCheck(RuleName rule, Map<String, String> settings) {
    this.rule = rule;
    this.settings = settings;
  }

  /** Returns the same check with a further setting in both sessions. */
  public RuleCheck with(String key, String value) {
    Map<String, String> all = new HashMap<>(settings);
    all.put(key, value);
    return new RuleCheck(rule, all);
  }

  public RuleCheck withoutBroadcasts() {
    return with("spark.sql.autoBroadcastJoinThreshold", "-1");
  }

  /** Creates a view in all the sessions. */
  public RuleCheck withView(String name, Function<SparkSession, Dataset<Row>> view) {
    Stream.of(forced, measuring, plain)
        .forEach(spark -> view.apply(spark.get()).createOrReplaceTempView(name));
    return this;
  }

  /** Asserts that the rule, if forced, rewrites the query and gives plain Spark's rows. */
  public void assertRewrites(String sql) {
    assertThat(firesIn(forced.get().sql(sql))).as("%s fires", rule).isTrue();
    assertThat(rows(forced.get(), sql)).isEqualTo(rows(plain.get(), sql));
  }

  public LogicalPlan forcedPlan(String sql) {
    return forced.get().sql(sql).queryExecution().optimizedPlan();
  }

  /** Asserts that the rule, if forced, leaves each column the metadata that a write would store. */
  public void assertKeepsMetadata(String sql) {
    Dataset<Row> query = forced.get().sql(sql);
    assertThat(firesIn(query)).as("%s fires", rule).isTrue();
    assertThat(query.queryExecution().optimizedPlan().schema().json())
        .isEqualTo(plain.get().sql(sql).queryExecution().optimizedPlan().schema().json());
  }

  /** Asserts that the rule leaves the query alone even if forced. */
  public void assertRefuses(String sql) {
    assertThat(firesIn(forced.get().sql(sql))).as("%s fires", rule).isFalse();
  }

  /** Asserts that the rule, if forced, rewrites the query, and that it fails as in plain Spark. */
  public void assertFailsAlike(String sql, String message) {
    assertThat(firesIn(forced.get().sql(sql))).as("%s fires", rule).isTrue();
    Stream.of(plain, forced)
        .forEach(
            spark ->
                assertThatThrownBy(() -> rows(spark.get(), sql)).hasStackTraceContaining(message));
  }

  /** Asserts that the rule could rewrite the query, but finds that it would not pay. */
  public void assertDoesNotPay(String sql) {
    assertThat(firesIn(forced.get().sql(sql))).as("%s fires if forced", rule).isTrue();
    assertThat(firesIn(measuring.get().sql(sql))).as("%s fires", rule).isFalse();
  }

  /** What a query did, in one of the sessions. */
  public record Run(List<String> rows, Work work, List<SparkPlan> operators) {
    /** Returns the rows that came out of the operators with this in their name. */
    public long rowsOutOf(String name) {
      return operators.stream()
          .filter(it -> it.nodeName().contains(name))
          .mapToLong(RuleCheck::outputRows)
          .sum();
    }
  }

  /** Asserts plain Spark's rows, and that a measure of the work falls by at least a factor. */
  public void assertCuts(String sql, ToLongFunction<Run> measure, double factor) {
    Run tuned = measured(sql);
    Run before = run(plain.get().sql(sql));
    assertThat(tuned.rows).isEqualTo(before.rows);
    assertThat(measure.applyAsLong(tuned) * factor)
        .isPositive()
        .isLessThanOrEqualTo((double) measure.applyAsLong(before));
  }

  /** Runs a query that the rule must find worth its while. */
  public Run measured(String sql) {
    Dataset<Row> query = measuring.get().sql(sql);
    assertThat(firesIn(query)).as("%s fires", rule).isTrue();
    return run(query);
  }

  private static Run run(Dataset<Row> query) {
    List<String> rows = new ArrayList<>();
    Work work = Work.of(query.sparkSession(), () -> rows.addAll(rows(query)));
    return new Run(rows, work, Plans.nodes(query.queryExecution().executedPlan()));
  }

  private static long outputRows(SparkPlan operator) {
    return operator.metrics().contains("numOutputRows")
        ? operator.longMetric("numOutputRows").value()
        : 0;
  }

  private boolean firesIn(Dataset<Row> query) {
    Set<String> fired = ConcurrentHashMap.newKeySet();
    Decisions.Subscription listening = Decisions.listen(decision -> fired.add(decision.helper()));
    try {
      query.queryExecution().optimizedPlan();
    } finally {
      listening.close();
    }
    return fired.contains(rule.toString());
  }

  private static List<String> rows(SparkSession spark, String sql) {
    return rows(spark.sql(sql));
  }

  private static List<String> rows(Dataset<Row> query) {
    return Stream.concat(
            Stream.of(query.queryExecution().optimizedPlan().schema().catalogString()),
            query.collectAsList().stream().map(Row::toString).sorted())
        .toList();
  }

  private SparkSession tuned(boolean force) {
    SparkSession spark = TestSpark.session(settings);
    spark.conf().set(Switches.RULES, true);
    spark.conf().set(TunedKeys.FORCE_APPLY, force);
    spark
        .conf()
        .set(TunedKeys.EXCLUDED, Joiner.on(',').join(EnumSet.complementOf(EnumSet.of(rule))));
    return withTables(spark);
  }

  private SparkSession newPlain() {
    return withTables(TestSpark.plain(settings));
  }

  private static SparkSession withTables(SparkSession spark) {
    TABLES.forEach(
        (name, sql) ->
            spark
                .read()
                .schema(spark.sql(sql).schema())
                .parquet(FOLDER.get().resolve(name).toString())
                .createOrReplaceTempView(name));
    return spark;
  }

  /** The tests run in the build's folder. */
  private static Path writeTables() {
    Path folder = Path.of("rule-check").toAbsolutePath();
    SparkSession spark = TestSpark.plain(SETTINGS);
    TABLES.forEach(
        (name, sql) ->
            spark.sql(sql).write().mode("overwrite").parquet(folder.resolve(name).toString()));
    return folder;
  }
}
