package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.events.Failure;
import dev.tuned.internal.events.ScanSource;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers the actions of a running statement. Its head is the outermost, which ends last. */
final class StatementRecorder {
  private static final int ROOM = 6_000;
  private static final int MAX_DECISIONS = 20;
  private static final int MAX_TABLES = 20;

  private final long id;
  private final long root;
  private final History<RecordedAction> finished = new History<>(ROOM);
  private final Set<DecisionSummary> decisions = new LinkedHashSet<>();
  private String codeLine = "";
  private String call = "";
  private String target = "";
  private String sql = "";
  private long startedAt = Long.MAX_VALUE;
  private boolean observed;
  private @Nullable Failure failure;

  StatementRecorder(long id, long root) {
    this.id = id;
    this.root = root;
  }

  long id() {
    return id;
  }

  long root() {
    return root;
  }

  String codeLine() {
    return codeLine;
  }

  /** Returns whether an observed thread has run a job for it. Only jobs tell their thread. */
  boolean isObserved() {
    return observed;
  }

  void observe() {
    observed = true;
  }

  /**
   * Notes a query or a job. What plans the head may start before it, and the head's word stands.
   */
  void started(long time, String callSite, String written, boolean head) {
    startedAt = Math.min(startedAt, time);
    String line = CodeLines.in(callSite);
    if (!line.isEmpty() && (head || codeLine.isEmpty())) {
      codeLine = line;
    }
    call = head ? CodeLines.callIn(callSite) : call;
    target = target.isEmpty() ? written : target;
  }

  void decided(DecisionSummary decision) {
    if (decisions.size() < MAX_DECISIONS) {
      decisions.add(decision);
    }
  }

  Optional<DecisionSummary> decisionOf(String helper) {
    return decisions.stream().filter(decision -> decision.helper().equals(helper)).findFirst();
  }

  /** The first failure is the cause of the others. */
  void failed(@Nullable Failure cause) {
    failure = failure == null ? cause : failure;
  }

  void add(RecordedAction action, boolean head) {
    if (action.isOnUsersRows()
        && (sql.isEmpty() || head)
        && !action.outline().statement().isEmpty()) {
      sql = action.outline().statement();
    }
    if (!action.stages().isEmpty()) {
      finished.add(action);
    }
  }

  RecordedStatement toStatement(
      List<RecordedAction> running, long openedAt, long now, long driverMillis) {
    Set<String> helpers =
        decisions.stream().map(DecisionSummary::helper).collect(Collectors.toUnmodifiableSet());
    List<RecordedAction> actions =
        Stream.concat(finished.items().stream(), running.stream())
            .map(action -> action.within(codeLine, helpers))
            .toList();
    Stream<String> read =
        actions.stream()
            .filter(RecordedAction::isOnUsersRows)
            .flatMap(RecordedAction::sources)
            .map(ScanSource::name);
    long start = Math.min(startedAt, now);
    return new RecordedStatement(
        id,
        codeLine,
        call,
        sql,
        Stream.concat(Stream.of(target).filter(name -> !name.isEmpty()), read)
            .distinct()
            .limit(MAX_TABLES)
            .toList(),
        Math.max(0, start - openedAt),
        now - start,
        driverMillis,
        failure,
        actions,
        List.copyOf(decisions));
  }
}
