package dev.tuned.internal.write;

import dev.tuned.internal.write.LayoutCosts.Spread;
import dev.tuned.partition.Action;
import java.util.Locale;

/**
 * Predicts the files of a write as its rows lie and as they could lie, and has {@link LayoutCosts}
 * choose.
 *
 * @param tasks the tasks that would write, if nothing were done
 * @param fileRows the rows in a file of the target size
 */
record FilePlanner(
    int tasks, double rows, double fileRows, Directories directories, LayoutCosts costs) {
  /** The aim is half to 1.5 times the target; these leave room for the estimate's error. */
  private static final double SMALLEST = 0.65;

  private static final double LARGEST = 1.35;

  /** How many directories the write has, and how many of them one task's rows go to. */
  record Directories(double all, double ofATask) {
    static final Directories ONE = new Directories(1, 1);
  }

  /**
   * Returns {@code LEAVE}, {@code COALESCE} or {@code SHUFFLE}.
   *
   * @param canCoalesce whether so little work lies behind each row that fewer tasks can do it
   */
  Step plan(boolean canCoalesce) {
    int full = fullFiles(rows / fileRows, costs.cores());
    double fewest = directories.all + full - 1;
    Spread present = new Spread(tasks, Math.min(rows, tasks * directories.ofATask));
    Spread wanted = new Spread(Step.capped(fewest), fewest);
    Action action = costs.cheapest(present, wanted, canCoalesce);
    String files =
        String.format(
            Locale.ROOT,
            "%,d tasks would write about %,.0f files",
            tasks,
            Math.max(1, present.pieces()));
    if (action == Action.LEAVE) {
      return Step.of(action, files + ", and fewer would cost more than they save");
    }
    String reason = files + String.format(Locale.ROOT, " where %,.0f will do", fewest);
    return action == Action.COALESCE ? Step.of(action, full, reason) : Step.of(action, reason);
  }

  /** Returns the count nearest to the target, or more if that fills idle cores with good files. */
  static int fullFiles(double exact, int cores) {
    double nearest = Math.max((double) Math.round(exact), Math.ceil(exact / LARGEST));
    double fullWaves = Math.ceil(nearest / cores) * cores;
    return Step.capped(Math.max(nearest, Math.min(fullWaves, Math.floor(exact / SMALLEST))));
  }

  /** Returns where a task of so many rows is to start a new file, so that its files are alike. */
  static long rowsPerFile(double taskRows, double fileRows) {
    double files = Math.ceil(taskRows / fileRows / LARGEST);
    double limit =
        files > 1
            ? 1.05 * taskRows / Math.max(files, (double) Math.round(taskRows / fileRows))
            : 1.45 * fileRows;
    return (long) Math.ceil(limit);
  }
}
