package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;

import dev.tuned.internal.runtime.Decisions;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.sql.SparkSession;

/** What Spark and Tuned did during one step. */
final class Work extends SparkListener {
  final List<String> decisions = new CopyOnWriteArrayList<>();

  /** The description of each job. */
  final List<String> jobs = new CopyOnWriteArrayList<>();

  final List<Integer> tasksByStage = new CopyOnWriteArrayList<>();

  /** The rows read from any source, Delta's log among them. */
  final AtomicLong rowsRead = new AtomicLong();

  private Work() {}

  /** Runs the step with the session as the active one, which is where Delta looks. */
  @SuppressWarnings("try")
  static Work of(SparkSession spark, Runnable step) {
    Work work = new Work();
    drain();
    SPARK.sparkContext().addSparkListener(work);
    SparkSession.setActiveSession(spark);
    try (var listening = Decisions.listen(decision -> work.decisions.add(decision.summary()))) {
      step.run();
      drain();
    } finally {
      SparkSession.setActiveSession(SPARK);
      SPARK.sparkContext().removeSparkListener(work);
    }
    return work;
  }

  private static void drain() {
    try {
      SPARK.sparkContext().listenerBus().waitUntilEmpty();
    } catch (TimeoutException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Returns what the rules for skipping chose, such as "7 of 8". */
  List<String> skipped() {
    return decisions.stream()
        .filter(decision -> decision.contains("Skipping") && decision.contains("SKIP"))
        .map(decision -> decision.replaceFirst(".*SKIP (\\d+ of \\d+).*", "$1"))
        .toList();
  }

  long jobsForKeys() {
    return jobs.stream().filter(job -> job.contains("a join's keys")).count();
  }

  @Override
  public void onJobStart(SparkListenerJobStart job) {
    jobs.add(job.properties().getProperty("spark.job.description", ""));
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted completed) {
    tasksByStage.add(completed.stageInfo().numTasks());
    rowsRead.addAndGet(completed.stageInfo().taskMetrics().inputMetrics().recordsRead());
  }
}
