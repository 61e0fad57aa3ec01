package dev.tuned.samples.bench;

import dev.tuned.samples.bench.Suite.Answer;
import dev.tuned.samples.bench.Suite.Arm;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** Times one run, and adds up the metrics of its tasks. */
final class Meter extends SparkListener {
  private static final int SIMULATED_SLOTS = 64;

  private final Map<Integer, List<Long>> taskMillisByStage = new HashMap<>();
  private long shuffled;
  private long spilled;

  private Meter() {}

  static Measurement measure(SparkSession spark, Arm arm) throws TimeoutException {
    SparkContext context = spark.sparkContext();
    arm.setUp().accept(spark);
    context.listenerBus().waitUntilEmpty();
    Meter meter = new Meter();
    context.addSparkListener(meter);
    long start = System.nanoTime();
    Answer answer = arm.run().apply(spark);
    double seconds = (System.nanoTime() - start) / 1e9;
    context.listenerBus().waitUntilEmpty();
    context.removeSparkListener(meter);
    return meter.result(seconds, answer);
  }

  @Override
  public synchronized void onTaskEnd(SparkListenerTaskEnd task) {
    if (task.taskMetrics() != null) {
      shuffled += task.taskMetrics().shuffleWriteMetrics().bytesWritten();
      spilled += task.taskMetrics().diskBytesSpilled();
      taskMillisByStage
          .computeIfAbsent(task.stageId(), stage -> new ArrayList<>())
          .add(task.taskInfo().duration());
    }
  }

  private synchronized Measurement result(double seconds, Answer answer) {
    var stages = taskMillisByStage.values();
    long longest = stages.stream().mapToLong(Collections::max).max().orElse(0);
    long simulated = stages.stream().mapToLong(Meter::replay).sum();
    return new Measurement(
        seconds, shuffled, spilled, longest / 1e3, simulated / 1e3, answer.digest(), answer.note());
  }

  private static long replay(List<Long> taskMillis) {
    PriorityQueue<Long> freeAt = new PriorityQueue<>(Collections.nCopies(SIMULATED_SLOTS, 0L));
    taskMillis.forEach(millis -> freeAt.add(freeAt.remove() + millis));
    return Collections.max(freeAt);
  }
}
