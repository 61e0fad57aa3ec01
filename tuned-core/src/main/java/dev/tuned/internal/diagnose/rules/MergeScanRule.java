package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.JobObserver.Merged;
import dev.tuned.internal.events.ScanSource;
import java.util.Optional;

/** A MERGE looked for its few matches in files that mostly had none. */
final class MergeScanRule extends MergeRule {
  private static final int MIN_ROWS_PER_SOURCE_ROW = 20;
  private static final int MIN_ROWS_PER_REWRITTEN_ROW = 4;

  MergeScanRule() {
    super("merge-scan");
  }

  @Override
  Optional<Finding> judge(RecordedAction step, Merged rows) {
    if (step.stages().stream()
        .noneMatch(stage -> stage.summary().description().equals(Labels.FINDING_MATCHES))) {
      return Optional.empty();
    }
    return step.outline().operators().stream()
        .filter(
            operator ->
                operator.source() != null
                    && operator.source().format().equals(ScanSource.DELTA_TARGET))
        .filter(
            scan ->
                rows.source() > 0
                    && scan.rows()
                        >= Math.max(Stage.MANY_ROWS, MIN_ROWS_PER_SOURCE_ROW * rows.source()))
        .filter(
            scan -> scan.rows() >= MIN_ROWS_PER_REWRITTEN_ROW * (rows.changed() + rows.copied()))
        .findFirst()
        .map(scan -> finding(new Step(step, scan), rows));
  }

  private Finding finding(Step scan, Merged rows) {
    return curedBy(
        "mergeSkipping",
        scan.action(),
        finding(
            scan,
            scan.millis(),
            Words.format(
                "The MERGE scanned %s in %s of %s, to match a source of %s.",
                Words.count(scan.operator().rows(), "row"),
                Words.count(scan.source().pieces(), "file"),
                scan.source().name(),
                Words.count(rows.source(), "row")),
            "Add the least and the greatest of the source's keys to ON as constants, as in AND target.key BETWEEN 100 AND 200,"
                + " so that Delta skips the other files. That takes a table that is partitioned or clustered by the key."));
  }
}
