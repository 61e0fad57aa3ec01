package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Outcome;
import dev.tuned.internal.events.JobObserver.StageStart;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.JobObserver.Traffic;
import dev.tuned.size.DataSize;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;

/** Adds up the tasks of a running stage, in memory that does not grow with their number. */
final class StageRecorder {
  private static final Task NO_TASK = new Task("", Outcome.SUCCEEDED, 0, 0, 0, Traffic.NONE, 0, 0);

  private final Attempt attempt;
  private final long startedAt;
  private final int tasks;
  private final RddLineage lineage;
  private final Origin origin;
  private final SpreadSampler millis = new SpreadSampler();
  private final SpreadSampler bytes = new SpreadSampler();
  private final SpreadSampler rows = new SpreadSampler();
  private final Set<Outcome> outcomes = EnumSet.noneOf(Outcome.class);
  private Traffic traffic = Traffic.NONE;
  private Task slowest = NO_TASK;
  private Task hungriest = NO_TASK;
  private long gcMillis;
  private long lostMillis;
  private int succeeded;
  private int failed;

  /** The job that a stage runs for, and the query or job that this is a part of. */
  record Origin(ActionRecorder action, String description, boolean broadcast) {}

  StageRecorder(StageStart start, Origin origin, long now) {
    attempt = start.attempt();
    startedAt = start.time() < 0 ? now : start.time();
    tasks = start.tasks();
    lineage = RddLineage.of(start.rdds());
    this.origin = origin;
  }

  ActionRecorder action() {
    return origin.action();
  }

  int missingTasks() {
    return Math.max(0, tasks - succeeded);
  }

  void add(Task task) {
    outcomes.add(task.outcome());
    if (task.neededMemory() > hungriest.neededMemory()) {
      hungriest = task;
    }
    if (task.outcome() != Outcome.SUCCEEDED) {
      failed += task.outcome() == Outcome.KILLED ? 0 : 1;
      lostMillis += task.outcome() == Outcome.KILLED ? 0 : task.millis();
      return;
    }
    succeeded++;
    millis.add(task.millis());
    bytes.add(task.traffic().read());
    rows.add(task.rows());
    traffic = traffic.plus(task.traffic());
    gcMillis += task.gcMillis();
    if (task.millis() >= slowest.millis()) {
      slowest = task;
    }
  }

  Stage toStage(long scopeOpenedAt, long endedAt) {
    StageSummary summary =
        new StageSummary(
            attempt.stage(),
            attempt.number(),
            origin.description(),
            "",
            Duration.ofMillis(Math.max(0, startedAt - scopeOpenedAt)),
            Duration.ofMillis(Math.max(0, endedAt - startedAt)),
            tasks,
            failed,
            millis.spread(),
            bytes.spread(),
            rows.spread(),
            DataSize.ofBytes(traffic.input()),
            DataSize.ofBytes(traffic.output()),
            DataSize.ofBytes(traffic.shuffleRead()),
            DataSize.ofBytes(traffic.shuffleWritten()),
            DataSize.ofBytes(traffic.spilled()),
            Duration.ofMillis(gcMillis));
    return new Stage(
        summary,
        lineage,
        traffic,
        slowest,
        hungriest,
        Set.copyOf(outcomes),
        lostMillis,
        origin.broadcast());
  }
}
