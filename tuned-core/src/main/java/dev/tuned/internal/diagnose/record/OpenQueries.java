package dev.tuned.internal.diagnose.record;

import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.events.JobObserver.Query;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The SQL executions that have not ended, each in its statement. */
final class OpenQueries {
  /** Those of every thread are here, until a job shows whose they are. */
  private static final int MAX_OPEN = 512;

  private final Map<Long, ActionRecorder> queries = new LinkedHashMap<>();
  private final Consumer<ActionRecorder> abandon;

  OpenQueries(Consumer<ActionRecorder> abandon) {
    this.abandon = abandon;
  }

  /**
   * A query within another is a step of it, unless another line of the user's ran it, as in a
   * stream's {@code foreachBatch}.
   */
  void started(Query query) {
    ActionRecorder action = queries.get(query.id());
    if (action == null && query.id() != query.root()) {
      String line = CodeLines.in(query.callSite());
      boolean usersOwn =
          !line.isEmpty()
              && !CodeLines.isDeltas(query.callSite())
              && Labels.ownerOf(query.description()) == Owner.USER
              && !line.equals(innermost(query.root()).codeLine());
      action = usersOwn ? openStatement(query.id(), query.root()) : null;
    }
    (action == null ? find(query.id(), query.root()) : action)
        .started(query.time(), query.description(), query.callSite(), query.target());
  }

  /**
   * Returns a query, which is opened if need be: Spark tells of its start only once it is planned.
   */
  ActionRecorder find(long id, long root) {
    ActionRecorder action = queries.get(id);
    if (action != null) {
      return action;
    }
    return id == root
        ? openStatement(id, root)
        : put(id, new ActionRecorder(innermost(root), false, true));
  }

  Optional<ActionRecorder> get(long id) {
    return Optional.ofNullable(queries.get(id));
  }

  Optional<ActionRecorder> remove(long id) {
    return Optional.ofNullable(queries.remove(id));
  }

  /** Removes the queries of a statement whose head has ended. */
  List<ActionRecorder> removeAll(StatementRecorder statement) {
    List<ActionRecorder> left = all().filter(action -> action.statement() == statement).toList();
    queries.values().removeAll(left);
    return left;
  }

  Stream<ActionRecorder> all() {
    return queries.values().stream();
  }

  private StatementRecorder innermost(long root) {
    return all()
        .filter(action -> action.isHead() && action.statement().root() == root)
        .reduce((outer, inner) -> inner)
        .orElseGet(() -> openStatement(root, root))
        .statement();
  }

  private ActionRecorder openStatement(long id, long root) {
    return put(id, new ActionRecorder(new StatementRecorder(id, root), true, true));
  }

  private ActionRecorder put(long id, ActionRecorder action) {
    Bounds.trim(queries, MAX_OPEN - 1, abandon);
    queries.put(id, action);
    return action;
  }
}
