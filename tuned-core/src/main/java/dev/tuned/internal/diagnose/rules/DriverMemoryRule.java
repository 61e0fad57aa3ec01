package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What survives the driver's garbage collections keeps growing. */
final class DriverMemoryRule extends FindingRule {
  private static final int PERIODS = 4;
  private static final int LEAST_READINGS = 2 * PERIODS;
  private static final int LEAST_STAGES = 10;
  private static final long LEAST_GROWTH = 256 * MEGABYTE;
  private static final double NEARLY_FULL = 0.8;

  DriverMemoryRule() {
    super("driver-memory", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    if (facts.driverHeap().size() < LEAST_READINGS || facts.totals().stages() < LEAST_STAGES) {
      return Stream.empty();
    }
    List<Long> floors = floors(facts.driverHeap());
    long first = floors.get(0);
    long last = floors.get(PERIODS - 1);
    long heap = facts.cluster().driverHeap();
    // Growth that has levelled off is a warm-up, such as the Spark UI's history filling.
    boolean steady =
        IntStream.range(1, PERIODS)
            .allMatch(period -> 10 * (floors.get(period) - floors.get(period - 1)) >= last - first);
    if (!steady || last - first < Math.min(LEAST_GROWTH, heap / 5)) {
      return Stream.empty();
    }
    Finding finding =
        finding(
            facts
                .usersActions()
                .map(RecordedAction::codeLine)
                .reduce("", (earlier, later) -> later),
            List.of(),
            0,
            Words.format(
                "The driver's live heap grew steadily from %s to %s of %s, over %s.",
                Words.size(first),
                Words.size(last),
                Words.size(heap),
                Words.count(facts.totals().stages(), "stage")),
            "Let go of collected rows, broadcasts and temporary views; cut a plan that grows in a"
                + " loop with Tuned.checkpoint; lower spark.sql.ui.retainedExecutions.");
    return Stream.of(last >= NEARLY_FULL * heap ? finding.with(Severity.CRITICAL) : finding);
  }

  /** Returns the least reading of each period, which passing needs do not raise. */
  private static List<Long> floors(List<Long> readings) {
    int size = readings.size();
    return IntStream.range(0, PERIODS)
        .mapToObj(
            period -> readings.subList(period * size / PERIODS, (period + 1) * size / PERIODS))
        .map(Collections::min)
        .toList();
  }
}
