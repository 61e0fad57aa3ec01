package dev.tuned.samples.bench;

import static com.google.common.base.Preconditions.checkState;

import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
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
    spark.conf().set(Obstacles.ENABLED, arm.engine().hasTunedOn());
    arm.setUp().accept(spark);
    context.listenerBus().waitUntilEmpty();
    Meter meter = new Meter();
    context.addSparkListener(meter);
    long start = System.nanoTime();
    Answer answer = run(spark, arm);
    double seconds = (System.nanoTime() - start) / 1e9;
    context.listenerBus().waitUntilEmpty();
    context.removeSparkListener(meter);
    return meter.result(seconds, answer);
  }

  /** A helper that ran with Tuned switched off would pass plain Spark's time off as its own. */
  @SuppressWarnings("try")
  private static Answer run(SparkSession spark, Arm arm) {
    try (var listening =
        Decisions.listen(
            decision ->
                checkState(
                    arm.engine().hasTunedOn(),
                    "The arm '%s' calls Tuned, which is off. Declare it withHelpers().",
                    arm.name()))) {
      return arm.run().apply(spark);
    }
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
