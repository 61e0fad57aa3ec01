package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.events.Failure;
import dev.tuned.internal.events.JobObserver;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One call of the user's, such as a {@code count} or a MERGE, with all the queries and jobs that
 * Spark, Delta and Tuned ran for it.
 *
 * @param id its SQL execution, or {@link JobObserver#NO_QUERY}
 * @param call the method, such as {@code write.saveAsTable}
 * @param sql its text without the literals, if that is known
 * @param start the time from the opening of the scope
 * @param driverMillis the time with no job running, since the statement before it ended
 */
public record RecordedStatement(
    long id,
    String codeLine,
    String call,
    String sql,
    List<String> tables,
    long start,
    long millis,
    long driverMillis,
    @Nullable Failure failure,
    List<RecordedAction> actions,
    List<DecisionSummary> decisions)
    implements History.Item {
  private static final long WORTH_OF_A_FAILURE = 60_000;

  /** Returns its SQL, or else its call and tables, or nothing if it has neither. */
  public String label() {
    if (!sql.isEmpty() || tables.isEmpty()) {
      return sql;
    }
    return (call.isEmpty() ? "a query" : call) + " on " + Words.names(tables);
  }

  public Stream<RecordedAction> actionsOf(Owner owner) {
    return actions.stream().filter(action -> action.owner() == owner);
  }

  public List<Stage> stages() {
    return actions.stream().flatMap(action -> action.stages().stream()).toList();
  }

  public boolean isStreaming() {
    return actions.stream().anyMatch(RecordedAction::streaming);
  }

  /** A stream's driver waits for its trigger, which is no cost. */
  @Override
  public long worth() {
    return RecordedAction.millis(stages())
        + (isStreaming() ? 0 : driverMillis)
        + (failure == null ? 0 : WORTH_OF_A_FAILURE);
  }

  @Override
  public long weight() {
    return 1L
        + sql.length() / 500
        + decisions.size()
        + actions.stream().mapToLong(RecordedAction::weight).sum();
  }
}
