package dev.tuned.internal.runtime;

import dev.tuned.internal.compat.Call;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Function0;

/** Runs Tuned's own measurements, which must never be the reason that a job fails. */
public final class Jobs {
  private static final String DESCRIPTION = "spark.job.description";
  private static final String TAGS = "spark.job.tags";

  /** From Spark 4, a session's {@code interruptAll} and {@code interruptTag} go by these tags. */
  private Jobs() {}

  /**
   * Runs the measurement with the session's settings in force, labelled in Spark's UI. Its jobs
   * have the caller's group and tags, so whatever would cancel the caller's own query cancels them.
   *
   * @return empty if it failed; a cancellation or an interrupt is thrown
   */
  @SuppressWarnings("unchecked")
  public static <T> Optional<T> measure(SparkSession spark, String what, Supplier<T> measurement) {
    SparkContext context = spark.sparkContext();
    String callers = context.getLocalProperty(DESCRIPTION);
    String callersTags = context.getLocalProperty(TAGS);
    context.setLocalProperty(DESCRIPTION, "Tuned: " + what);
    try {
      Function0<T> body = measurement::get;
      Function0<Object> withSettings = () -> Call.WITH_SQL_CONF_PROPAGATED.onObject(spark, body);
      Function0<Object> withTags =
          Call.WITH_SESSION_TAGS.exists()
              ? () -> Call.WITH_SESSION_TAGS.onObject(spark, withSettings)
              : withSettings;
      Optional<T> measured =
          Guard.attempt(what, () -> (T) OwnQueries.run(() -> Call.WITH_ACTIVE.on(spark, withTags)));
      Guard.checkInterrupt();
      return measured;
    } finally {
      context.setLocalProperty(TAGS, callersTags);
      context.setLocalProperty(DESCRIPTION, callers);
    }
  }
}
