package dev.tuned.testing;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToLongFunction;
import org.apache.spark.SparkContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** The jobs and tasks that Spark ran for a piece of code. */
public record Work(int jobs, List<SparkListenerTaskEnd> tasks) {

  public static Work of(SparkSession spark, Runnable code) {
    SparkContext context = spark.sparkContext();
    AtomicInteger jobs = new AtomicInteger();
    List<SparkListenerTaskEnd> tasks = new CopyOnWriteArrayList<>();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onJobStart(SparkListenerJobStart job) {
            jobs.incrementAndGet();
          }

          @Override
          public void onTaskEnd(SparkListenerTaskEnd task) {
            if (task.taskMetrics() != null) {
              tasks.add(task);
            }
          }
        };
    drain(context);
    context.addSparkListener(listener);
    try {
      code.run();
      drain(context);
    } finally {
      context.removeSparkListener(listener);
    }
    return new Work(jobs.get(), List.copyOf(tasks));
  }

  public long sum(ToLongFunction<TaskMetrics> metric) {
    return tasks.stream().map(SparkListenerTaskEnd::taskMetrics).mapToLong(metric).sum();
  }

  public long shuffledRows() {
    return sum(metrics -> metrics.shuffleWriteMetrics().recordsWritten());
  }

  public long inputRows() {
    return sum(metrics -> metrics.inputMetrics().recordsRead());
  }

  private static void drain(SparkContext context) {
    try {
      context.listenerBus().waitUntilEmpty();
    } catch (TimeoutException e) {
      throw new IllegalStateException(e);
    }
  }
}
