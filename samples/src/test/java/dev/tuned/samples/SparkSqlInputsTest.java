package dev.tuned.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.base.Splitter;
import com.google.common.io.Resources;
import dev.tuned.Tuned;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.TunedKeys;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs Spark's own SQL tests in plain Spark, in Tuned's session and on the native engine, and
 * compares the schemas, the rows, their order and the failures.
 *
 * <p>By default it runs a sample, which {@code -Dtuned.sqlInputs.seed} chooses. With {@code
 * -Dtuned.sqlInputs.all=true} it runs every statement.
 */
@Tag("slow")
class SparkSqlInputsTest {
  private static final Logger LOG = LoggerFactory.getLogger(SparkSqlInputsTest.class);
  private static final boolean ALL = Boolean.getBoolean("tuned.sqlInputs.all");
  private static final int SAMPLED_FILES = 20;
  private static final int SAMPLED_QUERIES_IN_FILE = 10;

  private static final Pattern FILES =
      Pattern.compile(
          "subquery/.*|(\\w+-join|join-.*|group.*|having|count|try_aggregates|pivot"
              + "|union|except.*|intersect.*|window.*)\\.sql");
  private static final Pattern QUERY = statement("\\(|(select|with|values|from|table)\\b");
  private static final Pattern SETTING = statement("(set|reset|use|declare)\\b");
  private static final Pattern CREATE_VIEW =
      statement("create\\s+(?:or\\s+replace\\s+)?(?:temp(?:orary)?\\s+)?view\\s+(\\w+)");
  private static final Pattern DROP_VIEW = statement("drop\\s+view");

  /**
   * Spark leaves these functions, and a LIMIT with no ORDER BY, to the order of rows or to chance.
   */
  private static final Pattern LEFT_TO_THE_PLAN =
      Pattern.compile(
          "(?is)\\b(rand|first|last|any_value|collect_list|collect_set|array_agg)\\s*\\("
              + "|^(?!.*\\border\\s+by\\b).*\\blimit\\s+\\d+\\s*$");

  @TempDir static Path folder;
  private static SparkSession spark;

  private final List<String> differences = new ArrayList<>();
  private int withRows;
  private int withFailures;
  private int ranNatively;

  private record Sessions(SparkSession plain, SparkSession tuned, SparkSession comet) {
    List<SparkSession> all() {
      return List.of(plain, tuned, comet);
    }
  }

  private static Pattern statement(String start) {
    return Pattern.compile(start, Pattern.CASE_INSENSITIVE);
  }

