package dev.tuned.partition;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.max;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WriteTest {
  private static final long TARGET = 512 << 10;
  private static final String RANDOM = "md5(string(id))";
  private static final String REPETITIVE = "repeat('x', 300)";

  private final SparkSession spark = TestSpark.session();
  @TempDir private Path folder;

  private Dataset<Row> rows(long count, int partitions, String text) {
    return spark.range(0, count, 1, partitions).selectExpr("id", text + " AS text");
  }

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private List<File> files(String name) {
    return FileUtils.listFiles(new File(path(name)), null, true).stream()
        .filter(file -> file.getName().startsWith("part-"))
        .toList();
  }

  private long bytes(String name) {
    return files(name).stream().mapToLong(File::length).sum();
  }

  private void assertNearTarget(String name) {
    List<Long> sizes = files(name).stream().map(File::length).toList();
    long good =
        sizes.stream()
            .filter(size -> size >= TARGET / 2 && size <= TARGET * 1.5)
            .mapToLong(it -> it)
            .sum();
    assertThat((double) good / bytes(name)).as("%s", sizes).isGreaterThanOrEqualTo(0.9);
  }

  private void assertHolds(String name, String format, Dataset<Row> expected) {
    Dataset<Row> read = spark.read().schema(expected.schema()).format(format).load(path(name));
    String[] checksum = {"count(*)", "sum(hash(" + String.join(",", expected.columns()) + "))"};
    assertThat(read.selectExpr(checksum).first()).isEqualTo(expected.selectExpr(checksum).first());
  }

  private static SizedWriter writer(Dataset<?> rows) {
    return Tuned.write(rows).targetFileSize("512 KiB");
  }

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

  /** By itself AQE would make 32 files, as on a cluster of that many cores. */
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
  void aSmallSummaryIsNotSampled() {
    rows(50_000, 2, RANDOM).write().parquet(path("in"));
    Dataset<Row> summary = spark.read().parquet(path("in")).groupBy("text").agg(max("id").as("id"));

    Work tuned = Work.of(spark, () -> Tuned.write(summary).parquet(path("out")));

    assertHolds("out", "parquet", summary);
    assertThat(files("out")).hasSize(1);
    assertThat(tuned.inputRows()).isEqualTo(50_000);
  }

  @Test
  void aTinyJoinIsNotSampledAndStillGivesEachDirectoryOneFile() {
    rows(2_000, 8, "string(id % 5)").write().parquet(path("facts"));
    rows(100, 1, RANDOM).toDF("id", "name").write().parquet(path("names"));
    Dataset<Row> joined =
        spark
            .read()
            .parquet(path("facts"))
            .join(spark.read().parquet(path("names")), new String[] {"id"}, "left")
            .select("id", "name", "text");

    Work tuned = Work.of(spark, () -> Tuned.write(joined).partitionBy("text").parquet(path("out")));

    assertHolds("out", "parquet", joined);
    assertThat(files("out")).hasSize(5);
    assertThat(tuned.inputRows()).isEqualTo(2_100);
  }

  @Test
  void aSmallOutputIsOnlyGlancedAt() {
    rows(200_000, 2, "string(id % 100)").write().parquet(path("in"));
    Dataset<Row> input = spark.read().parquet(path("in"));

    Work tuned = Work.of(spark, () -> Tuned.write(input).parquet(path("out")));

    assertHolds("out", "parquet", input);
    assertThat(files("out")).hasSize(1);
    assertThat(tuned.inputRows()).isBetween(200_001L, 220_000L);
  }

  @Test
  void aSmallSourceOfLargeOutputIsStillSized() {
    rows(20_000, 2, REPETITIVE).select("text").write().parquet(path("in"));
    Dataset<Row> input = spark.read().parquet(path("in"));
    assertThat(bytes("in")).isLessThan(TARGET / 4);

    writer(input).format("csv").save(path("out"));

    assertHolds("out", "csv", input);
    assertNearTarget("out");
  }

  @Test
  void aSummaryOfExplodedRowsIsSampledForItMayOutgrowItsSource() {
    rows(100, 2, RANDOM).write().parquet(path("in"));
    Dataset<Row> summary =
        spark
            .read()
            .parquet(path("in"))
            .selectExpr("id", "explode(sequence(1, 200)) AS n")
            .groupBy(expr("sha2(concat(id, '-', n), 512)").as("text"))
            .agg(max("id").as("id"));

    writer(summary).parquet(path("out"));

    assertHolds("out", "parquet", summary);
    assertNearTarget("out");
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
        rows(100_000, 4, RANDOM)
            .selectExpr("id", "text", "if(id % 10 < 9, 0, nullif(id div 10 % 9 + 1, 5)) AS day");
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
    assertNearTarget("out");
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
