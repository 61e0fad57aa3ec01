package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.JobObserver.Merged;
import java.util.Optional;

/** A MERGE rewrote whole files to change a few of their rows. */
final class MergeCopyRule extends MergeRule {
  private static final int MIN_COPIES_PER_CHANGE = 20;

  MergeCopyRule() {
    super("merge-copy");
  }

  @Override
  Optional<Finding> judge(RecordedAction step, Merged rows) {
    long copied = step.merged().copied();
    if (copied < Math.max(Stage.MANY_ROWS, MIN_COPIES_PER_CHANGE * rows.changed())) {
      return Optional.empty();
    }
    return Optional.of(
        finding(
            step.codeLine(),
            step.stages(),
            RecordedAction.millis(step.stages()) / 2,
            Words.format(
                "The MERGE changed %s, and copied %,d unchanged ones that share their files.",
                Words.count(rows.changed(), "row"), copied),
            "Set the table property delta.enableDeletionVectors=true, if all its readers support that, so that only changed"
                + " rows are written. Or cluster the table by the key, so that changes fall in fewer files."));
  }
}
