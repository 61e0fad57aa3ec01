package dev.tuned.spark;

import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Function0;

/** Runs Tuned's own measurements, which must never be the reason that a job fails. */
final class Jobs {
  private static final String DESCRIPTION = "spark.job.description";

  private Jobs() {}

  /**
   * Runs the measurement with the session's settings in force, labelled in Spark's UI.
   *
   * @return empty if it failed; a cancellation is thrown
   */
  @SuppressWarnings("unchecked")
  static <T> Optional<T> measure(SparkSession spark, String what, Supplier<T> measurement) {
    SparkContext context = spark.sparkContext();
    String callers = context.getLocalProperty(DESCRIPTION);
    context.setLocalProperty(DESCRIPTION, "Tuned: " + what);
    try {
      Object executions = Members.object("org.apache.spark.sql.execution.SQLExecution");
      Function0<T> body = measurement::get;
      Function0<Object> withSettings =
          () -> Members.call(executions, "withSQLConfPropagated", spark, body);
      return Guard.attempt(what, () -> (T) Members.call(spark, "withActive", withSettings));
    } finally {
      context.setLocalProperty(DESCRIPTION, callers);
    }
  }
}
