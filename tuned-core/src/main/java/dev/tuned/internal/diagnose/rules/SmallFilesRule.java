package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.ScanSource;
import java.util.List;
import java.util.stream.Stream;

/** A query read or wrote many small files. */
final class SmallFilesRule extends FindingRule {
  private static final int MANY_FILES = 100;
  private static final long SMALL_BYTES = 3 * MEGABYTE;

  SmallFilesRule() {
    super("small-files", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return Stream.concat(
        facts
            .scans()
            .filter(scan -> areSmall(scan.source().pieces(), scan.source().bytes()))
            .map(this::read),
        facts
            .usersActions()
            .filter(action -> areSmall(action.written().files(), action.written().bytes()))
            .filter(
                action -> !action.isPartitionedByTuned() || foldersAreTheCause(action.written()))
            .map(this::written));
  }

  private static boolean areSmall(long files, long bytes) {
    return files >= MANY_FILES && bytes >= 0 && bytes / files < SMALL_BYTES;
  }

  private static boolean foldersAreTheCause(Written written) {
    return written.files() < 2 * written.folders();
  }

  private Finding read(Step scan) {
    ScanSource source = scan.source();
    return finding(
        scan,
        cost(scan.stages(), source.pieces(), source.bytes()),
        "The scan of " + source.name() + " reads " + describe(source.pieces(), source.bytes()),
        compaction(source));
  }

  private static String compaction(ScanSource source) {
    if (source.format().equals(ScanSource.ICEBERG)) {
      return "Compact the table with CALL <catalog>.system.rewrite_data_files('<database>."
          + source.name()
          + "').";
    }
    return source.isDelta()
        ? "Compact the table with TunedDelta.forPath(spark, path).optimize().execute()."
        : "Rewrite the files once with Tuned.write(dataset), and have their writer use it.";
  }

  private Finding written(RecordedAction action) {
    Written written = action.written();
    List<Stage> writers =
        action.stages().stream().filter(stage -> stage.traffic().output() > 0).toList();
    boolean foldersAreTheCause = foldersAreTheCause(written);
    Finding finding =
        finding(
            action.codeLine(),
            writers,
            cost(writers, written.files(), written.bytes()),
            "The write made " + describe(written.files(), written.bytes()),
            foldersAreTheCause
                ? "Partition by a column with fewer values: each folder gets too little data."
                : "Use Tuned.write(dataset), which sizes the files.");
    // Tuned's rules leave a repartition of the user's as it is.
    boolean arrangedByUser =
        action.outline().operators().stream()
            .anyMatch(step -> step.is(Kind.COALESCE) || step.variant().startsWith("REPARTITION"));
    // Buckets and maxRecordsPerFile stand too. Only they have a task put two files in a folder.
    long tasks = writers.stream().mapToLong(Stage::tasks).sum();
    boolean cutByUser = written.files() > tasks * Math.max(1, written.folders());
    return foldersAreTheCause || arrangedByUser || cutByUser || tasks <= 2
        ? finding
        : curedBy("sizedWrite", action, finding);
  }

  private static String describe(long files, long bytes) {
    return Words.format("%,d files of %s on average.", files, Words.size(bytes / files));
  }

  /** Opening a file is taken to cost as much as reading one of the smallest healthy size. */
  private static long cost(List<Stage> stages, long files, long bytes) {
    return Math.round(
        RecordedAction.millis(stages) * (double) SMALL_BYTES / (SMALL_BYTES + bytes / files));
  }
}
