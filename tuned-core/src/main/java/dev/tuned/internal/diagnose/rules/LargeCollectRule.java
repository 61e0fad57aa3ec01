package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Stage;
import java.util.stream.Stream;

/** An action brought a large result to the driver. */
final class LargeCollectRule extends FindingRule {
  /** Results travel compressed, and are many times larger as Java objects. */
  private static final long LARGE_BYTES = 16 * MEGABYTE;

  /** Each result also carries its task's metrics. */
  private static final long OVERHEAD_PER_TASK = 16 << 10;

  LargeCollectRule() {
    super("large-collect", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .runs()
        .filter(run -> !run.stage().broadcast() && rowBytes(run.stage()) >= LARGE_BYTES)
        .map(this::finding);
  }

  private static long rowBytes(Stage stage) {
    return stage.traffic().result() - OVERHEAD_PER_TASK * stage.tasks();
  }

  private Finding finding(Run run) {
    Stage stage = run.stage();
    return finding(
        run,
        stage.millis() / 2,
        Words.format(
            "Stage %d sent %s to the driver, which is several times that as objects.",
            stage.id(), Words.size(stage.traffic().result())),
        "Aggregate or limit before collecting, or write the rows with Tuned.write(dataset).");
  }
}
