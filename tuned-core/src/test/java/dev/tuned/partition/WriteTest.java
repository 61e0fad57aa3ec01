package dev.tuned.partition;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WriteTest extends WriteFixture {
  @ParameterizedTest
  @CsvSource({
    "parquet, snappy, 1",
    "parquet, zstd, 40",
    "orc, snappy, 7",
    "csv, gzip, 3",
    "json, none, 30"
  })
  void filesLandNearTheTarget(String format, String codec, int partitions) {
    Dataset<Row> random = rows(80_000, partitions, RANDOM);
    writer(random).format(format).option("compression", codec).save(path("out"));

    assertHolds("out", format, random);
    assertNearTarget("out");
  }

  @Test
  void soDoCompressibleDataAndDataOfUnknownSize() {
    SparkSession usual = TestSpark.session(Map.of("spark.sql.shuffle.partitions", "50"));
    Dataset<Row> joined =
        usual
            .range(100_000)
            .selectExpr("id", RANDOM + " AS text")
            .join(usual.range(50_000), new String[] {"id"}, "full");

    writer(rows(600_000, 3, REPETITIVE)).parquet(path("compressible"));
    assertThat(writer(joined).parquet(path("unknown")).action()).isEqualTo(Action.REBALANCE);

    assertNearTarget("compressible");
    assertHolds("unknown", "parquet", joined);
    assertNearTarget("unknown");
  }

  /** By itself AQE would make at least 32 files, as on a cluster of that many cores. */
  @ParameterizedTest
  @CsvSource({"parquet, 64", "parquet, 32", "json, 64"})
  void idleCoresDoNotCutAnUnknownSizeIntoSmallFiles(String format, String partitions) {
    SparkSession manyCores =
        TestSpark.session(
            Map.of(
                "spark.sql.shuffle.partitions", partitions,
                "spark.sql.adaptive.coalescePartitions.minPartitionNum", "32",
                "spark.sql.adaptive.coalescePartitions.minPartitionSize", "1k"));
    Dataset<Row> unknown =
        manyCores.range(0, 50_000, 1, 4).selectExpr("id", RANDOM + " AS text").distinct();

    assertThat(writer(unknown).format(format).save(path("out")).action())
        .isEqualTo(Action.REBALANCE);

    assertHolds("out", format, unknown);
    assertNearTarget("out");
  }

  @Test
  void rowsThatARetryMayChangeAreStillSized() {
    SparkSession manyCores =
        TestSpark.session(
            Map.of(
                "spark.sql.shuffle.partitions", "64",
                "spark.sql.adaptive.coalescePartitions.minPartitionNum", "32",
                "spark.sql.adaptive.coalescePartitions.minPartitionSize", "1k"));
    Dataset<Row> summed =
        manyCores
            .range(0, 50_000, 1, 4)
            .selectExpr("id", RANDOM + " AS text")
            .groupBy("text")
            .agg(expr("sum(double(id)) AS total"));
    Dataset<Row> random = rows(80_000, 40, RANDOM).selectExpr("*", "rand() AS noise");

    writer(summed).parquet(path("summed"));
    writer(random.filter("id % 2 = 0")).parquet(path("random"));

    assertHolds("summed", "parquet", summed);
    assertNearTarget("summed");
    assertNearTarget("random");
  }

  @Test
  void directoriesOfUnknownSizeAreSizedAtRunTime() {
    Dataset<Row> joined =
        rows(60_000, 6, RANDOM)
            .join(spark.range(50_000), new String[] {"id"}, "full")
            .selectExpr("id", "text", "id % 7 AS day");

    assertThat(writer(joined).partitionBy("day").parquet(path("out")).action())
        .isEqualTo(Action.REBALANCE);

    assertHolds("out", "parquet", joined);
    assertThat(files("out")).hasSizeBetween(7, 14);
  }

  @Test
  void smallDirectoriesGetOneFileEach() {
    Tuned.write(
            rows(
                2000, 20, "CASE id % 11 WHEN 9 THEN '' WHEN 10 THEN null ELSE string(id % 11) END"))
        .partitionBy("TEXT")
        .parquet(path("out"));

    assertThat(files("out")).hasSize(10);
  }

  @Test
  void aLargeDirectoryIsSplitOverFilesAndTasks() {
    Dataset<Row> skewed =
        TestSpark.session(Map.of("spark.sql.shuffle.partitions", "200"))
            .range(0, 100_000, 1, 24)
            .selectExpr(
                "id",
                RANDOM + " AS text",
                "if(id % 10 < 9, 0, nullif(id div 10 % 9 + 1, 5)) AS day");
    writer(skewed).partitionBy("day").parquet(path("out"));

    assertHolds("out", "parquet", skewed);
    assertNearTarget("out/day=0");
    assertThat(files("out/day=0").stream().map(file -> file.getName().substring(0, 10)).distinct())
        .hasSizeGreaterThan(3);
    assertThat(files("out")).hasSize(files("out/day=0").size() + 9);
    assertThat(files("out/day=__HIVE_DEFAULT_PARTITION__")).hasSize(1);
  }

  @Test
  void aSelectiveScanKeepsItsTasksForOneFile() {
    Work work =
        Work.of(
            spark,
            () -> Tuned.write(rows(160_000, 16, "1").filter("id % 100 = 0")).parquet(path("out")));

    assertThat(files("out")).hasSize(1);
    assertThat(work.tasks())
        .filteredOn(task -> task.taskType().equals("ShuffleMapTask"))
        .hasSize(16);
  }

  @Test
  void inputThatLiesWellIsNotShuffled() {
    Dataset<Row> days = rows(40_000, 4, RANDOM).selectExpr("*", "id div 10000 AS day");
    days.write().partitionBy("day").parquet(path("in"));
    Dataset<Row> input = spark.read().parquet(path("in"));

    Work work =
        Work.of(
            spark,
            () -> {
              writer(input).parquet(path("flat"));
              writer(input).partitionBy("day").parquet(path("days"));
            });

    assertThat(work.shuffledRows()).isZero();
    assertThat(files("days")).hasSize(4);
    assertThat((double) bytes("flat")).isLessThan(1.2 * bytes("in"));
    assertNearTarget("flat");
  }

  @Test
  void aSortedInputKeepsItsOrderAndItsOneShuffle() {
    Dataset<Row> sorted = rows(80_000, 2, RANDOM).sort("text");
    Work work = Work.of(spark, () -> writer(sorted).parquet(path("out")));

    assertThat(work.shuffledRows()).isEqualTo(80_000);
    assertThat(files("out").stream().sorted().flatMap(this::texts).toList()).isSorted();
    // The sort samples its bounds, so the last file of each of its two tasks may have any size.
    assertThat(files("out"))
        .allMatch(file -> file.length() <= TARGET * 1.5)
        .filteredOn(file -> file.length() < TARGET / 2)
        .hasSizeLessThanOrEqualTo(2);
  }

  private Stream<String> texts(File file) {
    return spark.read().parquet(file.toString()).collectAsList().stream()
        .map(row -> row.<String>getAs("text"));
  }

  @Test
  void sortBySurvivesIntoPartitionedFiles() {
    Dataset<Row> rows =
        rows(3000, 4, RANDOM).selectExpr("*", "elt(int(id % 3) + 1, 'a', 'b', null) AS shop");
    Tuned.write(rows).partitionBy("shop").sortBy("text").parquet(path("out"));

    assertThat(files("out"))
        .hasSize(3)
        .allSatisfy(file -> assertThat(texts(file).toList()).isSorted());
  }

  @Test
  void bucketedTablesJoinWithNoExchange() {
    SparkSession session = TestSpark.session(Map.of("spark.sql.autoBroadcastJoinThreshold", "-1"));
    Tuned.write(session.range(0, 50_000, 1, 5))
        .option("path", path("large"))
        .bucketBy("id")
        .saveAsTable("large");
    Tuned.write(session.range(100))
        .option("path", path("small"))
        .bucketBy("id")
        .saveAsTable("small");
    assertThat(files("large")).hasSize(8);
    Tuned.write(session.range(50_000, 90_000))
        .mode("append")
        .targetFileSize("2KB")
        .bucketBy("id")
        .saveAsTable("large");
    Dataset<Row> joined = session.table("large").join(session.table("small"), "id");

    assertThat(joined.collectAsList()).hasSize(100);
    assertThat(joined.queryExecution().executedPlan().toString()).doesNotContain("Exchange");
    assertThat(
            Tuned.write(session.range(50_000))
                .targetFileSize("4KB")
                .option("path", path("fine"))
                .bucketBy("id")
                .saveAsTable("fine")
                .partitions())
        .hasValue(32);
  }

  @Test
  void anAppendKeepsTheSortColumnsOfABucketedTableOrItsLackOfThem() {
    Dataset<Row> more = rows(100, 4, RANDOM);
    more.write().option("path", path("a")).bucketBy(3, "id").saveAsTable("unsorted");
    more.write().option("path", path("b")).bucketBy(3, "id").sortBy("text").saveAsTable("by_text");

    for (String table : List.of("unsorted", "by_text")) {
      Tuned.write(more).mode("append").bucketBy("ID").saveAsTable(table);
      Tuned.write(more.sort("text")).mode("append").bucketBy("id").saveAsTable(table);

      TestSpark.assertSameRows(spark.table(table), more.union(more).union(more));
      spark.sql("DROP TABLE " + table);
    }
  }

  @Test
  void anAppendNeedsNoPartitionByAndEachFormatHasItsCall() {
    Dataset<Row> days = rows(90, 9, "string(id % 3)");
    Tuned.write(days).partitionBy("text").option("path", path("table")).saveAsTable("by_day");

    Tuned.write(days).mode("append").saveAsTable("by_day");
    Tuned.write(days).csv(path("csv"));
    Tuned.write(days).json(path("json"));
    Tuned.write(days).orc(path("orc"));
    Tuned.write(days).option("path", path("parquet")).save();

    TestSpark.assertSameRows(spark.table("by_day"), days.union(days));
    spark.sql("DROP TABLE by_day");
    assertThat(files("table")).hasSize(6);
    List.of("csv", "json", "orc", "parquet").forEach(format -> assertHolds(format, format, days));
  }

  @Test
  void modesAndFailuresAreSparks() {
    Dataset<Row> first = rows(100, 2, "'first'");
    Tuned.write(first).parquet(path("out"));

    assertThatThrownBy(() -> Tuned.write(first).parquet(path("out")))
        .hasMessageContaining("already exists");
    assertThatThrownBy(
            () ->
                Tuned.write(rows(100, 2, "string(raise_error('broken'))"))
                    .mode("append")
                    .parquet(path("out")))
        .hasStackTraceContaining("broken");
    Tuned.write(rows(5, 1, "'second'")).mode(" Ignore").parquet(path("out"));
    assertHolds("out", "parquet", first);

    Tuned.write(first).mode("overwrite").option("MAXRECORDSPERFILE", 25).parquet(path("out"));
    assertThat(files("out")).hasSize(4);
  }

  @Test
  void theSwitchGivesThePlainWrite() {
    SparkSession off = TestSpark.session(Map.of("spark.tuned.enabled", "false"));

    assertThat(Work.of(off, () -> Tuned.write(off.range(0, 100, 1, 5)).parquet(path("out"))).jobs())
        .isOne();
    assertThat(files("out")).hasSize(5);
  }

  @Test
  void mistakesAreNamedBeforeAnyJob() {
    SizedWriter writer = Tuned.write(rows(9, 1, "1"));

    assertThatIllegalArgumentException()
        .isThrownBy(() -> writer.partitionBy("day"))
        .withMessageContainingAll("'day'", "[id, text]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> writer.targetFileSize("big"))
        .withMessageContaining("'big'");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> writer.mode("upsert"))
        .withMessageContaining("'upsert'");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> writer.bucketBy("id").parquet(path("out")))
        .withMessageContaining("saveAsTable");
  }
}
