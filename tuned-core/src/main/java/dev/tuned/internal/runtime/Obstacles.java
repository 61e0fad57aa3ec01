package dev.tuned.internal.runtime;

import dev.tuned.internal.compat.Sessions;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;

/** The reasons for which every helper steps aside and makes the plain Spark call. */
public final class Obstacles {
  /** The operator's switch. It is on unless set to {@code false}. */
  public static final String ENABLED = Switches.ENABLED;

  private Obstacles() {}

  /** Returns why helpers cannot work in this session, if there is a reason. */
  public static Optional<String> in(SparkSession spark) {
    if (!Switches.isEnabled(spark)) {
      return Optional.of(ENABLED + " is false");
    }
    if (isConnect(spark)) {
      return Optional.of("a Spark Connect client cannot see the plan");
    }
    return Optional.empty();
  }

  /** Returns whether the session is a Spark Connect client. */
  public static boolean isConnect(SparkSession spark) {
    return Sessions.isConnect(spark);
  }

  /** Returns why helpers cannot work on this input, if there is a reason. */
  public static Optional<String> in(Dataset<?> dataset) {
    return in(dataset.sparkSession())
        .or(() -> dataset.isStreaming() ? Optional.of("the input is a stream") : Optional.empty());
  }

  /**
   * Throws the exception as it is, if it stems from a cancelled job or an interrupted thread. A
   * helper calls this before it steps aside over a failure.
   */
  public static void rethrowCancellation(Throwable thrown) {
    Guard.rethrowCancellation(thrown);
  }

  /**
   * Reads one of Tuned's switches, in any letter case.
   *
   * @throws IllegalArgumentException if the value is neither true nor false
   */
  public static boolean isOn(String key, String value) {
    return Switches.isOn(key, value);
  }
}
