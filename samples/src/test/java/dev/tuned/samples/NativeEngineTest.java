package dev.tuned.samples;

import static dev.tuned.samples.SamplesTest.sorted;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which rows the native engine takes over, and that it changes none. */
class NativeEngineTest {
  @TempDir static Path folder;
  private static SparkSession spark;
  private static SparkSession plain;

  @BeforeAll
  static void writeInput() throws IOException {
    spark = TunedDelta.session().nativeEngine().getOrCreate();
    assumeTrue(spark.conf().contains("spark.plugins"), "Comet has no library for this platform");
    // The oracle needs the extension of Delta.
    plain = spark.newSession();
    plain.conf().set("spark.comet.enabled", false);
    plain.conf().set("spark.tuned.enabled", false);
    Files.writeString(folder.resolve("latin"), "0,café\n1,cafè\n", ISO_8859_1);
    Dataset<Row> facts =
        plain.range(1000).selectExpr("id % 2 AS k", "cast(id / 7 AS decimal(15, 2)) AS amount");
    facts.write().parquet(folder + "/parquet");
    facts.write().format("delta").save(folder + "/delta");
    facts.write().json(folder + "/json");
    latinText(plain).write().orc(folder + "/orc");
    Dataset<Row> bytes =
        latinText(plain)
            .selectExpr("0 AS part", "k", "substr(binary(value), 3) AS b", "'%E9' AS url");
    for (String format : List.of("parquet", "delta")) {
      bytes.write().format(format).partitionBy("part").save(folder + "/bytes-" + format);
    }
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static Dataset<Row> latinText(SparkSession session) {
    return session
        .read()
        .text(folder + "/latin")
        .selectExpr("bigint(left(value, 1)) AS k", "value");
  }

  private static Dataset<Row> read(SparkSession session, String format) {
    DataFrameReader reader = session.read().format(format);
    return (format.equals("json") ? reader.schema("k long, amount decimal(15, 2)") : reader)
        .load(folder + "/" + format);
  }

  /** Returns the plan that ran, after comparing its rows with those of Spark's own engine. */
  private static String planWithSparksRows(Function<SparkSession, Dataset<Row>> query) {
    Dataset<Row> rows = query.apply(spark);
    assertThat(sorted(rows)).isNotEmpty().isEqualTo(sorted(query.apply(plain)));
    return rows.queryExecution().executedPlan().toString();
  }

  @Test
  void aJoinToCsvStaysNative() {
    assertThat(
            planWithSparksRows(
                session ->
                    read(session, "parquet")
                        .join(
                            session.read().schema("k long, name string").csv(folder + "/latin"),
                            "k")
                        .selectExpr("amount", "hex(name)")))
        .contains("CometBroadcastHashJoin");
  }

  @Test
  void textThatIsNotUtf8SurvivesAShuffle() {
    planWithSparksRows(
        session -> latinText(session).repartition(3, col("k")).selectExpr("hex(value)"));
  }

  @Test
  void andABroadcast() {
    planWithSparksRows(
        session ->
            read(session, "parquet")
                .join(read(session, "orc").hint("broadcast"), "k")
                .selectExpr("hex(value)"));
  }

  /** The two rows of each table differ in a byte that is not valid UTF-8. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT hex(string(b)) FROM {parquet}",
        "SELECT hex(string(b)) FROM {delta} WHERE part = 0",
        "SELECT hex(concat_ws('-', url, b)), hex(string(struct(b))) FROM {parquet}",
        "SELECT hex(transform(array(b), it -> string(it))[0]) FROM {parquet}",
        "SELECT hex(url_decode(url)), hex(try_url_decode(url)) FROM {parquet}",
        "SELECT count(DISTINCT string(b)), hex(max(string(b))) FROM {parquet}",
        "SELECT k FROM {parquet} WHERE part = 0 AND hex(string(b)) LIKE '%E9'",
        "SELECT l.k, r.k FROM {parquet} l JOIN {parquet} r ON string(l.b) = string(r.b)",
        "SELECT hex(s) FROM {parquet} JOIN (SELECT k, string(b) s FROM {parquet}) USING (k)",
        "SELECT hex(s) FROM (SELECT url s FROM {parquet} UNION SELECT string(b) FROM {parquet})",
        "SELECT hex(url || (SELECT max(string(b)) FROM {parquet})) FROM {parquet}",
        "SELECT k FROM {parquet} ORDER BY string(b), k LIMIT 1"
      })
  void textMadeOfBytesKeepsThem(String query) {
    planWithSparksRows(session -> sql(session, query));
  }

  @Test
  void textThatIsDecodedStaysNative() {
    assertThat(
            planWithSparksRows(
                session -> sql(session, "SELECT hex(decode(b, 'ISO-8859-1')) FROM {parquet}")))
        .contains("CometProject");
  }

  private static Dataset<Row> sql(SparkSession session, String query) {
    return session.sql(query.replaceAll("\\{(\\w+)}", "$1.`" + folder + "/bytes-$1`"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"amount", "string(amount)", "double(amount)", "cast(amount AS decimal(30, 4))"})
  void theTwoShufflesSendAKeyToTheSamePartition(String key) {
    String plan =
        planWithSparksRows(
            session ->
                read(session, "parquet")
                    .selectExpr(key + " AS key")
                    .repartition(7, col("key"))
                    .hint("merge")
                    .join(
                        read(session, "json")
                            .selectExpr(key + " AS key")
                            .repartition(7, col("key")),
                        "key"));

    assertThat(plan)
        .containsPattern("Comet(Columnar)?Exchange")
        .contains("- Exchange hashpartitioning");
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "delta"})
  void aSmallWriteOfUnknownSizeIsOneFile(String format) {
    SparkSession eager = spark.newSession();
    eager.conf().set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "1b");
    Dataset<Row> summary = read(eager, "parquet").groupBy("amount").count();
    String out = folder + "/summary-" + format;

    Tuned.write(summary).format(format).targetFileSize("128MB").save(out);

    Dataset<Row> written = plain.read().format(format).load(out);
    assertThat(sorted(written)).isEqualTo(sorted(summary));
    assertThat(written.inputFiles()).hasSize(1);
  }

  @ParameterizedTest
  @CsvSource({"parquet, true", "delta, true", "json, false"})
  void decimalsAreAddedAsLongsOnlyWhereSparkAddsThem(String format, boolean isNative) {
    String plan = planWithSparksRows(session -> read(session, format).groupBy("k").sum("amount"));

    assertThat(plan.contains("CometHashAggregate")).isEqualTo(isNative);
    assertThat(plan.contains("shiftright(UnscaledValue")).isNotEqualTo(isNative);
  }
}
