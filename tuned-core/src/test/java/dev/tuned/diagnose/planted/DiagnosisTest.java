package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.both;
import static dev.tuned.diagnose.planted.Jobs.byUdf;
import static dev.tuned.diagnose.planted.Jobs.hotFacts;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.countDistinct;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.row_number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.QuerySummary;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiagnosisTest {
  private final SparkSession spark = TestSpark.session();

  private void tinyJob() {
    assertThat(spark.range(0, 100, 1, 3).javaRDD().count()).isEqualTo(100);
  }

  @Test
  void healthyJobDrawsNothingAndItsFiguresAreSparks(@TempDir Path folder) {
    Dataset<Row> facts = spark.range(0, 300_000, 1, 4).withColumn("k", expr("id % 1000"));
    Dataset<Row> totals = facts.join(spark.range(1_000).toDF("k"), "k").groupBy("k").sum("id");
    List<Work> work = new ArrayList<>();

    Diagnosis diagnosis = Tuned.diagnose(spark);
    try (diagnosis) {
      Runnable job =
          () -> work.add(Work.of(spark, () -> totals.write().parquet(folder + "/totals")));
      assertThat(report(spark, job).findings()).isEmpty();
    }
    Report report = diagnosis.report();

    assertThat(report.gaps()).isEmpty();
    assertThat(report.application().id()).isEqualTo(spark.sparkContext().applicationId());
    assertThat(report.queries().get(0).tables()).containsExactly("totals");
    assertThat(report.totals().tasks()).isEqualTo(work.get(0).tasks().size());
    assertThat(report.totals().shuffled().bytes())
        .isPositive()
        .isEqualTo(work.get(0).sum(metrics -> metrics.shuffleWriteMetrics().bytesWritten()));
    assertThat(report.totals().taskTime().toMillis())
        .isEqualTo(work.get(0).sum(metrics -> metrics.executorRunTime()));
    assertThat(report.stages()).allMatch(stage -> stage.codeLine().startsWith("DiagnosisTest."));
    assertThat(report.executors()).singleElement().matches(one -> one.peakHeap().bytes() > 0);
    assertThat(Report.fromJson(report.toJson())).isEqualTo(report);
  }

  @Test
  void tinyJobDrawsNothingHoweverItIsWritten() {
    Dataset<Row> few = spark.range(0, 20, 1, 2).withColumn("k", expr("if(id < 18, 0, id)"));
    Dataset<Row> careless =
        few.crossJoin(few.toDF("other", "j"))
            .withColumn("rank", row_number().over(Window.partitionBy("k").orderBy("id")))
            .coalesce(1)
            .agg(countDistinct("rank"));

    assertThat(report(spark, careless::collectAsList).findings()).isEmpty();
  }

  @Test
  void anOlderThreadsJobsAndDecisionsAreNotCountedAndLeaveAGap() throws Exception {
    ExecutorService other = Executors.newSingleThreadExecutor();
    other.submit(() -> {}).get();
    Dataset<Long> theirs = spark.range(0, 20_000, 1, 5);
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      var meanwhile =
          other.submit(
              () -> {
                Decisions.announce(new DecisionSummary("theirs", "A", "of this", ""));
                return theirs.cache().count();
              });
      tinyJob();
      Decisions.announce(new DecisionSummary("ours", "B", "of that", ""));
      assertThat(meanwhile.get()).isEqualTo(20_000);

      Report report = diagnosis.report();

      assertThat(report.totals().tasks()).isEqualTo(3);
      assertThat(report.caches()).isEmpty();
      assertThat(report.gaps())
          .singleElement()
          .asString()
          .contains("Other threads ran", "thread pool");
      assertThat(report.decisions())
          .singleElement()
          .matches(made -> made.helper().equals("ours"))
          .matches(made -> made.codeLine().startsWith("DiagnosisTest.java:"));
    } finally {
      other.shutdown();
      theirs.unpersist(true);
    }
  }

  @Test
  void scopesNestAndPutEverythingBack() {
    tinyJob(); // Spark adds listeners of its own at a session's first query.
    int listeners = spark.sparkContext().listenerBus().listeners().size();
    Object properties = spark.sparkContext().getLocalProperties().clone();

    Diagnosis outer = Tuned.diagnose(spark);
    tinyJob();
    Report inner = live(spark, this::tinyJob);
    tinyJob();
    outer.close();
    tinyJob();
    outer.close();

    assertThat(inner.totals().stages()).isEqualTo(1);
    assertThat(outer.report().totals().stages()).isEqualTo(3);
    assertThat(spark.sparkContext().listenerBus().listeners()).hasSizeLessThanOrEqualTo(listeners);
    assertThat(spark.sparkContext().listenerBus().listeners())
        .noneMatch(listener -> listener.getClass().getName().contains("JobFeed"));
    assertThat(spark.sparkContext().getLocalProperties()).isEqualTo(properties);
  }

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
            "select max(a.id + b.id) -- classified\n from range(4000) a, range(4000) b where a.id < b.id",
            "SELECT count(*) FROM range(4000) a JOIN range(4000) b ON a.id > b.id AND string(a.id) <> 'classified'");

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
  void interruptedThreadStillGetsItsReport() {
    Diagnosis diagnosis = Tuned.diagnose(spark);
    tinyJob();

    Thread.currentThread().interrupt();
    diagnosis.close();

    assertThat(Thread.interrupted()).isTrue();
    assertThat(diagnosis.report().totals().tasks()).isEqualTo(3);
    assertThat(diagnosis.report().gaps()).isEmpty();
  }

  @Test
  void streamStartedInTheScopeIsCountedAndNotBlamedForAqe(@TempDir Path folder) {
    SparkSession streaming =
        TestSpark.session(Map.of("spark.sql.streaming.checkpointLocation", folder + "/checkpoint"));
    spark.range(0, 60_000, 1, 2).write().parquet(folder + "/in");
    VoidFunction2<Dataset<Row>, Long> sink =
        (batch, id) -> run(batch.groupBy(expr("id % 3")).count());

    Report report =
        report(
            spark,
            () -> {
              try {
                streaming
                    .readStream()
                    .schema("id long")
                    .parquet(folder + "/in")
                    .writeStream()
                    .trigger(Trigger.AvailableNow())
                    .foreachBatch(sink)
                    .start()
                    .awaitTermination();
              } catch (Exception e) {
                throw new AssertionError(e);
              }
            });

    assertThat(report.stages()).anyMatch(stage -> stage.taskRows().total() == 60_000);
    assertThat(report.findings()).isEmpty();
  }

  @Test
  void jobsOfTunedAndDeltaAreListedButDrawNothing() {
    SparkSession off = TestSpark.session(Map.of("spark.sql.adaptive.enabled", "false"));
    for (String description : List.of("Tuned: sampling", "Delta: Compute snapshot")) {
      Report report =
          report(
              off,
              () -> described(description, () -> run(off.range(0, 60_000, 1, 2).repartition(2))));

      assertThat(report.stages()).extracting(StageSummary::description).containsOnly(description);
      assertThat(report.findings()).isEmpty();
    }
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

  @Test
  void switchedOffItRecordsNothingAndSaysSo() {
    SparkSession off = TestSpark.session(Map.of("spark.tuned.enabled", "false"));
    try (Diagnosis diagnosis = Tuned.diagnose(off)) {
      tinyJob();

      assertThat(diagnosis.report().stages()).isEmpty();
      assertThat(diagnosis.report().toString()).contains("spark.tuned.enabled is false");
    }
  }

  private void described(String description, Runnable job) {
    spark.sparkContext().setJobDescription(description);
    try {
      job.run();
    } finally {
      spark.sparkContext().setJobDescription(null);
    }
  }

  @Test
  void aQueryThatFailedInPlanningIsNotPlannedAgain() {
    AtomicInteger calls = new AtomicInteger();
    // Spark works out local rows as it plans, on the driver.
    UDF1<Integer, Integer> failing =
        value -> {
          calls.incrementAndGet();
          throw new IllegalStateException("after " + spark.range(3).javaRDD().count());
        };
    Dataset<Row> rows =
        spark
            .createDataset(List.of(1), Encoders.INT())
            .select(functions.udf(failing, DataTypes.IntegerType).apply(functions.col("value")));

    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      assertThatThrownBy(rows::collectAsList).hasRootCauseMessage("after 3");

      Report report = diagnosis.report();
      assertThat(calls).hasValue(1);
      assertThat(report.gaps()).isEmpty();
    }
  }
}
