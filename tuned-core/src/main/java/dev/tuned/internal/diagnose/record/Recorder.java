package dev.tuned.internal.diagnose.record;

import static dev.tuned.internal.diagnose.record.Bounds.trim;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.EvictingQueue;
import com.google.common.collect.ListMultimap;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Totals;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.StageRecorder.Origin;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.Failure;
import dev.tuned.internal.events.JobObserver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns events into {@link Facts}. Any event may have been dropped, so everything that waits for a
 * later one has a limit, past which the oldest is closed as it stands.
 */
public final class Recorder implements JobObserver {
  private static final int MOST_OPEN = 256;
  private static final int ROOM = 24_000;
  private static final int MAX_WAITING_DECISIONS = 20;

  private final long openedAt;
  private final boolean wholeApplication;
  private final CacheRecorder caches;
  private final MemoryRecorder memory;
  private final History<RecordedStatement> history = new History<>(ROOM);
  private final Repeats repeats = new Repeats();
  private final TunedsShuffles tunedsShuffles = new TunedsShuffles();
  private final OpenQueries queries = new OpenQueries(this::abandon);
  private final Map<Integer, RunningJob> jobs = new LinkedHashMap<>();
  private final Map<Attempt, StageRecorder> stages = new LinkedHashMap<>();

  /** Made outside any query, as a helper's are, and so for the next one. */
  private final Queue<DecisionSummary> waitingDecisions =
      EvictingQueue.create(MAX_WAITING_DECISIONS);

  private Totals totals = Totals.NONE;
  private long statements;
  private long clock;
  private long idleMillis;
  private long expectedTasks;
  private long missingTasks;
  private long cutShort;

  private record RunningJob(List<Integer> stages, Origin origin) {}

  private Recorder(
      long openedAt, boolean wholeApplication, CacheRecorder caches, MemoryRecorder memory) {
    this.openedAt = openedAt;
    this.wholeApplication = wholeApplication;
    this.caches = caches;
    this.memory = memory;
    clock = openedAt;
  }

  /** Records work of this JVM's context. */
  public static Recorder live(
      long openedAt, boolean wholeApplication, ClusterState cluster, DriverHeap heap) {
    return new Recorder(
        openedAt,
        wholeApplication,
        new CacheRecorder(cluster.stored(), true),
        new MemoryRecorder(heap, cluster.local()));
  }

  /** Records an event log, which may or may not tell of cached partitions. */
  public static Recorder ofLog(long startedAt, boolean logsBlocks) {
    return new Recorder(
        startedAt, true, new CacheRecorder(Map.of(), logsBlocks), new MemoryRecorder(null, false));
  }

  /** Notes a decision of Tuned's, made while this SQL execution was planned or run. */
  public synchronized void decided(long query, long root, DecisionSummary decision) {
    if (query == NO_QUERY) {
      waitingDecisions.add(decision);
    } else {
      queries.find(query, root).statement().decided(decision);
    }
  }

  @Override
  public synchronized void queryStarted(Query query) {
    queries.started(query);
  }

  @Override
  public synchronized void queryEnded(
      long query, long time, @Nullable Failure failure, Outliner outliner) {
    ActionRecorder action = queries.remove(query).orElse(null);
    if (action == null) {
      return;
    }
    action.failed(failure);
    if (wholeApplication && failure != null) {
      action.statement().observe();
    }
    try {
      if (action.hasJobs() || (action.isHead() && action.statement().isObserved())) {
        advance(time);
        action.readPlan(outliner);
        tunedsShuffles.recognize(action.outline(), action.statement());
      }
    } finally {
      finish(action);
    }
  }

  @Override
  public synchronized void filesWritten(long query, Written written) {
    queries.get(query).ifPresent(action -> action.wrote(written));
  }

  @Override
  public synchronized void jobStarted(Job job) {
    advance(job.time());
    ActionRecorder action = actionOf(job);
    action.jobStarted(job);
    if (action.owner() != Owner.TUNED) {
      waitingDecisions.forEach(action.statement()::decided);
      waitingDecisions.clear();
    }
    Origin origin = new Origin(action, Labels.ofJob(job.description()), job.broadcast());
    jobs.put(job.id(), new RunningJob(job.stages(), origin));
    trim(jobs, MOST_OPEN, this::abandon);
  }

  /** A job that Tuned runs while the user's query is planned has that query's id. */
  private ActionRecorder actionOf(Job job) {
    ActionRecorder query = job.query() == NO_QUERY ? null : queries.find(job.query(), job.root());
    if (query != null
        && (query.owner() == Owner.TUNED || Labels.ownerOf(job.description()) != Owner.TUNED)) {
      return query;
    }
    ActionRecorder action =
        query == null
            ? new ActionRecorder(new StatementRecorder(NO_QUERY, NO_QUERY), true, false)
            : new ActionRecorder(query.statement(), false, false);
    action.started(job.time(), job.description(), job.callSite(), "");
    return action;
  }

  @Override
  public synchronized void jobEnded(int id, long time, @Nullable Failure failure) {
    RunningJob job = jobs.get(id);
    if (job != null) {
      advance(time);
      jobs.remove(id);
      job.origin().action().failed(failure);
      if (!job.origin().action().isQuery()) {
        finish(job.origin().action());
      }
    }
  }

