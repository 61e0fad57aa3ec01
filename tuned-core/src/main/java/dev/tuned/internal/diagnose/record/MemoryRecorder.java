package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.ExecutorSummary;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Follows the peak memory of executors, and the driver's live heap over time. */
public final class MemoryRecorder {
  private static final int MOST_EXECUTORS = 2_000;
  private static final int MOST_READINGS = 64;

  private final Map<String, Peaks> executors = new HashMap<>();
  private final List<Long> driverHeap = new ArrayList<>();
  private final @Nullable DriverHeap ownHeap;
  private final boolean executorsAreHere;
  private long readingsPerPoint = 1;
  private long readingsInLastPoint;

  private static final class Peaks {
    private long tasks;
    private long heap;
    private long taskMemory;
  }

  /** The heap is this JVM's, if the application runs in it. */
  public MemoryRecorder(@Nullable DriverHeap ownHeap, boolean executorsAreHere) {
    this.ownHeap = ownHeap;
    this.executorsAreHere = executorsAreHere;
  }

  void readDriverHeap() {
    if (ownHeap != null) {
      ownHeap.newReading().ifPresent(this::liveDriverHeapSeen);
    }
  }

  void taskEnded(Task task) {
    if (executors.size() >= MOST_EXECUTORS && !executors.containsKey(task.executor())) {
      executors.entrySet().stream()
          .min(Comparator.comparingLong(executor -> executor.getValue().heap))
          .ifPresent(smallest -> executors.remove(smallest.getKey()));
    }
    Peaks peaks = executors.computeIfAbsent(task.executor(), id -> new Peaks());
    peaks.tasks++;
    peaks.taskMemory = Math.max(peaks.taskMemory, task.peakMemory());
    if (executorsAreHere) {
      heapSeen(task.executor(), DriverHeap.inUse());
    }
  }

  void heapSeen(String executor, long bytes) {
    Peaks peaks = executors.get(executor);
    if (peaks != null) {
      peaks.heap = Math.max(peaks.heap, bytes);
    }
  }

  /** Each point is the least of its readings. When there are too many, neighbours merge. */
  public void liveDriverHeapSeen(long bytes) {
    if (!driverHeap.isEmpty() && readingsInLastPoint < readingsPerPoint) {
      int last = driverHeap.size() - 1;
      driverHeap.set(last, Math.min(driverHeap.get(last), bytes));
      readingsInLastPoint++;
      return;
    }
    if (driverHeap.size() == MOST_READINGS) {
      for (int index = 0; index < driverHeap.size(); index++) {
        driverHeap.set(index, Math.min(driverHeap.get(index), driverHeap.remove(index + 1)));
      }
      readingsPerPoint *= 2;
    }
    driverHeap.add(bytes);
    readingsInLastPoint = 1;
  }

  public List<Long> driverHeap() {
    return List.copyOf(driverHeap);
  }

  List<ExecutorSummary> executors(ClusterState cluster) {
    return executors.entrySet().stream()
        .sorted(
            Map.Entry.comparingByKey(
                Comparator.comparingInt(String::length).thenComparing(Comparator.naturalOrder())))
        .map(executor -> summary(executor.getKey(), executor.getValue(), cluster))
        .toList();
  }

  private static ExecutorSummary summary(String id, Peaks peaks, ClusterState cluster) {
    return new ExecutorSummary(
        id,
        peaks.tasks,
        DataSize.ofBytes(cluster.executorHeap()),
        DataSize.ofBytes(peaks.heap),
        DataSize.ofBytes(peaks.taskMemory),
        DataSize.ofBytes(Math.max(0, cluster.storage().getOrDefault(id, 0L))));
  }
}
