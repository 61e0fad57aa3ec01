package dev.tuned.delta;

import dev.tuned.decision.Decision;
import dev.tuned.delta.internal.vacuum.Vacuum;
import java.time.Duration;
import java.util.List;

/**
 * What {@link VacuumBuilder#execute()} would delete.
 *
 * @param retention the retention in force: the one asked for, or else the table's
 * @param files the files to delete
 * @param emptyFolders how many empty folders go with them
 * @param examples the paths of up to 100 of the files
 * @param filesOfUnknownAge how many unused files stay, because the log no longer reaches back far
 *     enough to show when they left the table
 */
public record VacuumPlan(
    Duration retention,
    FileCount files,
    long emptyFolders,
    List<String> examples,
    long filesOfUnknownAge)
    implements Decision {

  /** Copies the list. */
  public VacuumPlan {
    examples = List.copyOf(examples);
  }

  /** Makes a plan that keeps no file of unknown age. */
  public VacuumPlan(Duration retention, FileCount files, long emptyFolders, List<String> examples) {
    this(retention, files, emptyFolders, examples, 0);
  }

  /** Returns whether there is nothing to delete. */
  public boolean isEmpty() {
    return files.files() + emptyFolders == 0;
  }

  @Override
  public String helper() {
    return "vacuum";
  }

  @Override
  public String choice() {
    return isEmpty() ? "SKIP" : "DELETE " + files;
  }

  @Override
  public String reason() {
    String expired =
        "%s files and %s empty folders have been out of use for %s"
            .formatted(files.files(), emptyFolders, Vacuum.inWords(retention));
    return filesOfUnknownAge == 0
        ? expired
        : expired
            + ("; " + filesOfUnknownAge + " files stay, as the log is too short to show their age:")
            + " set delta.logRetentionDuration above the retention";
  }

  /** Returns the summary, which holds no paths. */
  @Override
  public String toString() {
    return summary();
  }
}