  @Override
  public synchronized void stageStarted(StageStart stage) {
    for (RunningJob job : jobs.values()) {
      if (job.stages().contains(stage.attempt().stage())) {
        stages.put(stage.attempt(), new StageRecorder(stage, job.origin(), clock));
        caches.stageStarted(stage, job.origin().action());
        trim(stages, MOST_OPEN, oldest -> cutShort++);
        return;
      }
    }
    cutShort++;
  }

  @Override
  public synchronized void rowsMerged(Attempt attempt, Merged merged) {
    Optional.ofNullable(stages.get(attempt)).ifPresent(stage -> stage.action().merged(merged));
  }

  @Override
  public synchronized void stageEnded(
      Attempt attempt, long time, boolean failed, Set<Long> metrics) {
    StageRecorder recorder = stages.remove(attempt);
    if (recorder == null) {
      return;
    }
    advance(time);
    Stage stage = record(recorder, time, metrics);
    if (!failed) {
      expectedTasks += stage.tasks();
      missingTasks += recorder.missingTasks();
      caches.stageSucceeded(stage);
    }
  }

  @Override
  public synchronized void taskEnded(Attempt attempt, Task task) {
    StageRecorder stage = stages.get(attempt);
    if (stage != null) {
      stage.add(task);
      memory.taskEnded(task);
    }
  }

  @Override
  public synchronized void blockChanged(int rdd, int partition, long memoryBytes, long diskBytes) {
    caches.blockChanged(rdd, partition, memoryBytes, diskBytes);
  }

  @Override
  public synchronized void cacheReleased(int rdd) {
    caches.released(rdd);
  }

  @Override
  public synchronized void heapSeen(String executor, long bytes) {
    memory.heapSeen(executor, bytes);
  }

  /** Returns what has been recorded, running stages included, and goes on recording. */
  public synchronized Facts facts(ClusterState cluster, long now) {
    ListMultimap<ActionRecorder, Stage> running = ArrayListMultimap.create();
    Totals sums = totals;
    for (StageRecorder recorder : stages.values()) {
      Stage stage = recorder.toStage(openedAt, now);
      running.put(recorder.action(), stage);
      sums = sums.plus(stage.summary());
    }
    Map<StatementRecorder, List<RecordedAction>> open = new LinkedHashMap<>();
    Stream.concat(
            queries.all(),
            jobs.values().stream()
                .map(job -> job.origin().action())
                .filter(action -> !action.isQuery()))
        .filter(action -> action.statement().isObserved())
        .forEach(
            action -> {
              List<RecordedAction> actions =
                  open.computeIfAbsent(action.statement(), key -> new ArrayList<>());
              if (action.hasJobs()) {
                actions.add(action.toAction(running.get(action)));
              }
            });
    List<RecordedStatement> all = new ArrayList<>(history.items());
    open.forEach((statement, actions) -> all.add(statement.toStatement(actions, openedAt, now, 0)));
    return new Facts(
        true,
        cluster,
        sums.over(Duration.ofMillis(Math.max(0, now - openedAt))),
        statements + open.size(),
        all,
        repeats.all(),
        caches.caches(wholeApplication ? Set.of() : cluster.persisted()),
        memory.executors(cluster),
        memory.driverHeap());
  }

  public synchronized List<String> gaps() {
    List<String> gaps = new ArrayList<>();
    if (missingTasks > 0) {
      gaps.add(
          Words.format(
              "Events arrived for only %,d of %,d tasks.",
              expectedTasks - missingTasks, expectedTasks));
    }
    if (cutShort > 0) {
      gaps.add(
          Words.format(
              "%,d stages, jobs or queries were not followed from start to end: events were"
                  + " dropped, or over %d ran at once.",
              cutShort, MOST_OPEN));
    }
    return gaps;
  }

  private Stage record(StageRecorder recorder, long endedAt, Set<Long> metrics) {
    Stage stage = recorder.toStage(openedAt, endedAt);
    recorder.action().add(stage, metrics);
    totals = totals.plus(stage.summary());
    return stage;
  }

  private void abandon(RunningJob job) {
    if (!job.origin().action().isQuery()) {
      abandon(job.origin().action());
    }
  }

  private void abandon(ActionRecorder action) {
    cutShort += action.hasJobs() ? 1 : 0;
    finish(action);
  }

  private void advance(long time) {
    idleMillis += jobs.isEmpty() ? Math.max(0, time - clock) : 0;
    clock = Math.max(clock, time);
  }

  /** A stage that outlives its action was cancelled, and counts for what it has done so far. */
  private void finish(ActionRecorder action) {
    for (var running = stages.values().iterator(); running.hasNext(); ) {
      StageRecorder stage = running.next();
      if (stage.action() == action) {
        record(stage, clock, Set.of());
        running.remove();
      }
    }
    StatementRecorder statement = action.statement();
    statement.add(action.toAction(List.of()), action.isHead());
    if (action.isHead()) {
      queries.removeAll(statement).forEach(this::finish);
      if (statement.isObserved()) {
        remember(statement.toStatement(List.of(), openedAt, clock, idleMillis));
      }
    }
  }

  private void remember(RecordedStatement statement) {
    history.add(statement);
    repeats.add(statement);
    statements++;
    idleMillis = 0;
    memory.readDriverHeap();
  }
}
