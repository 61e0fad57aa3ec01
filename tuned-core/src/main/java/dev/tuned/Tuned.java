package dev.tuned;

import dev.tuned.session.SessionBuilder;
import dev.tuned.size.SizeEstimate;
import dev.tuned.size.SizeEstimator;
import org.apache.spark.sql.Dataset;

/**
 * The front door. Every helper returns plain Spark's rows, and becomes the plain Spark call under
 * {@code --conf spark.tuned.enabled=false}.
 */
public final class Tuned {
  private Tuned() {}

  /** Returns a builder for a session whose settings fit its cores and memory. */
  public static SessionBuilder session() {
    return SessionBuilder.create();
  }

  // Joins

  /**
   * Estimates the rows of a Dataset and their size in memory, or says that they are unknown. It may
   * run small sampling jobs, but never a shuffle, a UDF or a database query.
   */
  public static SizeEstimate estimateSize(Dataset<?> dataset) {
    return SizeEstimator.estimate(dataset);
  }

  // Partitions and files

  // Caching

  // Diagnostics
}
