package dev.tuned.partition;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Named.named;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.DataStreamWriter;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The rule on writes that never call Tuned. */
class UnchangedWritesTest extends WriteFixture {
  private static final String SCATTERED =
      "SELECT id, int(id % 10) + 1 AS day FROM range(0, 60000, 1, 12)";

  private final SparkSession tuned = session(Map.of());

  private static SparkSession session(Map<String, String> settings) {
    SparkSession session = TestSpark.session(settings);
    session.conf().set("spark.tuned.rules.enabled", true);
    return session;
  }

  @AfterEach
  void dropTable() {
    tuned.sql("DROP TABLE IF EXISTS days");
  }

  private void createTable(String format) {
    tuned.sql(
        "CREATE TABLE days USING %s PARTITIONED BY (day) LOCATION '%s' AS SELECT id, 0 AS day FROM range(0, 500, 1, 1)"
            .formatted(format, path("days")));
  }

  private Dataset<Row> scattered() {
    return tuned.sql(SCATTERED);
  }

  private long shuffledBy(Runnable write) {
    return Work.of(tuned, write).shuffledRows();
  }

  @ParameterizedTest
  @CsvSource({"parquet, sql", "orc, insertInto", "csv, sql", "json, Tuned"})
  void aDynamicOverwriteKeepsTheOldDayAndGivesEachNewOneAFile(String format, String way) {
    tuned.conf().set("spark.sql.sources.partitionOverwriteMode", "dynamic");
    createTable(format);

    switch (way) {
      case "sql" -> tuned.sql("INSERT OVERWRITE days " + SCATTERED);
      case "insertInto" -> scattered().write().mode("overwrite").insertInto("days");
      default ->
          Tuned.write(scattered().toDF("a", "b")).mode("overwrite").sortBy("a").insertInto("days");
    }

    TestSpark.assertSameRows(
        tuned.table("days").groupBy("day").agg(expr("count(*) n"), expr("sum(id) total")),
        tuned
            .sql(SCATTERED + " UNION ALL SELECT id, 0 FROM range(500)")
            .groupBy("day")
            .agg(expr("count(*) n"), expr("sum(id) total")));
    assertThat(files("days")).hasSize(11);
  }

  @Test
  void everyOtherWayAndModeIsSizedAndKeepsItsMeaning() throws Exception {
    scattered().writeTo("days").using("parquet").option("path", path("days")).create();
    assertThat(files("days")).hasSize(1);
    tuned.sql("DROP TABLE days");
    scattered()
        .write()
        .mode("overwrite")
        .option("path", path("days"))
        .partitionBy("day")
        .saveAsTable("days");
    assertThat(files("days")).hasSize(10);

    scattered().write().mode("append").partitionBy("day").saveAsTable("days");
    scattered().write().mode("ignore").partitionBy("day").saveAsTable("days");
    assertThatThrownBy(() -> scattered().write().partitionBy("day").parquet(path("days")))
        .hasMessageContaining("already exists");
    assertThat(tuned.table("days").count()).isEqualTo(120_000);
    assertThat(files("days")).hasSize(20);

    tuned.sql(
        "INSERT OVERWRITE days PARTITION (day = 1) SELECT id FROM range(0, 900, 1, 40) WHERE id % 9"
            + " = 0");
    assertThat(files("days/day=1")).hasSize(1);
    assertThat(tuned.table("days").count()).isEqualTo(108_100);

    tuned.sql("WITH t AS (" + SCATTERED + ") INSERT OVERWRITE days SELECT * FROM t WHERE day < 4");
    assertThat(tuned.table("days").count()).isEqualTo(18_000);
    assertThat(files("days")).hasSize(3);
    assertThat(tuned.sql("SHOW CREATE TABLE days").first().getString(0))
        .doesNotContainIgnoringCase("maxRecords");
  }

  @Test
  void aWindowWhoseTotalsAreBroadcastStillGivesEachDayOneFile() {
    tuned
        .sql(
            "SELECT *, sum(id) OVER () AS total FROM (SELECT id, int(id % 10) AS day FROM range(0,"
                + " 2000000, 1, 12))")
        .write()
        .partitionBy("day")
        .parquet(path("days"));

    assertThat(tuned.read().parquet(path("days")).where("total = 1999999000000").count())
        .isEqualTo(2_000_000);
    assertThat(files("days")).hasSize(10);
  }

