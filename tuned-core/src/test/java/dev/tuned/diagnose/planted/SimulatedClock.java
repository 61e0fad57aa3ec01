package dev.tuned.diagnose.planted;

import dev.tuned.internal.diagnose.record.Recorder;
import dev.tuned.internal.events.JobObserver;
import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Job;
import dev.tuned.internal.events.JobObserver.Query;
import dev.tuned.internal.events.JobObserver.StageStart;
import dev.tuned.internal.events.JobObserver.Task;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;

/**
 * Passes events to a recorder with times that follow from their rows and bytes, on two cores. So a
 * planted job draws the same findings on any machine, however busy.
 */
final class SimulatedClock implements InvocationHandler {
  private final Recorder recorder;
  private final Map<Attempt, Long> starts = new HashMap<>();
  private final Map<Attempt, LongSummaryStatistics> tasks = new HashMap<>();
  private volatile long now = 1;

  SimulatedClock(Recorder recorder) {
    this.recorder = recorder;
  }

  JobObserver observer() {
    return (JobObserver)
        Proxy.newProxyInstance(
            getClass().getClassLoader(), new Class<?>[] {JobObserver.class}, this);
  }

  long now() {
    return now;
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] values)
      throws ReflectiveOperationException {
    switch (method.getName()) {
      case "queryStarted" -> {
        Query query = (Query) values[0];
        values[0] =
            new Query(
                query.id(),
                query.root(),
                now,
                query.description(),
                query.callSite(),
                query.target());
      }
      case "jobStarted" -> values[0] = timed((Job) values[0]);
      case "stageStarted" -> {
        StageStart stage = (StageStart) values[0];
        starts.put(stage.attempt(), now);
        values[0] = new StageStart(stage.attempt(), now, stage.tasks(), stage.rdds());
      }
      case "taskEnded" -> {
        Task task = timed((Task) values[1]);
        tasksOf(values[0]).accept(task.millis());
        values[1] = task;
      }
      case "stageEnded" -> {
        LongSummaryStatistics times = tasksOf(values[0]);
        long end =
            starts.getOrDefault(values[0], now) + Math.max(times.getMax(), times.getSum() / 2);
        values[1] = end;
        now = Math.max(now, end);
      }
      case "jobEnded", "queryEnded" -> values[1] = now;
      default -> {}
    }
    return method.invoke(recorder, values);
  }

  private LongSummaryStatistics tasksOf(Object attempt) {
    return tasks.computeIfAbsent((Attempt) attempt, key -> new LongSummaryStatistics());
  }

  private Job timed(Job job) {
    return new Job(
        job.id(),
        now,
        job.query(),
        job.root(),
        job.description(),
        job.callSite(),
        job.stages(),
        job.settings(),
        job.streaming(),
        job.broadcast());
  }

  /**
   * A task takes 10 ms to start, and about a second for 100,000 rows or half a megabyte of shuffle.
   */
  private static Task timed(Task task) {
    long millis = 10 + Math.max(task.rows() / 90, task.traffic().shuffleRead() / 500);
    return new Task(
        task.executor(),
        task.outcome(),
        millis,
        0,
        task.rows(),
        task.traffic(),
        task.peakMemory(),
        task.spilledMemory());
  }
}
