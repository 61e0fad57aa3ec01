package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import java.util.List;
import java.util.stream.Stream;

/** Delta read the logs of small tables in far more tasks than the cluster has cores. */
final class DeltaLogRule extends FindingRule {
  static final String ID = "delta-log";
  private static final int MANY_TASKS = 100;
  private static final int MIN_WAVES = 4;
  private static final int MIN_SHARE_DIVISOR = 5;

  DeltaLogRule() {
    super(ID, Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    int slots = facts.cluster().slots();
    List<RecordedAction> reads =
        facts.actions().filter(action -> action.owner() == Owner.DELTA_LOG).toList();
    List<Stage> wide =
        reads.stream()
            .flatMap(action -> action.stages().stream())
            .filter(stage -> stage.traffic().read() / Math.max(1, stage.tasks()) < MEGABYTE)
            .filter(stage -> stage.tasks() >= MIN_WAVES * slots)
            .toList();
    long tasks = wide.stream().mapToLong(Stage::tasks).sum();
    long taskMillis = wide.stream().mapToLong(Stage::taskMillis).sum();
    long allMillis =
        facts
            .actions()
            .flatMap(action -> action.stages().stream())
            .mapToLong(Stage::taskMillis)
            .sum();
    if (tasks < MANY_TASKS || MIN_SHARE_DIVISOR * taskMillis < allMillis) {
      return Stream.empty();
    }
    return Stream.of(
        curedBy(
            "deltaLog",
            reads.get(0),
            finding(
                wide.get(0).summary().codeLine(),
                wide,
                Math.round(
                    RecordedAction.millis(wide) * (1 - (double) slots * wide.size() / tasks)),
                Words.format(
                    "Delta read its logs in %,d tasks of %s on %d cores, which took %s of all task time.",
                    tasks,
                    Words.count(wide.size(), "stage"),
                    slots,
                    Words.percent((double) taskMillis / Math.max(1, allMillis))),
                "Set spark.databricks.delta.snapshotPartitions=" + slots + ".")));
  }
}
