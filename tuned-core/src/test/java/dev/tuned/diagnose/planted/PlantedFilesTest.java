package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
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
    Report read = report(spark, () -> run(merged));

    assertThat(written.evidence()).contains("The write made 100 files");
    assertThat(read.findings("small-files")).singleElement().asString().contains("small reads 100");
    assertThat(read.findings("no-pushdown")).singleElement().asString().contains("mergeSchema");
    assertThat(Tuned.check(merged).findings())
        .extracting(Finding::rule)
        .containsExactlyInAnyOrder("small-files", "no-pushdown");
    cleared("no-pushdown", spark, () -> plain.write().parquet(path("compact")));
    cleared("small-files", spark, () -> few.write().parquet(path("sized")));
    cleared("small-files", spark, () -> run(spark.read().parquet(path("compact"))));
  }

  @Test
  void fullScanOfPartitionedTable() {
    rows.write().partitionBy("day").parquet(path("events"));
    Dataset<Row> events = spark.read().parquet(path("events"));
    Dataset<Row> byData = events.where("hour div 24 = 1 and id % 3 = 0");

    Finding finding = drawn("no-pushdown", spark, () -> run(byData));

    assertThat(finding.evidence()).contains("events", "not on day", "8%");
    assertThat(Tuned.check(byData).findings("no-pushdown")).hasSize(1);
    assertThat(Tuned.check(byData.where("day = 1")).findings()).isEmpty();
    cleared("no-pushdown", spark, () -> run(byData.where("day = 1")));
    cleared("no-pushdown", spark, () -> run(events));
  }

  @Test
  void rowFormatReadRepeatedly() {
    rows.write().csv(path("text"));
    Dataset<Row> text = spark.read().schema(rows.schema()).csv(path("text"));
    Function<Dataset<Row>, Runnable> twoQueries =
        table ->
            () -> {
              run(table.select("id"));
              run(table.select("day"));
            };

    Finding finding = drawn("no-pushdown", spark, twoQueries.apply(text));

    assertThat(finding.evidence()).contains("text is CSV", "2 times");
    cleared(
        "no-pushdown",
        spark,
        () -> {
          text.write().parquet(path("columns"));
          twoQueries.apply(spark.read().parquet(path("columns"))).run();
        });
  }

  @Test
  void repeatedShuffleOnOneKey() {
    rows.write().parquet(path("orders"));
    Function<Dataset<Row>, Runnable> threeQueries =
        table ->
            () ->
                List.of("sum(day)", "max(day)", "sum(hour)")
                    .forEach(total -> run(table.groupBy("id").agg(expr(total))));

    Finding finding =
        drawn("repeated-shuffle", spark, threeQueries.apply(spark.read().parquet(path("orders"))));

    assertThat(finding.evidence()).contains("3 queries shuffled orders by id");
    assertThat(finding.remedy()).contains("bucketBy(\"id\")");
    rows.write().bucketBy(2, "id").option("path", path("bucketed")).saveAsTable("planted_buckets");
    try {
      cleared("repeated-shuffle", spark, threeQueries.apply(spark.table("planted_buckets")));
    } finally {
      spark.sql("drop table planted_buckets");
    }
  }
}
