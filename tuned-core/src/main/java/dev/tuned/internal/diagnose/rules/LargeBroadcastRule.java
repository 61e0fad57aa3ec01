package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.ScanSource;
import java.util.List;
import java.util.stream.Stream;

/** A broadcast is large enough to strain the driver and every executor. */
final class LargeBroadcastRule extends FindingRule {
  private static final long LARGE_BYTES = 256 * MEGABYTE;

  LargeBroadcastRule() {
    super("large-broadcast", Severity.WARNING);
  }

  /** Returns the size in memory from which a broadcast is large. */
  static long limit(ClusterState cluster) {
    return Math.min(LARGE_BYTES, Math.min(cluster.driverHeap(), cluster.executorHeap()) / 8);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .steps(Kind.BROADCAST)
        .filter(step -> bytes(step.operator(), facts.ran()) >= limit(facts.cluster()))
        .map(step -> finding(step, facts));
  }

  /** Before a run, only an unfiltered scan has a known size. */
  private static long bytes(Operator broadcast, boolean ran) {
    if (ran) {
      return broadcast.measure(Measure.BYTES);
    }
    List<Operator> input = broadcast.pipeline().toList();
    return input.stream().allMatch(step -> step.is(Kind.SCAN, Kind.FILTER))
        ? input.stream()
            .flatMap(step -> Stream.ofNullable(step.source()))
            .filter(source -> source.filterColumns().isEmpty())
            .mapToLong(ScanSource::bytes)
            .sum()
        : -1;
  }

  private Finding finding(Step step, Facts facts) {
    return finding(
        step,
        step.operator().measure(Measure.MILLIS),
        Words.format(
            "A join broadcasts %s%s, which the driver (%s of heap) and every executor must hold.",
            Words.size(bytes(step.operator(), facts.ran())),
            facts.ran() ? "" : " of files",
            Words.size(facts.cluster().driverHeap())),
        "Remove the broadcast hint or lower spark.sql.autoBroadcastJoinThreshold, or select fewer"
            + " columns of that side.");
  }
}
