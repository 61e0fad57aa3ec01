package dev.tuned.internal.runtime;

import com.google.common.base.Throwables;
import dev.tuned.internal.compat.Scala;
import java.io.InterruptedIOException;
import java.nio.channels.ClosedByInterruptException;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.regex.Pattern;
import org.apache.spark.SparkException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a step that a job can do without. If the step fails, the caller goes on as plain Spark
 * would. A cancellation or an interrupt is no failure of the step, and always gets through.
 */
public final class Guard {
  private static final Logger LOG = LoggerFactory.getLogger(Guard.class);

  /** Spark 3.5 has no error class for a cancelled job, so its message is all that tells. */
  private static final Pattern CANCELLED_JOB =
      Pattern.compile("(\\[SPARK_JOB_CANCELLED\\] )?Job \\d+ cancelled");

  private static final Pattern FAILED_JOB = Pattern.compile("Job aborted due to stage failure");
  private static final Pattern TIMEOUT = Pattern.compile("(?i)time(d )?out");

  private Guard() {}

  /**
   * Runs the step, and logs a failure at DEBUG only, since its message may quote a row.
   *
   * @return empty if it failed
   */
  public static <T> Optional<T> attempt(String what, Callable<T> step) {
    try {
      return Optional.ofNullable(step.call());
    } catch (Exception | LinkageError | StackOverflowError | AssertionError e) {
      rethrowCancellation(e);
      LOG.debug("Gave up on {}", what, e);
      return Optional.empty();
    }
  }

  /** Throws the exception as it is, if it stems from a cancelled job or an interrupted thread. */
  public static void rethrowCancellation(Throwable thrown) {
    if (Thread.currentThread().isInterrupted()
        || Throwables.getCausalChain(thrown).stream()
            // Whatever a task threw, its job has failed and was not cancelled.
            .takeWhile(cause -> !isFromSpark(cause, FAILED_JOB))
            .anyMatch(Guard::isCancellation)) {
      throw Scala.<RuntimeException>rethrow(thrown);
    }
  }

  /** Throws {@link InterruptedException}, as Spark's actions do, if the thread is interrupted. */
  public static void checkInterrupt() {
    if (Thread.interrupted()) {
      throw Scala.<RuntimeException>rethrow(new InterruptedException());
    }
  }

  private static boolean isCancellation(Throwable cause) {
    return cause instanceof InterruptedException
        || cause instanceof ClosedByInterruptException
        || cause instanceof CancellationException
        || (cause instanceof InterruptedIOException && !isTimeout(cause))
        || isFromSpark(cause, CANCELLED_JOB);
  }

  /** Sockets and the clients of object stores report a timeout as an InterruptedIOException. */
  private static boolean isTimeout(Throwable cause) {
    return TIMEOUT.matcher(cause.toString()).find();
  }

  private static boolean isFromSpark(Throwable cause, Pattern message) {
    return cause instanceof SparkException
        && message.matcher(String.valueOf(cause.getMessage())).lookingAt();
  }
}
