package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.SHUFFLED;
import static dev.tuned.diagnose.planted.Jobs.TASKS;
import static dev.tuned.diagnose.planted.Jobs.TIME;
import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.digest;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.followed;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlantedFilesTest {

  private final SparkSession spark = TestSpark.session();
  private final Dataset<Row> rows =
      spark.range(0, 100_000, 1, 2).selectExpr("id", "id % 4 as day", "id % 4 * 24 as hour");

  @TempDir Path folder;

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private static long bytesRead(Report report) {
    return report.stages().stream().mapToLong(stage -> stage.input().bytes()).sum();
  }

  @Test
  void tasksThatEachWriteToEveryFolderAreSentToTheWriteRule() {
    Dataset<Row> spread = spark.range(0, 100, 1, 10).selectExpr("id", "id % 10 day");

    Finding finding =
        drawn("small-files", spark, () -> spread.write().partitionBy("day").csv(path("days")));

    assertThat(finding.tunedRule()).isEqualTo("sizedWrite");
  }

  @Test
  void smallFilesWrittenThenReadWithSchemaMerging() {
    Dataset<Row> few = spark.range(0, 1_000, 1, 2).toDF();

    Finding written =
        drawn(
            "small-files",
            spark,
            () -> few.write().option("maxRecordsPerFile", 10).parquet(path("small")));
    Dataset<Row> merged = spark.read().option("MERGESCHEMA", true).parquet(path("small"));
    Dataset<Row> plain = spark.read().parquet(path("small"));
    Report read = live(spark, () -> run(merged));

    assertThat(written.evidence()).contains("The write made 100 files");
    assertThat(written.tunedRule()).as("maxRecordsPerFile stands").isEmpty();
    assertThat(read.findings("small-files")).singleElement().asString().contains("small reads 100");
    assertThat(read.findings("no-pushdown")).singleElement().asString().contains("mergeSchema");
    assertThat(Tuned.check(merged).findings())
        .extracting(Finding::rule)
        .containsExactlyInAnyOrder("small-files", "no-pushdown");
    cleared("no-pushdown", spark, () -> plain.write().parquet(path("compact")));
    cleared("small-files", spark, () -> Tuned.write(few).parquet(path("sized")));
    followed("small-files", plain, spark.read().parquet(path("sized")), TASKS);
  }

  @Test
  void fullScanOfPartitionedTable() {
    rows.write().partitionBy("day").parquet(path("events"));
    Dataset<Row> events = spark.read().parquet(path("events"));
    Dataset<Row> byData = events.where("hour div 24 = 1 and id % 3 = 0");

    Finding finding = followed("no-pushdown", byData, byData.where("day = 1"), TIME);

    assertThat(finding.evidence()).contains("events", "not on day", "8%");
    assertThat(Tuned.check(byData).findings("no-pushdown")).hasSize(1);
    assertThat(Tuned.check(byData.where("day = 1")).findings()).isEmpty();

    cleared("no-pushdown", spark, () -> run(events));
  }

  @Test
  void rowFormatReadRepeatedly() {
    rows.write().csv(path("text"));
    Dataset<Row> text = spark.read().schema(rows.schema()).csv(path("text"));
    Function<Dataset<Row>, Supplier<?>> twoQueries =
        table -> () -> List.of(digest(table.select("id")), digest(table.select("day")));
    Tuned.write(text).parquet(path("columns"));

    Finding finding =
        followed(
            "no-pushdown",
            spark,
            twoQueries.apply(text),
            twoQueries.apply(spark.read().parquet(path("columns"))),
            PlantedFilesTest::bytesRead);

    assertThat(finding.evidence()).contains("text is CSV", "2 times");
  }

  @Test
  void schemaInference() {
    rows.write().option("header", true).csv(path("csv"));
    rows.selectExpr("id").write().json(path("json"));
    Supplier<DataFrameReader> csv = () -> spark.read().option("header", true);

    Finding ofCsv =
        followed(
            "schema-inference",
            spark,
            () -> digest(csv.get().option("inferSchema", true).csv(path("csv"))),
            () -> digest(csv.get().schema("id int, day int, hour int").csv(path("csv"))),
            PlantedFilesTest::bytesRead);

    assertThat(ofCsv.evidence()).contains("read.csv");
    assertThat(drawn("schema-inference", spark, () -> spark.read().json(path("json"))).evidence())
        .contains("read.json");
  }

  @Test
  void unionOfOneFileInALoop() {
    spark.range(0, 1_000, 1, 1).write().parquet(path("ids"));
    Dataset<Row> ids = spark.read().parquet(path("ids"));
    Dataset<Row> union =
        IntStream.range(0, 20)
            .mapToObj(n -> ids.where(col("id").equalTo(n)))
            .reduce(Dataset::union)
            .orElseThrow();

    Finding finding =
        followed(
            "repeated-scan",
            union,
            ids.where(col("id").isin(IntStream.range(0, 20).boxed().toArray())),
            PlantedFilesTest::bytesRead);

    assertThat(finding.evidence()).contains("scans ids 20 times");
    assertThat(finding.remedy()).contains("isin").doesNotContain("sharedScan");
    assertThat(Tuned.check(union).findings("repeated-scan")).hasSize(1);
  }

  @Test
  void repeatedShuffleOnOneKey() {
    rows.write().parquet(path("orders"));
    Function<Dataset<Row>, Supplier<?>> threeQueries =
        table ->
            () ->
                Stream.of("sum(day)", "max(day)", "sum(hour)")
                    .map(total -> digest(table.groupBy("id").agg(expr(total))))
                    .toList();
    rows.write().bucketBy(2, "id").option("path", path("bucketed")).saveAsTable("planted_buckets");
    try {
      Finding finding =
          followed(
              "repeated-shuffle",
              spark,
              threeQueries.apply(spark.read().parquet(path("orders"))),
              threeQueries.apply(spark.table("planted_buckets")),
              SHUFFLED);

      assertThat(finding.evidence()).contains("3 queries shuffled orders by id");
      assertThat(finding.remedy()).contains("bucketBy(\"id\")");
    } finally {
      spark.sql("drop table planted_buckets");
    }
  }

  @Test
  void tunedsOwnShufflesAreNotBlamed() {
    rows.write().parquet(path("orders"));
    Dataset<Row> orders = spark.read().parquet(path("orders"));

    Report report =
        live(
            spark,
            () -> {
              Dataset<Row> arranged = Tuned.smartRepartition(orders, "id");
              Stream.of("sum(day)", "max(day)", "sum(hour)")
                  .forEach(total -> run(arranged.groupBy("id").agg(expr(total))));
              Tuned.write(
                      spark
                          .range(0, 400_000, 1, 4)
                          .selectExpr("id", "if(id % 20 = 0, id % 3, 0) k"))
                  .partitionBy("k")
                  .parquet(path("sized"));
            });

    assertThat(report.findings()).isEmpty();
    assertThat(report.queries().stream().flatMap(query -> query.decisions().stream()))
        .extracting(DecisionSummary::helper)
        .contains("smartRepartition")
        .hasSizeGreaterThan(1);
  }
}
