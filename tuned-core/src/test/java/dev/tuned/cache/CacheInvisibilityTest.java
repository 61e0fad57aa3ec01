package dev.tuned.cache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Inside a scope, a consumer's filters guard and prune as they do in the uncached job. */
class CacheInvisibilityTest extends CacheFixture {
  private static final AtomicInteger BAD_CALLS = new AtomicInteger();

  @TempDir Path folder;

  @Test
  void aGuardKeepsTheUdfFromABadRow() throws IOException {
    Dataset<Row> shared = parsed();
    Dataset<Row> numbers = broadcast(spark.sql("SELECT explode(array('12', '30')) AS s"));
    Map<String, UnaryOperator<Dataset<Row>>> pushedDown =
        Map.of(
            "rlike", rows -> rows.where("s rlike '^[0-9]+$'"),
            "like", rows -> rows.where("s not like 'n%'"),
            "trim", rows -> rows.where("trim(s) != 'n/a'"),
            "renamed", rows -> rows.withColumnRenamed("s", "t").where("t != 'n/a'"),
            "computed", rows -> rows.where("numeric").where("n > 0"));
    Map<String, UnaryOperator<Dataset<Row>>> others =
        Map.of(
            "join", rows -> rows.join(numbers, "s"),
            "case", rows -> rows.selectExpr("CASE WHEN s != 'n/a' THEN n END AS n"),
            "two filters", rows -> rows.where("format_string('%s', s) != 'n/a'").where("n > 0"),
            "limit", rows -> rows.limit(2),
            "clock", rows -> rows.where("s != 'n/a' OR current_date() < date'2000-01-01'"));
    for (var guards : List.of(pushedDown, others)) {
      guards.forEach(
          (name, guard) ->
              inEachKindOfScope(
                  shared,
                  () ->
                      List.of(
                          guard.apply(shared).selectExpr("sum(n)"),
                          guard.apply(shared).selectExpr("max(n)")),
                  (consumers, scope) -> {
                    assertThat(consumers.stream().map(CacheFixture::value))
                        .as(name)
                        .containsExactly(42L, 30L);
                    assertThat(BAD_CALLS).as(name).hasValue(0);
                    assertThat(scope.report().hits() > 0)
                        .as("%s: %s", name, scope)
                        .isEqualTo(pushedDown.containsKey(name));
                  }));
    }
  }

  @Test
  void aConsumerThatFailsDoesNotFailAnother() throws IOException {
    Dataset<Row> shared = parsed();
    Supplier<Dataset<Row>> guarded = () -> shared.where("numeric").selectExpr("sum(n)");
    Dataset<Row> unguarded = shared.selectExpr("max(n)", "max(numeric)");
    try (CacheScope scope = open(shared, guarded.get(), unguarded)) {
      Dataset<Row> explained = guarded.get();
      explained.queryExecution().executedPlan();
      assertThat(value(explained)).isEqualTo(42);
      assertThat(value(guarded.get())).isEqualTo(42);
      assertThatThrownBy(unguarded::collectAsList).hasStackTraceContaining("n/a");
      assertThat(scope.decision().reason()).contains("computing the copy failed");
    }
  }

  @Test
  void aGuardThatComesTooLateHidesNoError() throws IOException {
    Dataset<Row> shared = parsed();
    Dataset<Row> late = shared.where("n > 0").where("numeric").selectExpr("sum(n)");
    try (CacheScope scope = open(shared, late, late)) {
      assertThatThrownBy(late::collectAsList).hasStackTraceContaining("n/a");
      assertThat(scope.decision().reason()).contains("before one that cannot");
    }
  }

  @Test
  void partitionsArePrunedAsBefore() {
    spark
        .range(0, 600, 1, 1)
        .selectExpr("id", "id % 4 AS k", "make_date(2020 + int(id % 6), 1, 1) AS day")
        .write()
        .partitionBy("day")
        .parquet(folder + "/days");
    spark
        .sql("SELECT * FROM VALUES (date'2021-01-01', 'x'), (date'2022-01-01', 'y') AS t(day, tag)")
        .write()
        .parquet(folder + "/tags");
    Dataset<Row> days = spark.read().parquet(folder + "/days");
    Dataset<Row> tag = spark.read().parquet(folder + "/tags").where("tag = 'x'");
    Dataset<Row> shared = days.selectExpr("*", "string(id) rlike '7' AS lucky");
    List<UnaryOperator<Dataset<Row>>> choices =
        List.of(
            rows -> rows.where("year(day) = 2021"),
            rows -> rows.where("date_sub(day, 1) = date'2020-12-31'"),
            rows -> rows.where("date_format(day, 'yyyy') = '2021'"),
            rows -> rows.join(tag, "day"));
    for (UnaryOperator<Dataset<Row>> choice : choices) {
      assertReadsNoMore(shared, choice);
    }
    Dataset<Row> costlyTag = tag.selectExpr("day", "tag rlike 'x' AS lucky");
    assertReadsNoMore(costlyTag, rows -> days.join(rows, "day"));
  }

  @Test
  void malformedRowsDependOnEachConsumersOwnColumns() throws IOException {
    Path csv = Files.writeString(folder.resolve("rows.csv"), "1,1,1\nx,2,2\n3,y,3\n4,4,z\n");
    Path json =
        Files.writeString(
            folder.resolve("rows.json"), "{\"a\":1,\"b\":1}\n{\"a\":\"x\",\"b\":2}\n");
    String schema = "a long, b long, c long";
    Dataset<Row> dropping =
        spark.read().schema(schema).option("mode", "dropMalformed").csv(csv.toString());
    assertSameAnswers(dropping, "count(a)", "count(b)");
    assertSameAnswers(dropping, "count(1)", "count(c)");
    assertSameAnswers(
        spark.read().schema(schema).option("mode", "DROPMALFORMED").json(json.toString()),
        "count(a)",
        "count(b)");
    assertSameAnswers(
        spark.read().schema(schema + ", _corrupt_record string").csv(csv.toString()),
        "count(a), count(_corrupt_record)",
        "count(b), count(_corrupt_record)");
    assertSameAnswers(
        spark
            .read()
            .schema("a string, b string, c long")
            .option("mode", "FAILFAST")
            .csv(csv.toString()),
        "count(a)",
        "count(b)");
  }

