package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Stage;
import java.util.List;
import java.util.stream.Stream;

/** A costly stage calls a user-defined function, which Spark cannot optimize. */
final class UdfRule extends FindingRule {
  private static final long LEAST_TASK_MILLIS = 2_000;
  private static final int LEAST_SHARE_DIVISOR = 5;

  UdfRule() {
    super("udf", Severity.INFO);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    long least =
        Math.max(LEAST_TASK_MILLIS, facts.totals().taskTime().toMillis() / LEAST_SHARE_DIVISOR);
    return facts
        .runs()
        .filter(run -> run.stage().isSubstantial() && run.stage().taskMillis() >= least)
        .filter(run -> !udfs(run).isEmpty())
        .map(this::finding);
  }

  private static List<String> udfs(Run run) {
    return run.operators().stream().flatMap(step -> step.udfs().stream()).distinct().toList();
  }

  private Finding finding(Run run) {
    Stage stage = run.stage();
    return finding(
        run,
        stage.millis() / 2,
        Words.format(
            "Stage %d took %s and calls a user-defined function (%s), which Spark cannot compile,"
                + " push down or run natively.",
            stage.id(), Words.time(stage.millis()), Words.names(udfs(run))),
        "Use Spark's built-in functions where they can do the same, or filter before the call.");
  }
}
