package dev.tuned.internal.write;

import static org.apache.spark.sql.functions.length;
import static org.apache.spark.sql.functions.when;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.RowOrder;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.Distribution;
import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.internal.stats.Lineage;
import dev.tuned.internal.stats.Salts;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.SizeEstimator;
import dev.tuned.internal.stats.Stats;
import dev.tuned.partition.Action;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StringType;

/** Measures what is to be written, and arranges its rows in tasks that give good files. */
public final class Arranger {
  private static final double TINY_SHARE = 1.0 / 128;

  /** Rows ready for Spark's writer, and the choice behind them. */
  public record Arranged(Dataset<?> rows, Step step) {}

  private final Dataset<?> dataset;
  private final List<String> partitionBy;
  private final boolean keepsOrder;
  private final boolean tiny;
  private final Distribution input;
  private final RowSizes sizes;
  private final FilePlanner files;

  /** The names are the Dataset's own spellings of its top-level columns. */
  public Arranger(
      Dataset<?> dataset,
      List<String> partitionBy,
      List<String> sortBy,
      DataSize target,
      Encodings encodings,
      boolean canRoll) {
    this.dataset = dataset;
    this.partitionBy = partitionBy;
    keepsOrder = sortBy.isEmpty() && RowOrder.mayBeSorted(dataset);
    tiny = isTiny(target);
    input = tiny ? Distribution.UNKNOWN : SizeEstimator.distribution(dataset.select(new Column[0]));
    List<String> written =
        Stream.concat(sortBy.stream(), Stream.of(dataset.columns()))
            .distinct()
            .filter(name -> !partitionBy.contains(name))
            .toList();
    int sorted = (int) written.stream().filter(sortBy::contains).count();
    Dataset<?> stored = dataset.select(Columns.literally(written));
    sizes =
        tiny
            ? RowSizes.guess(stored.schema())
            : RowSizes.measure(stored, sorted, input.estimate().rows(), target, encodings);
    files =
        new FilePlanner(
            Math.max(1, target.bytes() / sizes.onDisk()),
            written.size(),
            target,
            Sessions.cores(dataset.sparkSession()),
            canRoll);
  }

  /**
   * Returns whether the write is so small that measuring would take about as long, and would end in
   * a shuffle that AQE can size as well.
   */
  private boolean isTiny(DataSize target) {
    boolean shuffles =
        Shapes.aggregates(dataset)
            ? !Shapes.isOneRow(dataset)
            : Shapes.joins(dataset) && !partitionBy.isEmpty();
    return shuffles
        && !Shapes.explodes(dataset)
        && Shapes.fileBytes(dataset) < TINY_SHARE * target.bytes();
  }

  public Arranged arrange() {
    OptionalLong rows = sizes.measured() ? input.estimate().rows() : OptionalLong.empty();
    if (keepsOrder) {
      return sorted(rows);
    }
    if (rows.isEmpty()) {
      return atRunTime(
          tiny
              ? "the sources are too small to be worth measuring"
              : "the size is known only at run time");
    }
    return partitionBy.isEmpty() ? flat() : partitioned((double) rows.getAsLong());
  }

  /** Returns the number of buckets. An unknown size is taken to be that of the largest source. */
  public int buckets() {
    double rows =
        input.estimate().rows().isPresent()
            ? (double) input.estimate().rows().getAsLong()
            : Lineage.of(dataset).stream()
                .mapToDouble(scan -> scan.sourceRows().orElse(0))
                .max()
                .orElse(0);
    double share =
        partitionBy.isEmpty()
            ? 1
            : Stats.keys(dataset, directory())
                .map(counts -> counts.topRows() / Math.max(1, counts.rows()))
                .orElse(1.0);
    return files.bucketsFor(rows * share);
  }

  private Arranged sorted(OptionalLong rows) {
    if (rows.isPresent() && partitionBy.isEmpty()) {
      int count = files.filesFor((double) rows.getAsLong());
      Optional<? extends Dataset<?>> resized = Partitions.sortedInto(dataset, count);
      if (resized.isPresent()) {
        return new Arranged(
            resized.get(),
            Step.of(
                Action.SHUFFLE,
                count,
                "the sort's own shuffle can cut "
                    + files.size((double) rows.getAsLong())
                    + " into files"));
      }
    }
    return new Arranged(dataset, Step.KEEP_ORDER.rollingAt(roll()));
  }

