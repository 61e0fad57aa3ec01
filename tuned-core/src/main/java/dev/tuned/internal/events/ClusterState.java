package dev.tuned.internal.events;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Scala;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.status.api.v1.ExecutorSummary;
import org.apache.spark.status.api.v1.RDDStorageInfo;
import org.apache.spark.storage.BlockManagerId;
import scala.Tuple2;

/**
 * A context's resources at one moment.
 *
 * @param slots the tasks that can run at once
 * @param offHeap each executor's off-heap pool, or zero
 * @param memoryFraction the part of the heap that is for execution and storage
 * @param storage what each executor holds in storage memory
 * @param persisted the RDDs that are marked to be kept, whether or not they are stored yet
 * @param stored the RDDs that have stored partitions
 */
public record ClusterState(
    boolean local,
    int slots,
    int slotsPerExecutor,
    long executorHeap,
    long driverHeap,
    long offHeap,
    double memoryFraction,
    Map<String, Long> storage,
    Set<Integer> persisted,
    Map<Integer, Stored> stored) {

  /** The stored partitions of an RDD. */
  public record Stored(int partitions, long bytes) {}

  /** Reads the state from the driver's own records. The context must be running. */
  public static ClusterState of(SparkContext context) {
    SparkConf conf = context.getConf();
    List<Integer> slots = slotsOfExecutors(context);
    long driverHeap = Runtime.getRuntime().maxMemory();
    return new ClusterState(
        context.isLocal(),
        slots.isEmpty()
            ? context.defaultParallelism()
            : slots.stream().mapToInt(Integer::intValue).sum(),
        slots.stream().max(Integer::compare).orElse(1),
        context.isLocal() ? driverHeap : (long) context.executorMemory() << 20,
        driverHeap,
        conf.getBoolean("spark.memory.offHeap.enabled", false)
            ? conf.getSizeAsBytes("spark.memory.offHeap.size", "0")
            : 0,
        conf.getDouble("spark.memory.fraction", 0.6),
        storage(context),
        Scala.map(context.getPersistentRDDs(), Integer.class, Object.class).keySet(),
        stored(context));
  }

  /** Returns the heap that executors inside this JVM hold as storage: zero on a cluster. */
  public static long localStorageBytes(SparkContext context) {
    return context.isLocal() ? context.env().memoryManager().onHeapStorageMemoryUsed() : 0;
  }

  private static List<Integer> slotsOfExecutors(SparkContext context) {
    Object executors = Call.EXECUTOR_LIST.on(context.statusStore(), true);
    return Scala.list(executors, ExecutorSummary.class).stream()
        .map(ExecutorSummary::maxTasks)
        .filter(slots -> slots > 0)
        .toList();
  }

  private static Map<String, Long> storage(SparkContext context) {
    Map<String, Long> used = new HashMap<>();
    Object status = context.env().blockManager().master().getMemoryStatus();
    Scala.map(status, BlockManagerId.class, Object.class)
        .forEach(
            (manager, figures) -> {
              Tuple2<?, ?> limitAndFree = (Tuple2<?, ?>) figures;
              used.put(manager.executorId(), (Long) limitAndFree._1() - (Long) limitAndFree._2());
            });
    return used;
  }

  private static Map<Integer, Stored> stored(SparkContext context) {
    Map<Integer, Stored> stored = new HashMap<>();
    Object rdds = Call.RDD_LIST.on(context.statusStore(), true);
    for (RDDStorageInfo rdd : Scala.list(rdds, RDDStorageInfo.class)) {
      stored.put(
          rdd.id(), new Stored(rdd.numCachedPartitions(), rdd.memoryUsed() + rdd.diskUsed()));
    }
    return stored;
  }
}
