package dev.tuned.diagnose.planted;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.record.DriverHeap;
import dev.tuned.internal.diagnose.record.Recorder;
import dev.tuned.internal.diagnose.report.Reports;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobFeed;
import dev.tuned.internal.events.log.EventLog;
import dev.tuned.internal.runtime.Decisions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.JsonProtocol;

/**
 * What the planted jobs share. They live in a package of their own so that their lines count as
 * user code. Each is recorded under a {@link SimulatedClock}, both live and from its event log.
 */
final class Jobs {
  /** The work that most remedies save: the rows and bytes that the job waits for. */
  static final ToLongFunction<Report> TIME = report -> report.totals().stageTime().toMillis();

  static final ToLongFunction<Report> SHUFFLED = report -> report.totals().shuffled().bytes();
  static final ToLongFunction<Report> TASKS = report -> report.totals().tasks();

  private static final String LOG_HEADER =
      """
      {"Event":"SparkListenerExecutorAdded","Timestamp":1,"Executor ID":"driver","Executor Info":{"Host":"h","Total Cores":2,"Log Urls":{}}}
      {"Event":"SparkListenerApplicationStart","App Name":"planted","Timestamp":1,"User":"u"}
      """;

  /** The reports of one run. */
  record Both(Report live, Report logged) {}

  private Jobs() {}

  /** Returns the live report, having asserted that the event log gives the same findings. */
  static Report report(SparkSession spark, Runnable job) {
    Both both = both(spark, job);
    assertThat(comparable(both.logged)).as("from the log").isEqualTo(comparable(both.live));
    return both.live;
  }

  private static List<String> comparable(Report report) {
    return report.findings().stream()
        .filter(finding -> !finding.rule().equals("cache-leak"))
        .map(finding -> finding.headline() + finding.stages() + finding.remedy())
        .sorted()
        .toList();
  }

  /** For a job of which a log cannot tell all. */
  static Report live(SparkSession spark, Runnable job) {
    SparkContext context = spark.sparkContext();
    ClusterState cluster = ClusterState.of(context);
    Recorder recorder =
        Recorder.live(
            1, false, cluster, new DriverHeap(() -> ClusterState.localStorageBytes(context)));
    SimulatedClock clock = new SimulatedClock(recorder);
    try (JobFeed feed = JobFeed.ofThisThread(context, clock.observer())) {
      Decisions.Subscription decisions =
          Decisions.listen(
              made ->
                  feed.afterEvents(
                      (query, root) ->
                          recorder.decided(
                              query,
                              root,
                              new DecisionSummary(
                                  made.helper(), made.choice(), made.reason(), ""))));
      try (decisions) {
        job.run();
      }
      assertThat(feed.catchUp()).isEmpty();
      return reportOf(recorder, ClusterState.of(context), clock);
    }
  }

  static Both both(SparkSession spark, Runnable job) {
    Queue<String> events = new ConcurrentLinkedQueue<>();
    SparkFirehoseListener logger =
        new SparkFirehoseListener() {
          @Override
          public void onEvent(SparkListenerEvent event) {
            if (event.logEvent() && !(event instanceof SparkListenerBlockUpdated)) {
              events.add(JsonProtocol.sparkEventToJsonString(event));
            }
          }
        };
    spark.sparkContext().listenerBus().addToQueue(logger, JobFeed.QUEUE);
    try {
      return new Both(
          live(spark, job),
          replay(LOG_HEADER + String.join("\n", events), ClusterState.of(spark.sparkContext())));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      spark.sparkContext().removeSparkListener(logger);
    }
  }

  private static Report replay(String events, ClusterState cluster) throws IOException {
    Path file = Files.writeString(Files.createTempFile("events", ""), events);
    try {
      FileSystem local = FileSystem.getLocal(new org.apache.hadoop.conf.Configuration());
      Recorder recorder = Recorder.ofLog(1, false);
      SimulatedClock clock = new SimulatedClock(recorder);
      EventLog log =
          EventLog.open(local, local.getFileStatus(new org.apache.hadoop.fs.Path(file.toUri())));
      assertThat(log.replay(clock.observer(), bytes -> {}).gaps())
          .noneMatch(gap -> gap.contains("could not be read"));
      return reportOf(recorder, cluster, clock);
    } finally {
      Files.delete(file);
    }
  }

  private static Report reportOf(Recorder recorder, ClusterState cluster, SimulatedClock clock) {
    assertThat(recorder.gaps()).isEmpty();
    return Reports.of(
        recorder.facts(cluster, clock.now()), ApplicationSummary.UNKNOWN, List.of(), List.of());
  }

  /** Returns the one finding of the rule that the job draws. */
  static Finding drawn(String rule, SparkSession spark, Runnable job) {
    return only(rule, report(spark, job));
  }

  static Finding only(String rule, Report report) {
    assertThat(report.findings(rule)).as("%s", report).hasSize(1);
    Finding finding = report.findings(rule).get(0);
    assertThat(finding.codeLine()).matches("\\w+\\.java:\\d+");
    return finding;
  }

  static void cleared(String rule, SparkSession spark, Runnable job) {
    Report report = report(spark, job);
    assertThat(report.stages()).isNotEmpty();
    assertThat(report.findings(rule)).isEmpty();
  }

  /**
   * Runs a job and then the job that follows its remedy. Asserts that the result is the same, the
   * finding clears and the work falls, and returns the finding.
   */
  static Finding followed(
      String rule,
      SparkSession spark,
      Supplier<?> planted,
      Supplier<?> remedied,
      ToLongFunction<Report> work) {
    List<Object> results = new ArrayList<>();
    Report before = report(spark, () -> results.add(planted.get()));
    Report after = report(spark, () -> results.add(remedied.get()));
    assertThat(results.get(1)).isEqualTo(results.get(0));
    return compared(rule, before, after, work);
  }

  static Finding followed(
      String rule, Dataset<?> planted, Dataset<?> remedied, ToLongFunction<Report> work) {
    return followed(
        rule, planted.sparkSession(), () -> digest(planted), () -> digest(remedied), work);
  }

  static Finding compared(String rule, Report before, Report after, ToLongFunction<Report> work) {
    Finding finding = only(rule, before);
    assertThat(after.findings(rule)).isEmpty();
    assertThat(work.applyAsLong(after)).isLessThan(work.applyAsLong(before));
    return finding;
  }

  /** Runs a query, and returns the count of its rows and a hash of them in any order. */
  static List<Long> digest(Dataset<?> dataset) {
    var rows = dataset.sparkSession().sparkContext().longAccumulator();
    var hashes = dataset.sparkSession().sparkContext().longAccumulator();
    run(
        dataset
            .toDF()
            .map(
                (MapFunction<Row, Integer>)
                    row -> {
                      rows.add(1);
                      hashes.add(row.toString().hashCode());
                      return 0;
                    },
                Encoders.INT()));
    return List.of(rows.sum(), hashes.sum());
  }

  static void run(Dataset<?> dataset) {
    dataset.write().format("noop").mode("overwrite").save();
  }

  /** Returns ids 0 to 99,999 in 10 partitions, nine in ten of them with a {@code k} of 0. */
  static Dataset<Row> hotFacts(SparkSession spark) {
    return spark.range(0, 100_000, 1, 10).withColumn("k", expr("if(id % 10 = 9, id, 0)"));
  }

  /** Passes an id through a function that the optimizer cannot move. */
  static Column byUdf(Column id) {
    return udf((UDF1<Long, Long>) value -> value, DataTypes.LongType)
        .asNondeterministic()
        .apply(id);
  }
}
