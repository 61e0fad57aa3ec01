package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.Totals;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.StageRecorder.Origin;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobObserver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Turns events into {@link Facts}. Any event may have been dropped, so everything that waits for a
 * later one has a limit, past which the oldest is closed as it stands.
 */
public final class Recorder implements JobObserver {
  private static final int MOST_OPEN = 128;
  private static final int MOST_CALL_SITES = 512;

  private final long openedAt;
  private final boolean local;
  private final DriverHeap driverHeap;
  private final CacheRecorder caches;
  private final MemoryRecorder memory = new MemoryRecorder();
  private final ActionHistory history = new ActionHistory();
  private final Map<Long, String> callSites = new LinkedHashMap<>();
  private final Map<Long, ActionRecorder> queries = new LinkedHashMap<>();
  private final Map<Integer, RunningJob> jobs = new LinkedHashMap<>();
  private final Map<Attempt, StageRecorder> stages = new LinkedHashMap<>();
  private Totals totals = Totals.NONE;
  private long expectedTasks;
  private long missingTasks;
  private long cutShort;

  private record RunningJob(List<Integer> stages, Origin origin) {}

  public Recorder(long openedAt, ClusterState cluster, DriverHeap driverHeap) {
    this.openedAt = openedAt;
    this.driverHeap = driverHeap;
    local = cluster.local();
    caches = new CacheRecorder(cluster.stored());
  }

  @Override
  public synchronized void queryStarted(long query, String callSite) {
    callSites.put(query, callSite);
    trim(callSites, MOST_CALL_SITES, forgotten -> {});
  }

  @Override
  public synchronized void queryEnded(long query, Outliner outliner) {
    callSites.remove(query);
    ActionRecorder action = queries.remove(query);
    if (action != null) {
      try {
        action.readPlan(outliner);
      } finally {
        finish(action);
      }
    }
  }

  @Override
  public synchronized void filesWritten(long query, Written written) {
    Optional.ofNullable(queries.get(query)).ifPresent(action -> action.wrote(written));
  }

  @Override
  public synchronized void jobStarted(Job job) {
    ActionRecorder action =
        job.query() == NO_QUERY
            ? new ActionRecorder(job, job.callSite())
            : queries.computeIfAbsent(
                job.query(),
                query -> new ActionRecorder(job, callSites.getOrDefault(query, job.callSite())));
    Origin origin = new Origin(action, Labels.ofJob(job.description()), job.broadcast());
    jobs.put(job.id(), new RunningJob(job.stages(), origin));
    trim(queries, MOST_OPEN, this::abandon);
    trim(jobs, MOST_OPEN, this::abandon);
  }

  @Override
  public synchronized void jobEnded(int id) {
    RunningJob job = jobs.remove(id);
    if (job != null && !job.origin().action().isQuery()) {
      finish(job.origin().action());
    }
  }

  @Override
  public synchronized void stageStarted(StageStart stage) {
    for (RunningJob job : jobs.values()) {
      if (job.stages().contains(stage.attempt().stage())) {
        stages.put(stage.attempt(), new StageRecorder(stage, job.origin()));
        caches.stageStarted(stage, job.origin().action());
        trim(stages, MOST_OPEN, oldest -> cutShort++);
        return;
      }
    }
    cutShort++;
  }

  @Override
  public synchronized void stageEnded(
      Attempt attempt, long time, boolean failed, Set<Long> metrics) {
    StageRecorder recorder = stages.remove(attempt);
    if (recorder == null) {
      return;
    }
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
      if (local) {
        memory.heapSeen(task.executor(), DriverHeap.inUse());
      }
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
    Map<ActionRecorder, List<Stage>> open = new LinkedHashMap<>();
    queries.values().forEach(action -> open.put(action, new ArrayList<>()));
    jobs.values().stream()
        .map(job -> job.origin().action())
        .filter(action -> !action.isQuery())
        .forEach(action -> open.put(action, new ArrayList<>()));
    Totals sums = totals;
    for (StageRecorder recorder : stages.values()) {
      Stage stage = recorder.toStage(openedAt, now);
      open.getOrDefault(recorder.action(), new ArrayList<>()).add(stage);
      sums = sums.plus(stage.summary());
    }
    List<RecordedAction> actions = new ArrayList<>(history.actions());
    open.forEach((action, running) -> actions.add(action.toAction(running)));
    return new Facts(
        true,
        cluster,
        sums.over(Duration.ofMillis(Math.max(0, now - openedAt))),
        actions,
        caches.caches(cluster),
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
    cutShort++;
    finish(action);
  }

  /** A stage that outlives its action was cancelled, and counts for what it has done so far. */
  private void finish(ActionRecorder action) {
    for (var running = stages.values().iterator(); running.hasNext(); ) {
      StageRecorder stage = running.next();
      if (stage.action() == action) {
        record(stage, System.currentTimeMillis(), Set.of());
        running.remove();
      }
    }
    history.add(action.toAction(List.of()));
    driverHeap.newReading().ifPresent(memory::liveDriverHeapSeen);
  }

  private static <V> void trim(Map<?, V> oldestFirst, int limit, Consumer<V> onRemoval) {
    if (oldestFirst.size() > limit) {
      var values = oldestFirst.values().iterator();
      V oldest = values.next();
      values.remove();
      onRemoval.accept(oldest);
    }
  }
}
