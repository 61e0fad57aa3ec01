package dev.tuned.internal.write;

import dev.tuned.internal.stats.Distribution;
import dev.tuned.partition.Action;
import dev.tuned.size.DataSize;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/**
 * Decides how rows reach their files, by predicting the files that each cheaper way would give.
 *
 * @param fileRows the rows in a file of the target size
 * @param canRoll whether a task may be told to start a new file every so many rows
 */
public record FilePlanner(
    double fileRows, int columns, DataSize target, int cores, boolean canRoll) {
  /** The promise is half to 1.5 times the target; these leave room for the estimate's error. */
  private static final double SMALLEST = 0.58;

  /** Files are made as small as this share of the target, to keep more cores busy. */
  private static final double WORTH_A_CORE = 0.65;

  public static final int LEAST_BUCKETS = 8;

  private static final double LARGEST = 1.35;
  private static final double GOOD_SHARE = 0.92;

  /** Encoding so many values takes a core several seconds. */
  private static final double VALUES_WORTH_A_CORE = 1 << 24;

  /** By default Spark compiles no stage with wider rows. */
  private static final int MOST_COMPILED_COLUMNS = 100;

  /** Plans a write with no partition columns. */
  Step plan(Distribution input, boolean cheap) {
    double rows = (double) input.estimate().rows().orElseThrow();
    Optional<Step> wide = onSeveralCores(rows, input.partitionRows().size(), cheap);
    if (wide.isPresent()) {
      return wide.get();
    }
    int files = filesFor(rows);
    Optional<Step> left =
        asItLies(
            input.partitionRows(),
            Action.LEAVE,
            size(rows) + " already lies in partitions that give good files");
    if (left.isPresent()) {
      return left.get();
    }
    if (files < input.partitionRows().size() && mayCoalesce(files, cheap)) {
      Optional<Step> coalesced =
          asItLies(
              input.coalescedTo(files),
              Action.COALESCE,
              size(rows) + " lies in too many partitions");
      if (coalesced.isPresent()) {
        return coalesced.get();
      }
    }
    return Step.of(Action.SHUFFLE, files, size(rows) + " would not give good files as it lies")
        .rollingAt(safetyRoll(rows));
  }

  /** Very wide rows that would make one small file are slow enough to be worth several. */
  private Optional<Step> onSeveralCores(double rows, int tasks, boolean cheap) {
    int files = (int) Math.min(Math.min(cores, tasks), rows * columns / VALUES_WORTH_A_CORE);
    if (columns <= MOST_COMPILED_COLUMNS || files < 2 || rows >= SMALLEST * fileRows) {
      return Optional.empty();
    }
    Action fewer = mayCoalesce(files, cheap) ? Action.COALESCE : Action.SHUFFLE;
    return Optional.of(
        Step.of(
            files == tasks ? Action.LEAVE : fewer,
            files,
            size(rows) + " fills no file, but is too many values for one core"));
  }

  /** Returns the fewest rows that are worth a file, and so a core, of their own. */
  double leastRows() {
    double good = WORTH_A_CORE * fileRows;
    return columns > MOST_COMPILED_COLUMNS ? Math.min(good, VALUES_WORTH_A_CORE / columns) : good;
  }

  /** Fewer tasks than cores would throttle the work that comes before the write. */
  private boolean mayCoalesce(int files, boolean cheap) {
    return files >= cores || cheap;
  }

  /** Returns a step with no shuffle, if tasks with these rows give good files. */
  Optional<Step> asItLies(List<Double> taskRows, Action action, String reason) {
    return taskRows.isEmpty()
        ? Optional.empty()
        : goodRoll(List.of(taskRows))
            .map(roll -> Step.of(action, taskRows.size(), reason).rollingAt(roll));
  }

  /** Returns where, if anywhere, to start new files so that these directories' tasks do well. */
  Optional<OptionalLong> goodRoll(List<List<Double>> directories) {
    double largest = directories.stream().mapToDouble(Collections::max).max().orElse(0);
    double files = Math.max(1, largest / fileRows);
    Stream<OptionalLong> rolls =
        DoubleStream.of(
                1.05 * largest / (double) Math.round(files),
                1.05 * largest / Math.ceil(files),
                fileRows)
            .mapToObj(rows -> OptionalLong.of(1 + (long) rows));
    return Stream.concat(Stream.of(OptionalLong.empty()), rolls)
        .filter(roll -> roll.isEmpty() || canRoll)
        .filter(roll -> givesGoodFiles(directories, roll.orElse(Long.MAX_VALUE)))
        .findFirst();
  }

  private boolean givesGoodFiles(List<List<Double>> directories, long roll) {
    double good = 0;
    double all = 0;
    for (List<Double> tasks : directories) {
      boolean alone = tasks.stream().filter(rows -> rows > 0).count() == 1;
      for (double rows : tasks) {
        double last = rows % (double) roll;
        good +=
            (isGood((double) roll) ? rows - last : 0)
                + (isGood(last) || (alone && rows <= fileRows) ? last : 0);
        all += rows;
      }
    }
    return good >= GOOD_SHARE * all;
  }

  private boolean isGood(double rows) {
    return rows >= SMALLEST * fileRows && rows <= LARGEST * fileRows;
  }

  /** Returns the count nearest to the target, or more if that fills idle cores with good files. */
  int filesFor(double rows) {
    double nearest =
        Math.max((double) Math.round(rows / fileRows), Math.ceil(rows / fileRows / LARGEST));
    double fullWaves = Math.ceil(nearest / cores) * cores;
    return Step.capped(
        Math.max(nearest, Math.min(fullWaves, Math.floor(rows / fileRows / WORTH_A_CORE))));
  }

  /** Bounds the files where rows turn out more than estimated, or are too alike to be spread. */
  OptionalLong safetyRoll(double rows) {
    return canRoll && rows > fileRows / 2
        ? OptionalLong.of((long) Math.ceil(1.45 * fileRows))
        : OptionalLong.empty();
  }

  /** Counts go up fourfold, so that tables of a like size get the same one. */
  int bucketsFor(double rows) {
    int buckets = LEAST_BUCKETS;
    while (rows / buckets > 2 * fileRows && buckets < 8192) {
      buckets *= 4;
    }
    return buckets;
  }

  String size(double rows) {
    return rows < fileRows / 8
        ? "less than a file's worth"
        : "about " + target.times(rows / fileRows) + " on disk";
  }
}
