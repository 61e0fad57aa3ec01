package dev.tuned.partition;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.RowOrder;
import dev.tuned.internal.plan.Tables;
import dev.tuned.internal.plan.Tables.Buckets;
import dev.tuned.internal.plan.Tables.Layout;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.write.Arranger;
import dev.tuned.internal.write.Arranger.Arranged;
import dev.tuned.internal.write.Encodings;
import dev.tuned.internal.write.FilePlanner;
import dev.tuned.internal.write.Step;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;

/**
 * Writes files of a target size on disk. It only arranges the rows: Spark's own writer does the
 * writing, so modes, options and failures are exactly Spark's.
 *
 * <p>The terminal calls run a few small sampling jobs and then the write. Each returns the
 * decision.
 */
public final class SizedWriter {
  private static final String MAX_RECORDS = "maxRecordsPerFile";

  private final Dataset<?> dataset;
  private final SparkSession spark;
  private final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private String format;
  private SaveMode mode = SaveMode.ErrorIfExists;
  private List<String> partitionBy = List.of();
  private List<String> bucketBy = List.of();
  private List<String> sortBy = List.of();
  private DataSize target = DataSize.ofMegabytes(128);

  private SizedWriter(Dataset<?> dataset) {
    checkArgument(
        !dataset.isStreaming(),
        "Tuned.write cannot write a stream. Call it on each batch in foreachBatch.");
    this.dataset = dataset;
    spark = dataset.sparkSession();
    format = spark.conf().get("spark.sql.sources.default", "parquet");
  }

  /**
   * Starts a writer. {@code Tuned.write(dataset)} is the usual way here.
   *
   * @throws IllegalArgumentException if the Dataset is a stream
   */
  public static SizedWriter of(Dataset<?> dataset) {
    return new SizedWriter(dataset);
  }

  /** Sets the format, by default Spark's. One that writes no files is passed straight to Spark. */
  public SizedWriter format(String source) {
    format = source.strip();
    return this;
  }

  /** Sets what to do if the output exists. The default is to fail. */
  public SizedWriter mode(SaveMode saveMode) {
    mode = Objects.requireNonNull(saveMode, "saveMode");
    return this;
  }

  /**
   * Sets what to do if the output exists, in any of Spark's spellings.
   *
   * @throws IllegalArgumentException if there is no such mode
   */
  public SizedWriter mode(String saveMode) {
    return mode(
        switch (saveMode.strip().toLowerCase(Locale.ROOT)) {
          case "overwrite" -> SaveMode.Overwrite;
          case "append" -> SaveMode.Append;
          case "ignore" -> SaveMode.Ignore;
          case "error", "errorifexists", "default" -> SaveMode.ErrorIfExists;
          default ->
              throw new IllegalArgumentException(
                  "There is no save mode '"
                      + saveMode
                      + "'. Use overwrite, append, ignore or error.");
        });
  }

  /** Passes an option to Spark's writer. A {@code maxRecordsPerFile} of yours is left as it is. */
  public SizedWriter option(String key, String value) {
    options.put(key, value);
    return this;
  }

  /** Passes an option to Spark's writer. */
  public SizedWriter option(String key, boolean value) {
    return option(key, Boolean.toString(value));
  }

  /** Passes an option to Spark's writer. */
  public SizedWriter option(String key, long value) {
    return option(key, Long.toString(value));
  }

  /** Passes an option to Spark's writer. */
  public SizedWriter option(String key, double value) {
    return option(key, Double.toString(value));
  }

  /** Passes options to Spark's writer. */
  public SizedWriter options(Map<String, String> all) {
    options.putAll(all);
    return this;
  }

  /**
   * Writes a directory for each value: one file for a small one, and several for a large one.
   *
   * @throws IllegalArgumentException if there is no such column
   */
  public SizedWriter partitionBy(String... columns) {
    partitionBy = Columns.topLevel(dataset, columns);
    return this;
  }

  /**
   * Buckets a table by these columns, with one sorted file for each bucket. The count follows the
   * size, and an append keeps the table's own count and sort columns. Only {@link #saveAsTable} can
   * do this.
   *
   * @throws IllegalArgumentException if there is no such column
   */
  public SizedWriter bucketBy(String... columns) {
    bucketBy = Columns.topLevel(dataset, columns);
    return this;
  }

  /**
   * Sorts the rows within each file.
   *
   * @throws IllegalArgumentException if there is no such column
   */
  public SizedWriter sortBy(String... columns) {
    sortBy = Columns.topLevel(dataset, columns);
    return this;
  }

  /**
   * Sets the size of a file on disk, such as {@code 256MB}. The default is 128 MB.
   *
   * @throws IllegalArgumentException if this is no size, or under 1 KB
   */
  public SizedWriter targetFileSize(String size) {
    return targetFileSize(DataSize.parse(size));
  }

  /** Sets the size of a file on disk, as {@link #targetFileSize(String)} does. */
  public SizedWriter targetFileSize(DataSize size) {
    target = size.asTarget();
    return this;
  }

  /** Writes Parquet files to the path. */
  public WritePlan parquet(String path) {
    return format("parquet").save(path);
  }