  private Arranged flat() {
    Step step = files.plan(input, input.plainRead() && !Partitions.runsUserCode(dataset));
    return new Arranged(
        switch (step.action()) {
          case LEAVE, REBALANCE -> dataset;
          case COALESCE -> dataset.coalesce(step.count());
          case SHUFFLE -> evenlyOver(step.count());
        },
        step);
  }

  private Dataset<?> evenlyOver(int tasks) {
    List<Column> salt = tasks == 1 ? List.of() : Salts.forEvenShuffle(dataset);
    return salt.isEmpty()
        ? dataset.repartition(tasks)
        : dataset.repartition(tasks, salt.toArray(Column[]::new));
  }

  private Arranged partitioned(double rows) {
    Optional<OptionalLong> asItLies = rowsByDirectory(rows).flatMap(files::goodRoll);
    if (asItLies.isPresent() || input.partitionRows().size() == 1) {
      return new Arranged(
          dataset,
          Step.of(Action.LEAVE, "no directory's rows are scattered over tasks")
              .rollingAt(asItLies.orElseGet(this::roll)));
    }
    Keys directory = directory();
    boolean mayBeLarge = rows > files.fileRows() / 4;
    Optional<Directories> planned =
        (mayBeLarge ? Stats.keys(dataset, directory) : Optional.of(KeyCounts.NONE))
            .map(counts -> Directories.plan(counts, rows, files))
            .filter(Directories::isPractical);
    if (planned.isEmpty()) {
      return atRunTime("the directories are too many, or too hard to sample, to plan one by one");
    }
    Directories directories = planned.get();
    Column task = directories.taskOf(Plans.column(directory.fingerprint()), Salts.ofRow(dataset));
    String reason =
        files.size(rows)
            + " goes to directories that are scattered over tasks"
            + (directories.large().isEmpty()
                ? ""
                : ", and " + directories.large().size() + " need tasks of their own");
    return new Arranged(
        Partitions.assigned(dataset, task, directories.tasks()),
        Step.of(Action.SHUFFLE, directories.tasks(), reason).rollingAt(files.safetyRoll(rows)));
  }

  /**
   * If the source lies in the same directories, returns the rows that each task reads from each.
   */
  private Optional<List<List<Double>>> rowsByDirectory(double rows) {
    List<Scan> scans = Lineage.of(dataset.select(Columns.literally(partitionBy)));
    return scans.size() != 1 || input.partitionRows().isEmpty() || scans.get(0).isShuffled()
        ? Optional.empty()
        : scans
            .get(0)
            .sharesByDirectory()
            .map(
                all ->
                    all.stream()
                        .map(shares -> shares.stream().map(share -> share * rows).toList())
                        .toList());
  }

  private Arranged atRunTime(String reason) {
    List<Column> by = directoryColumns();
    if (!Sessions.isAdaptive(dataset.sparkSession())) {
      return new Arranged(
          by.isEmpty() ? dataset : dataset.repartition(by.toArray(Column[]::new)),
          Step.of(by.isEmpty() ? Action.LEAVE : Action.SHUFFLE, reason + ", and AQE is off")
              .rollingAt(roll()));
    }
    long shuffled = Math.round(files.fileRows() * sizes.shuffled());
    return new Arranged(
        by.isEmpty()
            ? FullFiles.rebalanced(
                dataset,
                Salts.forEvenShuffle(dataset),
                Math.round(files.leastRows() * sizes.shuffled()),
                shuffled)
            : Partitions.rebalanced(dataset, by, shuffled),
        Step.of(Action.REBALANCE, reason)
            .rollingAt(
                sizes.measured() ? files.safetyRoll(Double.MAX_VALUE) : OptionalLong.empty()));
  }

  private OptionalLong roll() {
    return files.canRoll() && sizes.measured()
        ? OptionalLong.of((long) Math.ceil(files.fileRows()))
        : OptionalLong.empty();
  }

  private Keys directory() {
    return Keys.grouping(dataset, directoryColumns());
  }

  /** Spark writes empty text to the directory for null. */
  private List<Column> directoryColumns() {
    return Stream.of(Columns.literally(partitionBy))
        .map(column -> isText(column) ? when(length(column).gt(0), column) : column)
        .toList();
  }

  private boolean isText(Column column) {
    return dataset.select(column).schema().fields()[0].dataType() instanceof StringType;
  }
}
