package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.JobObserver.Task;
import java.util.stream.Stream;

/** Tasks ran out of execution memory and wrote their rows to disk. */
final class SpillRule extends FindingRule {
  private static final long LEAST_DISK_BYTES = 16 * MEGABYTE;
  private static final long LEAST_MEMORY_BYTES = 64 * MEGABYTE;

  /** Spark does not time spills. This allows for compressing, writing and reading back. */
  private static final long BYTES_PER_MILLISECOND = 50_000;

  SpillRule() {
    super("spill", Severity.WARNING);
  }

  static boolean spilled(Stage stage) {
    return stage.traffic().spilled() >= LEAST_DISK_BYTES
        || (stage.traffic().spilled() > 0
            && stage.hungriest().spilledMemory() >= LEAST_MEMORY_BYTES);
  }

  static long cost(Stage stage) {
    return stage.wallMillis(stage.traffic().spilled() / BYTES_PER_MILLISECOND);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts.runsOnUsersRows().filter(run -> spilled(run.stage())).map(this::finding);
  }

  private Finding finding(Run run) {
    Stage stage = run.stage();
    String evidence =
        Words.format(
            "Stage %d spilled %s to disk in %s.",
            stage.id(), stage.summary().spilled(), Words.count(stage.tasks(), "task"));
    return finding(run, cost(stage), evidence, remedy(run));
  }

  private static String remedy(Run run) {
    if (SkewRule.isSkewed(run)) {
      return "Fix the skew of this stage: more partitions will not divide a hot key.";
    }
    Stage stage = run.stage();
    Task task = stage.hungriest();
    // Twice what would just fit, since partitions are uneven.
    long overflow = task.spilledMemory() / Math.max(task.peakMemory(), 32 * MEGABYTE);
    long factor = 2 * (1 + Math.min(overflow, 15));
    long megabytes = Math.max(1, stage.summary().taskBytes().max() / factor / MEGABYTE);
    if (stage.traffic().shuffleRead() > 0) {
      return Words.format(
          "Use smaller partitions: at least %d of them (spark.sql.shuffle.partitions or"
              + " repartition), with spark.sql.adaptive.advisoryPartitionSizeInBytes=%dm.",
          stage.tasks() * factor, megabytes);
    }
    return Words.format(
        "Read the input in at least %d partitions: for files, set"
            + " spark.sql.files.maxPartitionBytes=%dm.",
        stage.tasks() * factor, megabytes);
  }
}