  /**
   * Writes to the path in the chosen format.
   *
   * @throws IllegalArgumentException after {@link #bucketBy}
   */
  public WritePlan save(String path) {
    checkArgument(
        bucketBy.isEmpty(),
        "Buckets by %s need a table to record them. Use saveAsTable.",
        bucketBy);
    Optional<Layout> existing =
        isDelta() ? existing(() -> spark.read().format(format).load(path)) : Optional.empty();
    return write(existing, true, writer -> writer.save(path));
  }

  /** Writes to a table in the chosen format. */
  public WritePlan saveAsTable(String name) {
    // A table stores its writer's options, and a row limit would bind every later insert.
    return write(existing(() -> spark.table(name)), false, writer -> writer.saveAsTable(name));
  }

  /** An append keeps a table's layout, and so does an overwrite of a Delta table. */
  private Optional<Layout> existing(Supplier<Dataset<?>> table) {
    boolean kept = mode == SaveMode.Append || (mode == SaveMode.Overwrite && isDelta());
    return kept && !Sessions.isConnect(spark) ? Tables.layoutOf(spark, table) : Optional.empty();
  }

  private WritePlan write(
      Optional<Layout> existing, boolean mayRoll, Consumer<DataFrameWriter<?>> terminal) {
    List<String> directories =
        existing
            .map(Layout::partitionColumns)
            .filter(names -> partitionBy.isEmpty() && List.of(dataset.columns()).containsAll(names))
            .orElse(partitionBy);
    boolean canRoll =
        mayRoll
            && !options.containsKey(MAX_RECORDS)
            && spark.conf().get("spark.sql.files." + MAX_RECORDS, "0").equals("0");
    Optional<String> obstacle = Obstacles.in(dataset);
    Optional<Arranger> arranger =
        (obstacle.isPresent() ? Optional.<Encodings>empty() : Encodings.of(spark, format, options))
            .filter(
                encodings ->
                    Set.copyOf(List.of(dataset.columns())).size() == dataset.columns().length)
            .map(
                encodings ->
                    new Arranger(dataset, directories, sortBy, target, encodings, canRoll));
    Optional<Buckets> buckets =
        bucketBy.isEmpty()
            ? Optional.empty()
            : Optional.of(buckets(existing.flatMap(Layout::buckets), arranger));
    Arranged arranged =
        buckets
            .map(it -> bucketed(it, existing.flatMap(Layout::buckets).isPresent()))
            .or(() -> arranger.map(Arranger::arrange))
            .orElse(
                new Arranged(
                    dataset,
                    Step.of(Action.LEAVE, obstacle.orElse("Tuned cannot size this output"))));
    Step step = arranged.step();
    WritePlan plan =
        Decisions.announce(
            new WritePlan(step.action(), step.partitions(), step.rowsPerFile(), step.reason()));
    // An overwrite deletes the old files before its first job would notice an interrupt.
    Guard.checkInterrupt();
    terminal.accept(writer(arranged, directories, buckets));
    return plan;
  }

  /** Spark refuses an append whose buckets or sort columns differ from the table's. */
  private Buckets buckets(Optional<Buckets> existing, Optional<Arranger> arranger) {
    return new Buckets(
        existing
            .map(Buckets::count)
            .or(() -> arranger.map(Arranger::buckets))
            .orElse(FilePlanner.LEAST_BUCKETS),
        sortBy.isEmpty() ? existing.map(Buckets::sortColumns).orElse(bucketBy) : sortBy);
  }

  private Arranged bucketed(Buckets buckets, boolean existing) {
    if (buckets.sortColumns().isEmpty() && RowOrder.mayBeSorted(dataset)) {
      return new Arranged(dataset, Step.KEEP_ORDER);
    }
    String reason =
        existing ? "the table has that many buckets" : "that many buckets suit the size";
    return new Arranged(
        dataset.repartition(buckets.count(), Columns.literally(bucketBy)),
        Step.of(Action.SHUFFLE, buckets.count(), reason));
  }

  private DataFrameWriter<?> writer(
      Arranged arranged, List<String> directories, Optional<Buckets> buckets) {
    Dataset<?> rows = arranged.rows();
    if (buckets.isEmpty() && !sortBy.isEmpty()) {
      // The writer sorts by directory unless the rows already are, and that would undo this sort.
      rows =
          rows.sortWithinPartitions(
              Columns.literally(Stream.concat(directories.stream(), sortBy.stream()).toList()));
    }
    DataFrameWriter<?> writer = rows.write().format(format).mode(mode).options(options);
    arranged.step().rowsPerFile().ifPresent(limit -> writer.option(MAX_RECORDS, limit));
    if (!partitionBy.isEmpty()) {
      writer.partitionBy(partitionBy.toArray(String[]::new));
    }
    buckets.ifPresent(it -> writer.bucketBy(it.count(), bucketBy.get(0), rest(bucketBy)));
    buckets
        .map(Buckets::sortColumns)
        .filter(order -> !order.isEmpty())
        .ifPresent(order -> writer.sortBy(order.get(0), rest(order)));
    return writer;
  }

  private static String[] rest(List<String> names) {
    return names.stream().skip(1).toArray(String[]::new);
  }

  private boolean isDelta() {
    return format.equalsIgnoreCase("delta");
  }
}
