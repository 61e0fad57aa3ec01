package dev.tuned.internal.cost;

import com.google.common.collect.Comparators;
import com.google.common.primitives.Doubles;
import com.google.common.primitives.Ints;
import dev.tuned.size.DataSize;
import java.util.Optional;
import java.util.function.Function;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * The memory of an application, and how much of it the operators that cannot spill may take.
 *
 * @param taskMemory the execution memory that Spark guarantees each running task, both on the heap
 *     and off it
 */
public record Memory(DataSize driverHeap, DataSize executorHeap, DataSize taskMemory) {
  /** The bytes of a heap that Spark keeps from both execution and storage. */
  public static final long RESERVED_BY_SPARK = 300L << 20;

  private static final double SPARKS_FRACTION = 0.6;

  /** A standalone executor takes every core of its worker unless told otherwise. */
  private static final int ASSUMED_STANDALONE_CORES = 8;

  /** Returns the memory of a running session. */
  public static Memory of(SparkSession spark) {
    SparkContext context = spark.sparkContext();
    SparkConf conf = context.getConf();
    Function<String, Optional<String>> settings = key -> Optional.ofNullable(conf.get(key, null));
    return context.isLocal()
        ? ofLocal(settings, context.defaultParallelism())
        : ofCluster(settings);
  }

  /** Returns the memory of a local session with these settings, in this JVM. */
  public static Memory ofLocal(Function<String, Optional<String>> settings, int threads) {
    return of(settings, thisHeap(), threads);
  }

  /** Returns the memory of a cluster session with these settings, driven from this JVM. */
  public static Memory ofCluster(Function<String, Optional<String>> settings) {
    boolean standalone = settings.apply("spark.master").orElse("").startsWith("spark:");
    return of(
        settings,
        size(settings, "spark.executor.memory", "m").orElse(DataSize.ofGigabytes(1)),
        settings
            .apply("spark.executor.cores")
            .map(Ints::tryParse)
            .orElse(standalone ? ASSUMED_STANDALONE_CORES : 1));
  }

  private static Memory of(Function<String, Optional<String>> settings, DataSize heap, int cores) {
    double fraction =
        settings.apply("spark.memory.fraction").map(Doubles::tryParse).orElse(SPARKS_FRACTION);
    DataSize onHeap = sparksPart(heap, fraction);
    // With memory off the heap, Spark still builds the hash table of a long key on it.
    DataSize execution =
        settings
            .apply("spark.memory.offHeap.enabled")
            .filter(Boolean::parseBoolean)
            .flatMap(enabled -> size(settings, "spark.memory.offHeap.size", ""))
            .map(offHeap -> Comparators.min(offHeap, onHeap))
            .orElse(onHeap);
    return new Memory(thisHeap(), heap, execution.times(1.0 / Math.max(1, cores)));
  }

  private static DataSize sparksPart(DataSize heap, double fraction) {
    return DataSize.ofBytes(Math.max(0, heap.bytes() - RESERVED_BY_SPARK)).times(fraction);
  }

  private static Optional<DataSize> size(
      Function<String, Optional<String>> settings, String key, String bareUnit) {
    return settings
        .apply(key)
        .map(text -> DataSize.parse(text.matches("\\d+") ? text + bareUnit : text));
  }

  private static DataSize thisHeap() {
    return DataSize.ofBytes(Runtime.getRuntime().maxMemory());
  }

  /**
   * Returns the most decoded data to broadcast. The driver holds it about four times over while it
   * builds the table, and a query may broadcast several at once.
   */
  public DataSize broadcastLimit() {
    return Comparators.min(smallerHeap().times(1.0 / 32), DataSize.ofMegabytes(512));
  }

  /** Returns the heap that bounds whatever both the driver and each executor must hold. */
  public DataSize smallerHeap() {
    return Comparators.min(driverHeap, executorHeap);
  }

  /**
   * Returns the memory for all the broadcasts that are alive together. Cached blocks can keep half
   * of Spark's part of a heap, and a broadcast is there about four times over while it is built.
   */
  public DataSize allBroadcastsLimit() {
    return sparksPart(smallerHeap(), SPARKS_FRACTION).times(1.0 / 8);
  }

  /**
   * Returns the memory for all the hash tables of one task. Spark promises a task half of its
   * share, however much the other tasks have taken.
   */
  public DataSize hashTableLimit() {
    return taskMemory.times(0.5);
  }
}
