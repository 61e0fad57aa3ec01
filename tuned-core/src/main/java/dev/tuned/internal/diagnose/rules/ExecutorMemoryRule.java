package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobObserver.Outcome;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The executors' memory is too small for the job, or far larger than it needs. */
final class ExecutorMemoryRule extends FindingRule {
  private static final long STEP_BYTES = 256 * MEGABYTE;
  private static final long LARGEST_HEAP = 64 * 1024 * MEGABYTE;
  private static final long LARGE_HEAP = 4 * 1024 * MEGABYTE;
  private static final double HEADROOM = 1.2;
  private static final double FULL_SHARE = 0.95;
  private static final Duration LONG_ENOUGH_TO_JUDGE = Duration.ofMinutes(5);

  ExecutorMemoryRule() {
    super("executor-memory", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return ranOut(facts)
        .or(() -> tooSmallForTasks(facts))
        .or(() -> heapFull(facts))
        .or(() -> oversized(facts))
        .stream();
  }

  private Optional<Finding> ranOut(Facts facts) {
    ClusterState cluster = facts.cluster();
    long heap = cluster.executorHeap();
    return died(facts, Outcome.OUT_OF_HEAP, "ran out of memory", setHeap(cluster, 2.0 * heap))
        .or(
            () ->
                died(
                    facts,
                    Outcome.OUT_OF_OVERHEAD,
                    "lost its executor, which the cluster killed for using too much memory",
                    "Raise spark.executor.memoryOverhead: try " + rounded(0.4 * heap) + "."));
  }

  private Optional<Finding> died(Facts facts, Outcome outcome, String fate, String remedy) {
    return facts
        .runsOnUsersRows()
        .filter(run -> run.stage().outcomes().contains(outcome))
        .findFirst()
        .map(
            run ->
                finding(
                        run,
                        run.stage().millis(),
                        Words.format("A task of stage %d %s.", run.stage().id(), fate),
                        remedy)
                    .with(Severity.CRITICAL));
  }

  /** For a hot key, or a heap past all reason, the remedy is not memory. */
  private Optional<Finding> tooSmallForTasks(Facts facts) {
    ClusterState cluster = facts.cluster();
    boolean offHeap = cluster.offHeap() > 0;
    double pool =
        offHeap
            ? cluster.offHeap()
            : (cluster.executorHeap() - Memory.RESERVED_BY_SPARK) * cluster.memoryFraction();
    return facts
        .runsOnUsersRows()
        .filter(run -> SpillRule.spilled(run.stage()) && !SkewRule.isSkewed(run))
        .filter(run -> need(run, cluster) > pool && need(run, cluster) < LARGEST_HEAP / 2.0)
        .max(Comparator.comparingLong(run -> need(run, cluster)))
        .map(
            run -> {
              long need = need(run, cluster);
              String evidence =
                  Words.format(
                      "To run stage %d without spilling, an executor needs %s for its tasks, and"
                          + " has %s.",
                      run.stage().id(), Words.size(need), Words.size(Math.round(pool)));
              String remedy =
                  offHeap
                      ? "Set spark.memory.offHeap.size=" + rounded(HEADROOM * need) + "."
                      : setHeap(
                          cluster,
                          HEADROOM * need / cluster.memoryFraction() + Memory.RESERVED_BY_SPARK);
              return finding(run, SpillRule.cost(run.stage()), evidence, remedy);
            });
  }

  private static long need(Run run, ClusterState cluster) {
    int atOnce = Math.min(cluster.slotsPerExecutor(), run.stage().tasks());
    return run.stage().hungriest().neededMemory() * atOnce;
  }

  /** A full heap alone may be garbage. With heavy collection, it is not. */
  private Optional<Finding> heapFull(Facts facts) {
    long heap = facts.cluster().executorHeap();
    long peak = peakHeap(facts);
    return facts
        .runsOnUsersRows()
        .filter(run -> peak >= FULL_SHARE * heap && GcRule.isHeavy(run.stage()))
        .max(Comparator.comparingLong(run -> GcRule.cost(run.stage())))
        .map(
            run ->
                finding(
                    run,
                    GcRule.cost(run.stage()),
                    peakedAt(peak, heap) + " Collecting it slowed stage " + run.stage().id() + ".",
                    setHeap(facts.cluster(), HEADROOM * heap)));
  }

  private Optional<Finding> oversized(Facts facts) {
    long heap = facts.cluster().executorHeap();
    long peak = peakHeap(facts);
    boolean oversized =
        !facts.cluster().local()
            && heap >= LARGE_HEAP
            && peak > 0
            && 2 * peak < heap
            && facts.totals().spilled().bytes() == 0
            && facts.totals().stageTime().compareTo(LONG_ENOUGH_TO_JUDGE) >= 0;
    if (!oversized) {
      return Optional.empty();
    }
    String remedy = setHeap(facts.cluster(), Math.max(HEADROOM * peak, 4.0 * STEP_BYTES));
    return Optional.of(finding("", List.of(), 0, peakedAt(peak, heap), remedy).with(Severity.INFO));
  }

  private static long peakHeap(Facts facts) {
    return facts.executors().stream().mapToLong(each -> each.peakHeap().bytes()).max().orElse(0);
  }

  private static String peakedAt(long peak, long heap) {
    return "The executors' heap peaked at " + Words.size(peak) + " of " + Words.size(heap) + ".";
  }

  private static String setHeap(ClusterState cluster, double bytes) {
    String size = rounded(bytes);
    return cluster.local()
        ? Words.format("Start the JVM with -Xmx%s, or submit with --driver-memory %s.", size, size)
        : Words.format("Set spark.executor.memory=%s.", size);
  }

  private static String rounded(double bytes) {
    long megabytes = (long) Math.ceil(bytes / STEP_BYTES) * (STEP_BYTES / MEGABYTE);
    return megabytes % 1024 == 0 ? megabytes / 1024 + "g" : megabytes + "m";
  }
}
