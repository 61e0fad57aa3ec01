package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.RecordedStatement;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Failure;
import dev.tuned.internal.events.JobObserver;
import dev.tuned.internal.events.JobObserver.Outcome;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A statement failed, or a stage lost work to failures that it then got over. */
final class FailureRule extends FindingRule {
  private static final String ID = "failure";

  FailureRule() {
    super(ID, Severity.WARNING);
  }

  static boolean isFatal(Finding finding) {
    return finding.rule().equals(ID) && finding.severity() == Severity.CRITICAL;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts.statements().stream()
        .flatMap(
            statement ->
                statement.failure() == null
                    ? retries(statement, facts)
                    : Stream.of(failed(statement, statement.failure())));
  }

  private Finding failed(RecordedStatement statement, Failure failure) {
    List<Stage> failing =
        statement.stages().stream().filter(stage -> stage.summary().failedTasks() > 0).toList();
    // A fetch fails because the executor that held the rows has died, and that is what to mend.
    Outcome cause =
        failing.stream()
            .flatMap(stage -> stage.outcomes().stream())
            .filter(outcome -> outcome == Outcome.OUT_OF_HEAP || outcome == Outcome.OUT_OF_OVERHEAD)
            .filter(outcome -> failure.outcome() == Outcome.FETCH_FAILED)
            .findFirst()
            .orElse(failure.outcome());
    String place = failing.isEmpty() ? "" : " in stage " + failing.get(failing.size() - 1).id();
    String evidence =
        Words.format(
            "The %s failed%s after %s: %s.%s",
            statement.id() == JobObserver.NO_QUERY ? "job" : "query",
            place,
            Words.time(statement.millis()),
            describe(failure),
            cause == failure.outcome() ? "" : " Before that, " + describe(cause) + ".");
    String remedy =
        cause == Outcome.OUT_OF_HEAP && failing.isEmpty()
            ? "No task failed, so it was the driver's: collect or broadcast less, or raise spark.driver.memory."
            : remedy(cause);
    return finding(statement.codeLine(), failing, statement.millis(), evidence, remedy)
        .with(Severity.CRITICAL)
        .in(statement.label());
  }

  private Stream<Finding> retries(RecordedStatement statement, Facts facts) {
    return statement.actions().stream()
        .filter(RecordedAction::isOnUsersRows)
        .flatMap(action -> action.stages().stream())
        .filter(stage -> stage.summary().failedTasks() > 0)
        .map(stage -> retried(statement, stage, facts.cluster().slots()));
  }

  private Finding retried(RecordedStatement statement, Stage stage, int slots) {
    Outcome cause =
        stage.outcomes().stream()
            .filter(outcome -> outcome.compareTo(Outcome.FAILED) > 0)
            .min(Comparator.naturalOrder())
            .orElse(Outcome.FAILED);
    int failed = stage.summary().failedTasks();
    return finding(
        statement.codeLine(),
        List.of(stage),
        Math.min(stage.millis(), stage.lostMillis() / Math.min(failed, slots)),
        Words.format(
            "Stage %d lost %s and %s of task time: %s.",
            stage.id(),
            Words.count(failed, "task"),
            Words.time(stage.lostMillis()),
            describe(cause)),
        remedy(cause));
  }

  static String describe(Failure failure) {
    return describe(failure.outcome())
        + (failure.error().isEmpty() ? "" : " (" + failure.error() + ")");
  }

  private static String describe(Outcome outcome) {
    return switch (outcome) {
      case OUT_OF_HEAP -> "a heap ran out";
      case OUT_OF_OVERHEAD -> "the cluster killed an executor for using too much memory";
      case OUT_OF_DISK -> "a disk was full";
      case EXECUTOR_LOST -> "an executor was lost";
      case FETCH_FAILED -> "shuffled rows could not be fetched";
      case RESULT_TOO_LARGE -> "the result was larger than spark.driver.maxResultSize";
      case BROADCAST_TOO_LARGE -> "a broadcast was too large or too slow";
      default -> "an exception was thrown";
    };
  }

  private static String remedy(Outcome outcome) {
    return switch (outcome) {
      case OUT_OF_HEAP ->
          "Use more and smaller partitions, gather fewer rows in one group, or raise spark.executor.memory.";
      case OUT_OF_OVERHEAD ->
          "Raise spark.executor.memoryOverhead, which Python workers and native code use.";
      case OUT_OF_DISK ->
          "Give spark.local.dir more room, use more executors, or shuffle fewer columns.";
      case EXECUTOR_LOST ->
          "If the cluster takes nodes back, set spark.decommission.enabled=true and"
              + " spark.storage.decommission.enabled=true. If not, the executor's log says why it died.";
      case FETCH_FAILED ->
          "The executor that held them died or stalled: its log says why. To outlive that, set"
              + " spark.shuffle.service.enabled=true where the cluster runs the service, or raise spark.shuffle.io.maxRetries.";
      case RESULT_TOO_LARGE ->
          "Aggregate or limit before collecting, use toLocalIterator(), or write the rows with Tuned.write(dataset).";
      case BROADCAST_TOO_LARGE ->
          "Remove the broadcast hint, or lower spark.sql.autoBroadcastJoinThreshold.";
      default ->
          "The driver's log has the message, which a report leaves out because it may quote a row.";
    };
  }
}
