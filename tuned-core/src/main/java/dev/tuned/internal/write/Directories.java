package dev.tuned.internal.write;

import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.pmod;
import static org.apache.spark.sql.functions.when;

import dev.tuned.internal.stats.KeyCounts;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.spark.sql.Column;

/**
 * Shares out a partitioned write's directories among tasks. Each large one gets tasks of its own,
 * which start first; the others are hashed whole onto the rest, and so get one file each.
 *
 * @param large the number of tasks for each large directory, by its fingerprint
 */
record Directories(Map<Long, Integer> large, int sharedTasks) {
  /** Each costs every row a comparison. With more, AQE's splitting does as well. */
  static final int MOST_LARGE = 64;

  /** Hashed onto fewer, a handful of directories often land on one task. */
  private static final int ENOUGH_TASKS = 16;

  private static final double LEAST_TASK_ROWS = 1 << 17;

  static Directories plan(KeyCounts counts, double rows, FilePlanner files) {
    double scale = rows / Math.max(1, counts.rows());
    Map<Long, Integer> large = new LinkedHashMap<>();
    double rest = rows;
    for (var directory : counts.frequent().entrySet()) {
      double its = directory.getValue() * scale;
      if (files.filesFor(its) > 1
          || its > Math.max(files.fileRows() / 4, rows / files.cores() / 2)) {
        large.put(directory.getKey(), files.filesFor(its));
        rest -= its;
      }
    }
    double forBalance =
        Math.max(2.0 * files.cores(), Math.min(ENOUGH_TASKS, rest / LEAST_TASK_ROWS));
    return new Directories(large, Step.capped(Math.max(forBalance, 2 * rest / files.fileRows())));
  }

  boolean isPractical() {
    return large.size() <= MOST_LARGE && tasks() <= Step.MOST_PARTITIONS;
  }

  int tasks() {
    return sharedTasks + large.values().stream().mapToInt(Integer::intValue).sum();
  }

  Column taskOf(Column fingerprint, Column rowHash) {
    int first = tasks() - sharedTasks;
    Column task = pmod(fingerprint, lit(sharedTasks)).plus(first);
    int next = 0;
    Column cases = when(lit(false), 0);
    for (var directory : large.entrySet()) {
      Column within = directory.getValue() == 1 ? lit(0) : pmod(rowHash, lit(directory.getValue()));
      cases = cases.when(fingerprint.equalTo(directory.getKey()), within.plus(next));
      next += directory.getValue();
    }
    return cases.otherwise(task);
  }
}
