package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.both;
import static dev.tuned.diagnose.planted.Jobs.byUdf;
import static dev.tuned.diagnose.planted.Jobs.hotFacts;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.countDistinct;
import static org.apache.spark.sql.functions.lit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.QuerySummary;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A report shows the user's names and statements as text, and none of the user's values. */
class UsersTextTest {
  private final SparkSession spark = TestSpark.session();

  @Test
  void failingJobKeepsItsExceptionAndItsMessageStaysOut() {
    Diagnosis diagnosis = Tuned.diagnose(spark);
    try (diagnosis) {
      Dataset<Row> failing = spark.range(0, 1, 1, 1).selectExpr("raise_error('classified')");
      assertThatThrownBy(failing::collectAsList).hasMessageContaining("classified");
    }

    assertThat(diagnosis.report().stages()).extracting(StageSummary::failedTasks).contains(1);
    assertThat(diagnosis.report().findings().get(0).rule()).isEqualTo("failure");
    assertThat(diagnosis.report().queries().get(0).failure())
        .containsPattern("USER_RAISED_EXCEPTION|RuntimeException");
    assertThat(diagnosis.report().toJson()).doesNotContain("classified");
  }

  @Test
  void twoStatementsFromOneLineAreTwoFindingsWithoutTheirLiterals() {
    List<String> statements =
        List.of(
            "select max(a.id + b.id) -- classified\n"
                + " from range(4000) a, range(4000) b where a.id < b.id",
            "SELECT count(*) FROM range(4000) a JOIN range(4000) b ON a.id > b.id AND string(a.id)"
                + " <> 'classified'");

    Report report = live(spark, () -> statements.forEach(sql -> spark.sql(sql).collectAsList()));

    assertThat(report.findings("cartesian-join"))
        .extracting(Finding::statement)
        .containsExactlyInAnyOrder(
            "select max(a.id + b.id) from range(?) a, range(?) b where a.id < b.id",
            "SELECT count(*) FROM range(?) a JOIN range(?) b ON a.id > b.id AND string(a.id) <> ?");
    assertThat(report.toJson()).doesNotContain("classified");
    assertThat(report.toHtml())
        .containsSubsequence(
            "Queries", "HashAggregate", "BroadcastNestedLoopJoin", "7,998,000", "Range");
  }

  @Test
  void aTableDoesNotLendOneStatementsTextToAnother() {
    spark.range(0, 10, 1, 1).write().saveAsTable("lent");
    try {
      Report report =
          live(
              spark,
              () -> {
                spark.sql("select * from lent").collectAsList();
                run(spark.table("lent").where("id > 1"));
              });

      assertThat(report.queries())
          .extracting(QuerySummary::sql)
          .containsExactly("select * from lent", "");
    } finally {
      spark.sql("drop table lent");
    }
  }

  @Test
  void aLogGivesTheSamePlanAndNoValueFromIt(@TempDir Path folder) {
    spark
        .range(0, 100, 1, 2)
        .selectExpr("id", "string(id % 5) k")
        .write()
        .parquet(folder + "/orders");
    Dataset<Row> orders = spark.read().parquet(folder + "/orders");
    Dataset<Row> valued =
        orders.select(lit("classified"), col("id")).union(orders.select("k", "id"));
    Dataset<Row> pivoted = orders.groupBy("id").pivot("k", List.<Object>of("classified")).count();

    Jobs.Both both =
        both(
            spark,
            () -> {
              run(
                  orders
                      .where("k <> 'classified#1'")
                      .join(orders.hint("merge"), "k")
                      .groupBy("k")
                      .agg(countDistinct(orders.col("k"))));
              run(valued.repartition(3, col("classified")));
              run(pivoted.repartition(3, col("classified")));
            });

    assertThat(both.logged().queries().get(0).plan())
        .usingRecursiveFieldByFieldElementComparatorIgnoringFields("time")
        .isEqualTo(both.live().queries().get(0).plan());
    assertThat(both.logged().toJson() + both.live().toJson()).doesNotContain("classified");
  }

  @Test
  void aColumnNamedScriptIsShownAsText(@TempDir Path folder) throws IOException {
    Dataset<Row> rows =
        hotFacts(spark)
            .withColumnRenamed("k", "<script>")
            .repartition(4, col("<script>"))
            .select(byUdf(col("id")));
    Path page = folder.resolve("new folder/report é.html");

    Report report = live(spark, () -> run(rows));
    report.writeHtml(page);

    assertThat(Files.readString(page)).contains("by &lt;script&gt; in").doesNotContain("<script");
    assertThat(Report.fromJson(report.toJson())).isEqualTo(report);
  }
}
