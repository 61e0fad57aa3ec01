package dev.tuned.diagnose;

import dev.tuned.internal.diagnose.report.Recording;
import dev.tuned.internal.runtime.Obstacles;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A scope that records the Spark work done inside it, whether or not that uses Tuned's helpers.
 *
 * <pre>{@code
 * try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
 *   runTheJob(spark);
 *   log.info("{}", diagnosis.report());
 * }
 * }</pre>
 *
 * <p>As with a job group, the scope covers the thread that opens it and the threads that this one
 * starts while it is open, such as a streaming query's. Other threads' jobs are only a gap in it.
 * Scopes may nest and overlap. A scope starts no job, never fails or holds up one, and uses bounded
 * memory however long it is open. It is safe to use from several threads.
 */
public final class Diagnosis implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Diagnosis.class);
  private static final Report FAILED = Report.unavailable("of an error, which the log shows");

  private @Nullable Recording recording;
  private Report last;

  private Diagnosis(@Nullable Recording recording, Report last) {
    this.recording = recording;
    this.last = last;
  }

  /**
   * Starts recording. For a Spark Connect client, a stopped session, or with Tuned switched off, it
   * records nothing, and the report's {@link Report#gaps} say why.
   */
  public static Diagnosis open(SparkSession spark) {
    Optional<String> obstacle = Obstacles.in(spark);
    if (obstacle.isPresent()) {
      return new Diagnosis(null, Report.unavailable(obstacle.get()));
    }
    if (spark.sparkContext().isStopped()) {
      return new Diagnosis(null, Report.unavailable("the session has stopped"));
    }
    return new Diagnosis(
        attempt("start", () -> Recording.ofThisThread(spark.sparkContext())).orElse(null), FAILED);
  }

  /**
   * Returns the report on the work so far; once closed, on the work until then. It first waits for
   * Spark's events to arrive, which takes milliseconds as a rule and ten seconds at most.
   */
  public synchronized Report report() {
    if (recording != null) {
      last = attempt("report on", recording::report).orElse(FAILED);
    }
    return last;
  }

  /** Makes the final report and stops recording. Closing again does nothing. */
  @Override
  public synchronized void close() {
    Recording open = recording;
    if (open != null) {
      report();
      recording = null;
      attempt("close", Executors.callable(open::close));
    }
  }

  /**
   * Runs a step that must not fail the job. Spark's calls would swallow an interrupt, as of a job
   * that is being cancelled, so it is set aside meanwhile.
   */
  private static <T> Optional<T> attempt(String verb, Callable<T> step) {
    boolean interrupted = Thread.interrupted();
    try {
      return Optional.ofNullable(step.call());
    } catch (Exception | LinkageError e) {
      interrupted |= e instanceof InterruptedException;
      // The message may quote a plan with its literals.
      LOG.warn(
          "Could not {} the diagnosis ({}). The job is not affected.",
          verb,
          e.getClass().getName());
      LOG.debug("The cause", e);
      return Optional.empty();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