  @Test
  void aLimitOfSortedRowsKeepsItsSort() {
    Dataset<Row> shared = costly().drop("text").orderBy(col("twice").desc());
    try (CacheScope scope = open(shared, shared, shared)) {
      rows(shared.select("*"));
      Dataset<Row> top = total(shared.limit(3));
      assertThat(value(top)).isEqualTo(198 + 196 + 194);
      assertThat(top.queryExecution().executedPlan().toString()).contains("TakeOrdered");
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }

  @Test
  void whatEachQueryComputesAnewIsNotStored() {
    Map.of(
            "clock", costly().withColumn("at", expr("current_timestamp()")),
            "the clock", costly().where("cast('now' AS timestamp) > timestamp'2000-01-01'"),
            "metrics", costly().observe("seen", expr("count(1)")),
            "an RDD", spark.createDataFrame(costly().javaRDD(), costly().schema()),
            "nondeterministic",
                costly()
                    .withColumn(
                        "at",
                        udf(() -> System.nanoTime(), DataTypes.LongType)
                            .asNondeterministic()
                            .apply()))
        .forEach(
            (reason, shared) -> {
              try (CacheScope scope = open(shared, shared, shared)) {
                assertThat(scope.decision().summary()).contains("RECOMPUTE", reason);
              }
            });
  }

  @Test
  void aConsumerMayReadTheClock() {
    Dataset<Row> shared = costly();
    Dataset<Row> stamped = shared.selectExpr("twice", "current_timestamp() AS at");
    try (CacheScope scope = open(shared, stamped, stamped)) {
      Object first = stamped.select("*").collectAsList().get(0).get(1);
      assertThat(stamped.select("*").collectAsList().get(0).get(1)).isNotEqualTo(first);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void otherSettingsGetTheirOwnRows() throws IOException {
    String file = Files.writeString(folder.resolve("at.csv"), "2024-01-01 00:00:00\n").toString();
    SparkSession session = TestSpark.session(Map.of("spark.sql.session.timeZone", "UTC"));
    SparkSession tokyo = TestSpark.session(Map.of("spark.sql.session.timeZone", "Asia/Tokyo"));
    Dataset<Row> shared = session.read().schema("at timestamp").csv(file);
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      long utc = seconds(shared);
      assertThat(seconds(tokyo.read().schema("at timestamp").csv(file))).isEqualTo(utc - 9 * 3600);
      assertThat(scope.report().hits()).isEqualTo(1);
      session.conf().set("spark.sql.session.timeZone", "Asia/Tokyo");
      assertThat(seconds(shared)).isEqualTo(utc - 9 * 3600);

      int hits = scope.report().hits();
      session.conf().set("spark.tuned.enabled", false);
      seconds(shared);
      assertThat(scope.report().hits()).isEqualTo(hits);
    }
  }

  private static long seconds(Dataset<Row> rows) {
    return value(rows.selectExpr("unix_seconds(max(at))"));
  }

  private void assertReadsNoMore(Dataset<Row> shared, UnaryOperator<Dataset<Row>> choice) {
    Supplier<List<Dataset<Row>>> consumers =
        () ->
            List.of(
                choice.apply(shared).selectExpr("count_if(lucky)"),
                choice.apply(shared).selectExpr("count_if(NOT lucky)"));
    Consumer<List<Dataset<Row>>> run =
        both -> assertThat(value(both.get(0)) + value(both.get(1))).isEqualTo(100);
    long uncached = Work.of(spark, () -> run.accept(consumers.get())).inputRows();
    assertThat(uncached).isLessThan(250);
    inEachKindOfScope(
        shared,
        consumers,
        (both, scope) ->
            // Spark counts each block of the copy that it reads as one more row.
            assertThat(Work.of(spark, () -> run.accept(both)).inputRows())
                .isLessThan(uncached + 10));
  }

  private void assertSameAnswers(Dataset<Row> shared, String first, String second) {
    Supplier<List<Dataset<Row>>> consumers =
        () ->
            List.of(
                shared.selectExpr(first.split(", ", -1)),
                shared.selectExpr(second.split(", ", -1)));
    var expected = consumers.get().stream().map(CacheFixture::rows).toList();
    inEachKindOfScope(
        shared,
        consumers,
        (both, scope) ->
            assertThat(both.stream().map(CacheFixture::rows)).containsExactlyElementsOf(expected));
  }

  /** Returns the texts 12, 30 and n/a, with the number that a UDF parses from each. */
  private Dataset<Row> parsed() throws IOException {
    BAD_CALLS.set(0);
    UDF1<String, Long> parse =
        text -> {
          BAD_CALLS.addAndGet(text.equals("n/a") ? 1 : 0);
          return Long.parseLong(text);
        };
    Path file = Files.write(folder.resolve("texts.txt"), "12\n30\nn/a\n".getBytes(UTF_8));
    return spark
        .read()
        .text(file.toString())
        .selectExpr("value AS s", "value rlike '^[0-9]+$' AS numeric")
        .withColumn("n", udf(parse, DataTypes.LongType).apply(col("s")));
  }
}
