package dev.tuned;

import dev.tuned.join.AggregateBuilder;
import dev.tuned.join.JoinBuilder;
import dev.tuned.session.SessionBuilder;
import dev.tuned.size.SizeEstimate;
import dev.tuned.size.SizeEstimator;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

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

  /**
   * Runs an inner join on a column that both sides have, planned around its skew. It may run a few
   * small jobs to find the hot keys.
   */
  public static Dataset<Row> saltedJoin(Dataset<?> left, Dataset<?> right, String usingColumn) {
    return join(left, right).on(usingColumn).plan().dataset();
  }

  /** Joins on columns that both sides have, as {@link #saltedJoin(Dataset, Dataset, String)}. */
  public static Dataset<Row> saltedJoin(
      Dataset<?> left, Dataset<?> right, String[] usingColumns, String joinType) {
    return join(left, right).on(usingColumns).type(joinType).plan().dataset();
  }

  /** Joins on a condition, as {@link #saltedJoin(Dataset, Dataset, String)}. */
  public static Dataset<Row> saltedJoin(
      Dataset<?> left, Dataset<?> right, Column condition, String joinType) {
    return join(left, right).on(condition).type(joinType).plan().dataset();
  }

  /** Returns the builder behind {@code saltedJoin}, whose plan also gives the decision. */
  public static JoinBuilder join(Dataset<?> left, Dataset<?> right) {
    return JoinBuilder.of(left, right);
  }

  /** Returns a builder for a two-step aggregation of hot groups. */
  public static AggregateBuilder saltedAggregate(Dataset<?> dataset) {
    return AggregateBuilder.of(dataset);
  }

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
