package dev.tuned.internal.events;

import com.google.common.collect.ImmutableMap;
import dev.tuned.internal.events.JobObserver.Outcome;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkThrowableHelper;
import org.jspecify.annotations.Nullable;

/**
 * Why a job or a query failed. It keeps nothing of the message, which may quote a row.
 *
 * @param error Spark's name for the error or the exception's class, or nothing
 */
public record Failure(Outcome outcome, String error) {
  private static final int MAX_CHARACTERS = 20_000;
  private static final Pattern ERROR_CLASS = Pattern.compile("\\[([A-Z][A-Z_.]{4,100})]");
  private static final Pattern EXCEPTION =
      Pattern.compile("[a-z]\\.(?!SparkException)([A-Z]\\w{1,60}(?:Exception|Error))\\b");

  /** The first that matches is the cause: a lost executor's message also says why it was lost. */
  private static final Map<Outcome, Pattern> CAUSES =
      ImmutableMap.of(
          Outcome.RESULT_TOO_LARGE, Pattern.compile("spark\\.driver\\.maxResultSize"),
          Outcome.BROADCAST_TOO_LARGE,
              Pattern.compile(
                  "to build and broadcast|Cannot broadcast the table|not execute broadcast in"),
          Outcome.OUT_OF_HEAP,
              Pattern.compile("code:? 52\\b|OutOfMemory|JVM OOM|UNABLE_TO_ACQUIRE_MEMORY"),
          Outcome.OUT_OF_OVERHEAD,
              Pattern.compile("OOMKilled|exceeding .{0,20}memory limits|code(?::| is)? 137\\b"),
          Outcome.OUT_OF_DISK, Pattern.compile("No space left on device"),
          Outcome.FETCH_FAILED, Pattern.compile("FetchFailed"),
          Outcome.EXECUTOR_LOST, Pattern.compile("ExecutorLostFailure"),
          Outcome.KILLED, Pattern.compile("Job \\d+ cancelled|^[\\w.]*InterruptedException"));

  /** Reads an error's message. A cancellation is no failure, and AQE makes some of its own. */
  static @Nullable Failure of(String message) {
    Outcome outcome = outcomeOf(message);
    if (outcome == Outcome.KILLED) {
      return null;
    }
    Stream<String> errorClasses =
        groups(ERROR_CLASS, message).filter(name -> SparkThrowableHelper.getSqlState(name) != null);
    return new Failure(
        outcome, Stream.concat(errorClasses, groups(EXCEPTION, message)).findFirst().orElse(""));
  }

  static Outcome outcomeOf(String message) {
    return CAUSES.entrySet().stream()
        .filter(cause -> matcher(cause.getValue(), message).find())
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse(Outcome.FAILED);
  }

  private static Stream<String> groups(Pattern pattern, String message) {
    return matcher(pattern, message).results().map(match -> match.group(1));
  }

  private static Matcher matcher(Pattern pattern, String message) {
    return pattern.matcher(message).region(0, Math.min(MAX_CHARACTERS, message.length()));
  }
}
