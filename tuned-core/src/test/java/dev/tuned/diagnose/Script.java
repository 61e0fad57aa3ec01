package dev.tuned.diagnose;

import dev.tuned.internal.diagnose.record.DriverHeap;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Recorder;
import dev.tuned.internal.diagnose.report.Reports;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Job;
import dev.tuned.internal.events.JobObserver.Outcome;
import dev.tuned.internal.events.JobObserver.Query;
import dev.tuned.internal.events.JobObserver.Rdd;
import dev.tuned.internal.events.JobObserver.StageStart;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.JobObserver.Traffic;
import dev.tuned.internal.events.JoinCondition;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QuerySettings;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Plays made-up events to a recorder, so that thresholds can be tested without Spark. */
public final class Script {
  public static final long MEGABYTE = 1L << 20;
  static final long HEAP = 8 * 1024 * MEGABYTE;
  static final ClusterState CLUSTER =
      new ClusterState(false, 8, 4, HEAP, HEAP, 0, 0.6, Map.of(), Set.of(), Map.of());

  public final Recorder recorder = Recorder.live(0, false, CLUSTER, new DriverHeap(() -> 0));
  public QuerySettings settings = new QuerySettings(true, true, 256 * MEGABYTE, false, false);
  public long now;
  private int next;

  public static Task task(long millis, long rows, long shuffleBytes) {
    Traffic traffic = new Traffic(0, 0, shuffleBytes, 0, 0, 0);
    return new Task("1", Outcome.SUCCEEDED, millis, 0, rows, traffic, 0, 0);
  }

  /** Returns an operator on the key {@code k} that ran in the first stage. */
  public static Operator operator(
      Kind kind, String variant, Map<Measure, Long> measures, Operator... children) {
    Set<Integer> stages = kind == Kind.SHUFFLE ? Set.of(-1) : Set.of(0);
    return new Operator(
        kind,
        kind.name(),
        variant,
        JoinCondition.OTHER,
        List.of("k"),
        List.of(),
        List.of(),
        measures,
        null,
        stages,
        List.of(children));
  }

  public Script query(List<Task> tasks) {
    return query(QueryOutline.NONE, tasks);
  }

  public Script query(Operator plan, List<Task> tasks) {
    return query(new QueryOutline(plan.upstream().toList(), List.of(), "", 0, 0), tasks);
  }

  /** Plays a query of one stage, whose tasks fill the cluster's slots. */
  public Script query(QueryOutline outline, List<Task> tasks) {
    Attempt stage = start(tasks.size(), List.of());
    tasks.forEach(task -> recorder.taskEnded(stage, task));
    var times = tasks.stream().mapToLong(Task::millis).summaryStatistics();
    return end(stage, Math.max(times.getMax(), times.getSum() / CLUSTER.slots()), outline);
  }

  public Attempt start(int tasks, List<Rdd> rdds) {
    int id = next++;
    String callSite = "org.apache.spark.sql.Dataset.count(Dataset.scala:1)\na.Job.main(Job.java:7)";
    recorder.queryStarted(new Query(id, id, now, "", callSite, ""));
    recorder.jobStarted(
        new Job(id, now, id, id, "batch " + id, "", List.of(id), settings, false, false));
    Attempt stage = new Attempt(id, 0);
    recorder.stageStarted(new StageStart(stage, now, tasks, rdds));
    return stage;
  }

  public Script end(Attempt stage, long millis, QueryOutline outline) {
    now += millis;
    recorder.stageEnded(stage, now, false, Set.of());
    recorder.jobEnded(stage.stage(), now, null);
    recorder.queryEnded(stage.stage(), now, null, stages -> outline);
    return this;
  }

  public Facts facts() {
    return recorder.facts(CLUSTER, now);
  }

  public Report report() {
    return Reports.of(facts(), ApplicationSummary.UNKNOWN, List.of(), recorder.gaps());
  }

  public List<Finding> findings(String rule) {
    return report().findings(rule);
  }
}
