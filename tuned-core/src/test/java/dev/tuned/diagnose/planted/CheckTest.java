package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.report;
import static org.apache.spark.sql.functions.countDistinct;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.row_number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.expressions.Window;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CheckTest {
  private final SparkSession spark = TestSpark.session();
  private final Dataset<Row> ids = spark.range(0, 1_000, 1, 4).toDF();

  /** Also asserts that no job ran. */
  private List<String> rules(Dataset<?> dataset) {
    List<Report> reports = new ArrayList<>();
    assertThat(Work.of(spark, () -> reports.add(Tuned.check(dataset))).jobs()).isZero();
    assertThat(reports.get(0).gaps()).isEmpty();
    assertThat(reports.get(0).findings())
        .allMatch(finding -> finding.codeLine().startsWith("CheckTest.java:"));
    return reports.get(0).findings().stream().map(Finding::rule).toList();
  }

  @Test
  void healthyPlansDrawNothing() {
    assertThat(rules(ids.join(ids.toDF("id"), "id").groupBy("id").count())).isEmpty();
    assertThat(rules(ids.groupBy(expr("id % 3")).count().coalesce(1))).isEmpty();
    assertThat(rules(ids.crossJoin(ids.agg(max("id"))))).isEmpty();
    assertThat(rules(ids.orderBy("id").limit(3))).isEmpty();
    assertThat(rules(spark.emptyDataFrame())).isEmpty();
  }

  @Test
  void plansAreJudgedByTheirShape() {
    assertThat(rules(ids.crossJoin(ids))).containsExactly("cartesian-join");
    assertThat(rules(ids.coalesce(1))).containsExactly("too-few-partitions");
    assertThat(rules(ids.select(row_number().over(Window.orderBy("id")))))
        .containsExactly("too-few-partitions");
    assertThat(rules(ids.repartition(5_000))).containsExactly("too-many-partitions");
    assertThat(rules(ids.agg(countDistinct(expr("id % 7"))))).containsExactly("exact-distinct");
    assertThat(rules(ids.agg(countDistinct("id"), countDistinct(expr("id % 3")))))
        .containsExactly("exact-distinct");
  }

  @Test
  void aFixtureThatAFilterEmptiesIsStillJudged() {
    Dataset<Row> fixture = spark.createDataset(List.of(1, 2, 3), Encoders.INT()).toDF();

    assertThat(rules(fixture.where("value > 9").crossJoin(fixture)))
        .containsExactly("cartesian-join");
    assertThat(rules(ids.repartition(1))).containsExactly("too-few-partitions");
  }

  @Test
  void aRuleOfTunedsIsNamedOnlyWhereItWouldAct(@TempDir Path folder) {
    ids.limit(1).write().mode("overwrite").parquet(folder.toString());
    Dataset<Row> files = spark.read().parquet(folder.toString());
    Dataset<Row> rdd = spark.createDataFrame(ids.javaRDD(), ids.schema());
    Dataset<Row> ranges = ids.selectExpr("id a", "id + 2 b");
    Dataset<Row> union =
        IntStream.range(0, 20)
            .mapToObj(n -> files.where("id > " + n))
            .reduce(Dataset::union)
            .orElseThrow();

    assertThat(
            Stream.of(
                    files.join(ranges, expr("id between a and b")),
                    rdd.join(ranges, expr("id between a and b")),
                    rdd.join(ranges, expr("id = a or id = b")),
                    union.agg(max("id")),
                    union)
                .map(dataset -> Tuned.check(dataset).findings().get(0).tunedRule()))
        .containsExactly("rangeJoin", "", "orJoin", "sharedScan", "");
  }

  @Test
  void rulesThatNeedARunAreRefused() {
    Report report = Report.fromJson(Tuned.check(ids).toJson());

    assertThat(report.rules()).contains("cartesian-join").doesNotContain("spill");
    assertThat(report.toString()).contains("only these rules apply: aqe-off");
    assertThatThrownBy(() -> report.findings("spill"))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("'spill'", "needs a run", "cartesian-join");
  }

  @Test
  void distinctThenCountIsAnExactDistinctCount() {
    assertThat(rules(ids.selectExpr("id % 7").distinct().groupBy().count()))
        .containsExactly("exact-distinct");
  }

  @Test
  void subqueriesAreChecked() {
    assertThat(rules(spark.sql("select (select max(a.id + b.id) from range(99) a, range(99) b)")))
        .containsExactly("cartesian-join");
  }

  @Test
  void settingsAreThoseOfTheDatasetsSession() {
    SparkSession off = TestSpark.session(Map.of("spark.sql.adaptive.enabled", "FALSE"));

    assertThat(rules(off.range(10).groupBy(expr("id % 3")).count())).containsExactly("aqe-off");
    assertThat(rules(off.range(10))).isEmpty();
  }

  @Test
  void commandIsNotRunAgain(@TempDir Path folder) {
    Dataset<Row> insert =
        spark.sql("insert overwrite directory '" + folder + "/out' using csv select 1");

    assertThat(rules(insert)).isEmpty();
  }

  @Test
  void datasetStillFindsACacheDeclaredAfterTheCheck() {
    Dataset<Row> consumer = ids.where("id > 3");
    Tuned.check(consumer);
    ids.cache();
    try {
      assertThat(consumer.queryExecution().executedPlan().toString()).contains("InMemory");
    } finally {
      ids.unpersist(true);
    }
  }

  @Test
  void streamIsNotExaminedAndTheReportSaysSo() {
    Report report = Tuned.check(spark.readStream().format("rate").load());

    assertThat(report.complete()).isFalse();
    assertThat(report.toString()).contains("the input is a stream");
  }
}