  @Test
  void aFailedAppendOrDynamicOverwriteLeavesTheTable() {
    tuned.conf().set("spark.sql.sources.partitionOverwriteMode", "dynamic");
    createTable("parquet");

    for (String verb : List.of("INTO", "OVERWRITE")) {
      assertThatThrownBy(
              () ->
                  tuned.sql(
                      "INSERT "
                          + verb
                          + " days SELECT if(id = 59999, raise_error('broken'), id), day - 1 FROM ("
                          + SCATTERED
                          + ")"))
          .hasStackTraceContaining("broken");
    }

    assertThat(tuned.table("days").count()).isEqualTo(500);
  }

  static Stream<Named<Function<Dataset<Row>, DataFrameWriter<Row>>>> layouts() {
    return Stream.of(
        named("repartition", rows -> rows.repartition(6).filter("id > 0").write()),
        named("coalesce", rows -> rows.coalesce(6).write()),
        named("a sort", rows -> rows.sortWithinPartitions("day", "id").write()),
        named("maxRecordsPerFile", rows -> rows.write().option("MaxRecordsPerFile", 1000)),
        named("observed metrics", rows -> rows.observe("rows", expr("count(1)")).write()),
        named("a random day", rows -> rows.withColumn("day", expr("int(rand(1) * 3)")).write()));
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void theRuleStandsBackFrom(Function<Dataset<Row>, DataFrameWriter<Row>> layout) {
    String query = "SELECT id, id % 3 AS day FROM range(0, 600, 1, 8)";

    layout.apply(tuned.sql(query)).partitionBy("day").parquet(path("tuned"));

    assertThat(files("tuned").size()).isGreaterThanOrEqualTo(18);
  }

  @Test
  void bucketsOtherSinksAndOtherSessionsAreLeftAlone() {
    String query = "SELECT id FROM range(0, 600, 1, 8)";
    SparkSession excluded = session(Map.of("spark.tuned.rules.excluded", "fullFiles, sizedWrite"));

    tuned.sql(query).write().option("path", path("days")).bucketBy(2, "id").saveAsTable("days");
    spark.sql(query).write().parquet(path("no template"));
    excluded.sql(query).write().parquet(path("excluded"));
    tuned.sql(query).write().parquet(path("sized"));

    assertThat(
            shuffledBy(
                () ->
                    scattered().filter("id % 7 = 0").write().format("noop").mode("append").save()))
        .isZero();
    assertThat(files("days")).hasSize(16);
    assertThat(files("no template")).hasSize(8);
    assertThat(files("excluded")).hasSize(8);
    assertThat(files("sized")).hasSize(1);
  }

  @Test
  void rowsThatLieByDirectoryAreLeftAndScatteredOnesAreNot() {
    Dataset<Row> wide = tuned.range(0, 800_000, 1, 4).selectExpr("id", "0L AS a", "0L AS b");

    assertThat(
            shuffledBy(
                () ->
                    wide.withColumn("day", expr("id div 100000"))
                        .write()
                        .partitionBy("day")
                        .parquet(path("ordered"))))
        .isZero();
    wide.withColumn("day", expr("id % 8")).write().partitionBy("day").parquet(path("scattered"));

    assertThat(files("ordered")).hasSize(8);
    assertThat(files("scattered")).hasSize(8);
  }

  @Test
  void aFewRowsThatAreComputedHugeAreNotTakenForSmall() {
    Dataset<Row> documents =
        tuned.range(0, 600, 1, 8).selectExpr("repeat('x', 100000) || id % 3 AS body");

    assertThat(shuffledBy(() -> documents.write().parquet(path("out")))).isZero();
    assertThat(files("out").size()).isGreaterThan(1);
  }

  @Test
  void outputOrWorkThatOutgrowsItsSourceKeepsItsTasks() {
    SparkSession noAqe = session(Map.of("spark.sql.adaptive.enabled", "false"));

    FlatMapFunction<Long, Long> twice = id -> List.of(id, id).iterator();

    tuned
        .range(0, 80, 1, 8)
        .crossJoin(tuned.range(0, 9, 1, 1).toDF("b"))
        .write()
        .parquet(path("product"));
    tuned.range(0, 8, 1, 8).flatMap(twice, Encoders.LONG()).write().parquet(path("flatMap"));
    noAqe
        .range(0, 80, 1, 8)
        .selectExpr("id % 2 AS key")
        .join(noAqe.range(9).selectExpr("id % 2 AS key").distinct(), "key")
        .write()
        .parquet(path("join"));
    Dataset<Row> hashes = tuned.range(0, 80, 1, 8).selectExpr("hash(md5(string(id))) AS h");

    assertThat(List.of("product", "flatMap", "join"))
        .allSatisfy(name -> assertThat(files(name)).as(name).hasSize(8));
    assertThat(shuffledBy(() -> hashes.write().parquet(path("hashes")))).isEqualTo(80);
  }

  @Test
  void valuesThatDependOnTheTaskStay() {
    Dataset<Row> rows =
        scattered()
            .selectExpr(
                "id",
                "monotonically_increasing_id() AS m",
                "spark_partition_id() AS p",
                "rand(3) AS r",
                "day");

    rows.write().parquet(path("joined"));
    rows.write().partitionBy("day").parquet(path("shuffled"));

    assertHolds("joined", "parquet", rows);
    assertHolds("shuffled", "parquet", rows);
    assertThat(files("joined")).hasSize(1);
    assertThat(files("shuffled")).hasSize(10);
  }

  @Test
  void aSmallWriteRunsNoFurtherJob() {
    tuned.range(0, 1000, 1, 2).selectExpr("id", "id % 3 AS day").write().parquet(path("in"));
    Dataset<Row> input = tuned.read().parquet(path("in")).filter("id > 5");

    assertThat(Work.of(tuned, () -> input.write().partitionBy("day").parquet(path("a"))).jobs())
        .isOne();
    assertThat(Work.of(tuned, () -> Tuned.write(input).parquet(path("b"))).jobs()).isOne();
    assertThat(
            Work.of(tuned, () -> scattered().write().partitionBy("day").parquet(path("c")))
                .inputRows())
        .isEqualTo(60_000);
  }

  @Test
  void noRowsStillGiveAFileWithTheColumns() {
    scattered().filter("hash(id) = 7").write().parquet(path("out"));

    assertThat(tuned.read().parquet(path("out")).columns()).containsExactly("id", "day");
  }

  @Test
  void aStreamsBatchIsSizedUnlessItIsSorted() throws Exception {
    spark.range(0, 800, 1, 8).selectExpr("id", "id % 3 AS day").write().parquet(path("in"));
    SparkSession session =
        session(
            Map.of(
                "spark.sql.files.minPartitionNum",
                "8",
                "spark.sql.shuffle.partitions",
                "4",
                "spark.sql.streaming.checkpointLocation",
                path("state")));
    Dataset<Row> stream = session.readStream().schema("id LONG, day LONG").parquet(path("in"));

    assertThat(run(stream.writeStream().foreachBatch(writingTo("batch")))).isEqualTo(800);
    run(
        stream
            .groupBy("id", "day")
            .count()
            .sort("id")
            .writeStream()
            .outputMode("complete")
            .foreachBatch(writingTo("sorted")));
    stream
        .writeStream()
        .partitionBy("day")
        .trigger(Trigger.AvailableNow())
        .start(path("sink"))
        .awaitTermination();

    assertHolds("batch", "parquet", spark.read().parquet(path("in")));
    assertThat(files("batch")).hasSize(3);
    assertThat(files("sorted")).hasSize(12);
    assertThat(files("sink")).hasSize(24);
  }

  private VoidFunction2<Dataset<Row>, Long> writingTo(String name) {
    String out = path(name);
    return (batch, id) -> batch.write().partitionBy("day").parquet(out);
  }

  /** Returns the rows that the stream has read. */
  private static long run(DataStreamWriter<Row> stream) throws Exception {
    var query = stream.trigger(Trigger.AvailableNow()).start();
    query.awaitTermination();
    return Stream.of(query.recentProgress()).mapToLong(it -> it.numInputRows()).sum();
  }
}