  @BeforeAll
  static void start() {
    spark =
        Tuned.session()
            .config("spark.sql.warehouse.dir", folder + "/warehouse")
            // Isolation makes Spark compile every query again for each session.
            .config("spark.sql.artifact.isolation.enabled", "false")
            .nativeEngine()
            .getOrCreate();
    assumeTrue(spark.conf().contains("spark.plugins"), "Comet has no library for this platform");
    spark
        .range(1, 101, 1, 1)
        .selectExpr("int(id) AS key", "string(id) AS value")
        .write()
        .saveAsTable("testdata");
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  void tunedAndTheNativeEngineAnswerAsPlainSparkDoes() throws IOException, URISyntaxException {
    Random random = new Random(Long.getLong("tuned.sqlInputs.seed", 13));
    Path inputs = Path.of(Resources.getResource("sql-tests/inputs").toURI());
    List<Path> files;
    try (Stream<Path> all = Files.walk(inputs)) {
      files =
          all.filter(Files::isRegularFile)
              .filter(file -> FILES.matcher(inputs.relativize(file).toString()).matches())
              .sorted()
              .toList();
    }

    Set<String> fired = ConcurrentHashMap.newKeySet();
    var listening = Decisions.listen(decision -> fired.add(decision.helper()));
    for (Path file : sample(files, SAMPLED_FILES, random)) {
      run(file, random);
    }
    listening.close();

    LOG.warn(
        "Compared {} results and {} failures; {} ran natively",
        withRows,
        withFailures,
        ranNatively);
    assertThat(differences).isEmpty();
    assertThat(withRows).isGreaterThan(ALL ? 1200 : 100);
    assertThat(fired).contains("skewJoin", "broadcastGuard");
    assertThat(withFailures).isPositive();
    assertThat(ranNatively).isGreaterThan(withRows / 2);
  }

  private static <T> List<T> sample(List<T> items, int size, Random random) {
    if (ALL || items.size() <= size) {
      return items;
    }
    List<T> shuffled = new ArrayList<>(items);
    Collections.shuffle(shuffled, random);
    return shuffled.subList(0, size);
  }

  private void run(Path file, Random random) throws IOException {
    String script = Files.readString(file);
    List<String> statements =
        Splitter.onPattern("(?<!\\\\);")
            .trimResults()
            .omitEmptyStrings()
            .splitToList(script.replaceAll("(?m)(^|\\s|(?<=;))--.*$", ""));
    List<String> queries = statements.stream().filter(it -> starts(it, QUERY)).toList();
    List<String> chosen = sample(queries, SAMPLED_QUERIES_IN_FILE, random);
    Sessions sessions = newSessions();
    for (String sql : statements) {
      if (!starts(sql, QUERY)) {
        prepare(sql, sessions);
      } else if (chosen.contains(sql)) {
        compare(file.getFileName() + ": " + sql, sql, sessions);
      }
    }
    for (Row table : sessions.plain().sql("SHOW TABLES").collectAsList()) {
      String name = table.getString(1);
      if (!table.getBoolean(2) && !name.equals("testdata")) {
        Outcome.of(sessions.plain(), "DROP VIEW " + name);
        Outcome.of(sessions.plain(), "DROP TABLE IF EXISTS " + name);
      }
    }
  }

  private static boolean starts(String sql, Pattern kind) {
    return kind.matcher(sql).lookingAt();
  }

  private static Sessions newSessions() {
    var sessions = new Sessions(PlainSpark.beside(spark), spark.newSession(), spark.newSession());
    sessions.tuned().conf().set("spark.comet.enabled", false);
    sessions.tuned().conf().set(TunedKeys.FORCE_APPLY, true);
    sessions.comet().conf().set(TunedKeys.FORCE_APPLY, true);
    sessions.all().forEach(session -> session.conf().set("spark.sql.shuffle.partitions", 3));
    return sessions;
  }

  /** The sessions share their tables, but not their temporary views and settings. */
  private static void prepare(String sql, Sessions sessions) {
    Matcher view = CREATE_VIEW.matcher(sql);
    if (view.lookingAt() || starts(sql, SETTING) || starts(sql, DROP_VIEW)) {
      sessions.all().forEach(session -> Outcome.of(session, sql));
    } else {
      Outcome.of(sessions.plain(), sql);
      sessions.all().forEach(it -> it.sessionState().catalog().invalidateAllCachedTables());
    }
    if (view.lookingAt()) {
      moveToParquet(view.group(1), sessions);
    }
  }

  /** The views hold literal rows, and Comet takes only what comes from files. */
  private static void moveToParquet(String view, Sessions sessions) {
    String path = folder.resolve(UUID.randomUUID().toString()).toString();
    Dataset<Row> rows;
    try {
      rows = sessions.plain().table(view);
      rows.coalesce(1).write().parquet(path);
    } catch (Exception notForParquet) {
      // The view is meant to be invalid, or has a type that Parquet lacks.
      return;
    }
    for (SparkSession session : sessions.all()) {
      session.read().schema(rows.schema()).parquet(path).createOrReplaceTempView(view);
    }
  }

  private void compare(String title, String sql, Sessions sessions) {
    Outcome expected = Outcome.of(sessions.plain(), sql);
    for (SparkSession session : List.of(sessions.tuned(), sessions.comet())) {
      Outcome actual = Outcome.of(session, sql);
      if (!agree(expected, actual, sql, sessions.plain())) {
        differences.add("%s%nplain Spark: %s%nTuned: %s".formatted(title, expected, actual));
      }
      ranNatively += actual.ranNatively() ? 1 : 0;
    }
    if (expected.failed()) {
      withFailures++;
    } else {
      withRows++;
    }
  }

  private static boolean agree(Outcome expected, Outcome actual, String sql, SparkSession plain) {
    if (!expected.failure().equals(actual.failure())
        || !expected.schema().equals(actual.schema())) {
      return false;
    }
    if (expected.rows().equals(actual.rows()) || LEFT_TO_THE_PLAN.matcher(sql).find()) {
      return true;
    }
    SortedRows order = new SortedRows(plain, sql);
    return order.withoutTies(expected.rows()).equals(order.withoutTies(actual.rows()));
  }
}
