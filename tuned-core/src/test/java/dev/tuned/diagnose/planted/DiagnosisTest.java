package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.countDistinct;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.row_number;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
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
