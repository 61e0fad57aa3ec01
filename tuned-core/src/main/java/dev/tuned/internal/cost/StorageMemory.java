package dev.tuned.internal.cost;

import dev.tuned.internal.compat.Scala;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** The room that the cluster has for stored blocks. */
public final class StorageMemory {
  private StorageMemory() {}

  /** Returns the storage memory that is not in use, over all executors that are up. */
  public static long freeBytes(SparkSession spark) {
    return Scala.map(spark.sparkContext().getExecutorMemoryStatus(), String.class, Object.class)
        .values()
        .stream()
        .mapToLong(totalAndFree -> (Long) ((Tuple2<?, ?>) totalAndFree)._2())
        .sum();
  }
}
