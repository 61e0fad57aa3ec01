package dev.tuned;

import dev.tuned.cache.CacheBuilder;
import dev.tuned.cache.CacheScope;
import dev.tuned.cache.Checkpoint;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.Skew;
import dev.tuned.internal.stats.SizeEstimator;
import dev.tuned.join.AggregateBuilder;
import dev.tuned.join.JoinBuilder;
import dev.tuned.partition.RepartitionBuilder;
import dev.tuned.partition.SizedWriter;
import dev.tuned.session.SessionBuilder;
import dev.tuned.size.SizeEstimate;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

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
   * Runs an inner join on a column that both sides have, planned around its skew. It runs no job:
   * the hot keys are found when a query on the result is planned.
   */
  public static Dataset<Row> saltedJoin(Dataset<?> left, Dataset<?> right, String usingColumn) {
    return join(left, right).on(usingColumn).dataset();
  }

  /** Joins on columns that both sides have, as {@link #saltedJoin(Dataset, Dataset, String)}. */
  public static Dataset<Row> saltedJoin(
      Dataset<?> left, Dataset<?> right, String[] usingColumns, String joinType) {
    return join(left, right).on(usingColumns).type(joinType).dataset();
  }

  /** Joins on a condition, as {@link #saltedJoin(Dataset, Dataset, String)}. */
  public static Dataset<Row> saltedJoin(
      Dataset<?> left, Dataset<?> right, Column condition, String joinType) {
    return join(left, right).on(condition).type(joinType).dataset();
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

  /**
   * Brings partitions to about 128 MB in memory, with no idle core, by the cheapest means. Rows
   * with equal values in the columns end up together. It may run small sampling jobs.
   */
  public static <T> Dataset<T> smartRepartition(Dataset<T> dataset, String... byColumns) {
    return repartition(dataset).by(byColumns).plan().dataset();
  }

  /** Returns the builder behind {@code smartRepartition}, whose plan also gives the decision. */
  public static <T> RepartitionBuilder<T> repartition(Dataset<T> dataset) {
    return RepartitionBuilder.of(dataset);
  }

  /**
   * Returns a writer whose files come out at about 128 MB on disk.
   *
   * @throws IllegalArgumentException if the Dataset is a stream
   */
  public static SizedWriter write(Dataset<?> dataset) {
    return SizedWriter.of(dataset);
  }

  /**
   * Opens a scope that stores what the consumers need of the shared Dataset, if that beats
   * computing it again. With no consumers, it watches for a second use.
   */
  public static CacheScope cacheIfReused(Dataset<?> shared, Dataset<?>... consumers) {
    return cache(shared).consumers(consumers).open();
  }

  /** Returns the builder behind {@code cacheIfReused}. */
  public static CacheBuilder cache(Dataset<?> shared) {
    return CacheBuilder.of(shared);
  }

  /** Writes a snapshot under the directory at once. Closing the scope removes its files. */
  public static <T> Checkpoint<T> checkpoint(Dataset<T> dataset, String directory) {
    return Checkpoint.of(dataset, directory);
  }

  /** Measures the skew of the keys, or with none of the partitions. It reads every row. */
  public static Skew skew(Dataset<?> dataset, String... keys) {
    return Skew.of(dataset, keys);
  }

  /** Reports what the plan and the settings show to be slow. It runs nothing. */
  public static Report check(Dataset<?> dataset) {
    return Report.check(dataset);
  }

  /** Opens a scope that records this thread's jobs, and reports why they were slow. */
  public static Diagnosis diagnose(SparkSession spark) {
    return Diagnosis.open(spark);
  }

  /**
   * Reports why an application was slow, from its event log. It needs no running Spark, and the
   * application need not have had Tuned. {@link Diagnose} does this from the command line.
   *
   * @param path a file or a rolling log's folder, on any of Hadoop's file systems
   * @throws IllegalArgumentException if there is no event log at the path
   * @throws java.io.UncheckedIOException if it cannot be read
   */
  public static Report diagnoseEventLog(String path) {
    return Report.fromEventLog(path);
  }
}
