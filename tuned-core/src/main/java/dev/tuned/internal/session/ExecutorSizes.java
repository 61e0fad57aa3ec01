package dev.tuned.internal.session;

import static com.google.common.base.Preconditions.checkArgument;
import static dev.tuned.session.Setting.template;

import dev.tuned.internal.cost.Memory;
import dev.tuned.session.Setting;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Sizes executors to fill a cluster of equal nodes. */
public record ExecutorSizes(int nodes, int nodeCores, DataSize nodeMemory) {
  public static final String MEMORY = "spark.executor.memory";
  static final String INSTANCES = "spark.executor.instances";
  static final String DYNAMIC_ALLOCATION = "spark.dynamicAllocation.enabled";
  static final String MAX_EXECUTORS = "spark.dynamicAllocation.maxExecutors";
  public static final DataSize SMALLEST_HEAP = DataSize.ofMegabytes(450);

  private static final double OVERHEAD_SHARE = 0.25;
  private static final long SMALLEST_OVERHEAD_MEGABYTES = 384;
  private static final int MOST_CORES = 5;

  public ExecutorSizes {
    checkArgument(
        nodes > 0 && nodeCores > 0,
        "A cluster cannot have %s nodes of %s cores. Give at least one of each.",
        nodes,
        nodeCores);
    checkArgument(
        nodeMemory.megabytes() >= 3072,
        "A node of %s has no room for an executor. Give its whole memory, at least 3g.",
        nodeMemory);
  }

  /** Returns the overhead for the heap in these settings, unless the user gave a factor. */
  public static List<Setting> overhead(Settings settings) {
    if (settings.get("spark.executor.memoryOverheadFactor").isPresent()) {
      return List.of();
    }
    long share = Memory.ofCluster(settings::get).executorHeap().times(OVERHEAD_SHARE).megabytes();
    return List.of(
        template(
            "spark.executor.memoryOverhead",
            Math.max(SMALLEST_OVERHEAD_MEGABYTES, share) + "m",
            "A quarter of the heap, for buffers outside it; containers get killed at Spark's 10%."));
  }

  public List<Setting> settings(Settings given, boolean nativeEngine) {
    int usableCores = Math.max(1, nodeCores - 1);
    long usable = nodeMemory.megabytes() - Math.max(1024, nodeMemory.megabytes() / 10);
    int cores = given.count("spark.executor.cores").orElse(coresEach(usableCores));
    int perNode = (int) Math.max(1, Math.min(usableCores / Math.max(1, cores), usable / 2048));
    int executors = Math.max(1, nodes * perNode - 1);
    long each = usable / perNode;
    int heaps = nativeEngine ? 2 : 1;
    long heap =
        Math.min(
            (long) (each / (heaps + OVERHEAD_SHARE)), (each - SMALLEST_OVERHEAD_MEGABYTES) / heaps);
    String count = perNode + " a node on " + nodes + " nodes, less one place for the driver.";
    boolean dynamic = given.isOn(DYNAMIC_ALLOCATION, false);
    List<Setting> settings = new ArrayList<>();
    settings.add(template(dynamic ? MAX_EXECUTORS : INSTANCES, executors, count));
    if (given.get("spark.master").orElse("").startsWith("spark:")) {
      settings.add(template("spark.cores.max", executors * cores, count));
    }
    settings.add(
        template(
            "spark.executor.cores",
            cores,
            "At most five, to fill a node with one core left for its system."));
    settings.add(
        template(
            MEMORY,
            heap + "m",
            "An executor's share of the node, less the system's tenth and memory off the heap."));
    return settings;
  }

  /** Returns the size of three to five cores that wastes the fewest, the larger if two tie. */
  private static int coresEach(int usableCores) {
    return IntStream.rangeClosed(Math.min(3, usableCores), Math.min(MOST_CORES, usableCores))
        .boxed()
        .min(
            Comparator.<Integer>comparingInt(size -> usableCores % size)
                .thenComparing(size -> -size))
        .orElseThrow();
  }
}
