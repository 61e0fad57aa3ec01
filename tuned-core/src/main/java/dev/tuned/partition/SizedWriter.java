package dev.tuned.partition;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.Tables;
import dev.tuned.internal.plan.Tables.Buckets;
import dev.tuned.internal.plan.Tables.Layout;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.write.BucketCounts;
import dev.tuned.internal.write.Step;
import dev.tuned.internal.write.WriteRequest;
import dev.tuned.internal.write.WriteRequest.Options;
import dev.tuned.internal.write.WriteRequest.OrderColumn;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;

/**
 * Writes files of a target size on disk. It only arranges the rows: Spark's own writer does the
 * writing, so modes, options and failures are exactly Spark's.
 *
 * <p>The terminal calls may run a few small sampling jobs before the write. Each returns the
 * decision.
 */
public final class SizedWriter {

  private final Dataset<?> dataset;
  private final SparkSession spark;
  private final Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
  private String format;
  private SaveMode mode = SaveMode.ErrorIfExists;
  private List<String> partitionBy = List.of();
  private List<String> bucketBy = List.of();
  private List<String> sortBy = List.of();
  private List<String> zOrderBy = List.of();
  private Optional<DataSize> target = Optional.empty();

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
   * Writes a directory for each value. An append to a table needs no such call.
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
   * Lays the rows out so that a look-up by any of these columns skips most files. It replaces any
   * order that they had. The query runs once more beforehand, for these columns alone.
   *
   * @throws IllegalArgumentException if there is no such column, or it holds no single values
   */
  public SizedWriter zOrderBy(String... columns) {
    List<String> names = Columns.topLevel(dataset, columns);
    ZOrderColumns.check(dataset.schema(), names);
    zOrderBy = names;
    return this;
  }

  /**
   * Sets the size of a file on disk, such as {@code 256MB}, and has Tuned shuffle for it whatever
   * that costs. The default is 128 MB, where that pays.
   *
   * @throws IllegalArgumentException if this is no size, or under 1 KB
   */
  public SizedWriter targetFileSize(String size) {
    return targetFileSize(DataSize.parse(size));
  }

  /** Sets the size of a file on disk, as {@link #targetFileSize(String)} does. */
  public SizedWriter targetFileSize(DataSize size) {
    target = Optional.of(size.asTarget());
    return this;
  }

  /** Writes Parquet files to the path. */
  public WritePlan parquet(String path) {
    return format("parquet").save(path);
  }

  /** Writes ORC files to the path. */
  public WritePlan orc(String path) {
    return format("orc").save(path);
  }

  /** Writes CSV files to the path. */
  public WritePlan csv(String path) {
    return format("csv").save(path);
  }

  /** Writes JSON files to the path. */
  public WritePlan json(String path) {
    return format("json").save(path);
  }

  /**
   * Writes to the path in the chosen format.
   *
   * @throws IllegalArgumentException after {@link #bucketBy}
   */
  public WritePlan save(String path) {
    checkNoBuckets();
    return write(false, writer -> partitioned(writer, partitionBy).save(path));
  }

  /**
   * Writes to where the options say, such as {@code path}.
   *
   * @throws IllegalArgumentException after {@link #bucketBy}
   */
  public WritePlan save() {
    checkNoBuckets();
    return write(false, writer -> partitioned(writer, partitionBy).save());
  }

  /**
   * Writes to an existing table, in its own format and layout. As in Spark, columns go by position,
   * and the mode {@code overwrite} follows {@code partitionOverwriteMode}.
   *
   * @throws IllegalArgumentException after {@link #partitionBy} or {@link #bucketBy}
   */
  public WritePlan insertInto(String table) {
    checkArgument(
        partitionBy.isEmpty() && bucketBy.isEmpty(),
        "insertInto takes the partitions and buckets from the table %s. Leave out partitionBy and"
            + " bucketBy.",
        table);
    return write(true, writer -> writer.insertInto(table));
  }

  /**
   * Writes to a table in the chosen format.
   *
   * @throws IllegalArgumentException after both {@link #bucketBy} and {@link #zOrderBy}
   */
  public WritePlan saveAsTable(String name) {
    checkArgument(
        bucketBy.isEmpty() || zOrderBy.isEmpty(),
        "A table with buckets by %s cannot be Z-ordered. Use sortBy.",
        bucketBy);
    Optional<Layout> existing =
        mode == SaveMode.Append && !Sessions.isConnect(spark)
            ? Tables.layoutOf(spark, () -> spark.table(name))
            : Optional.empty();
    List<String> directories =
        partitionBy.isEmpty()
            ? existing.map(Layout::partitionColumns).orElse(List.of())
            : partitionBy;
    return write(
        false,
        writer ->
            bucketed(partitioned(writer, directories), existing.flatMap(Layout::buckets))
                .saveAsTable(name));
  }

  private void checkNoBuckets() {
    checkArgument(
        bucketBy.isEmpty(),
        "Buckets by %s need a table to record them. Use saveAsTable.",
        bucketBy);
  }

  private WritePlan write(boolean byPosition, Consumer<DataFrameWriter<?>> terminal) {
    ZOrderColumns.checkApart(zOrderBy, partitionBy);
    // This sort stands where the rule does not run, and else the rule moves it above its shuffle.
    Dataset<?> rows =
        sortBy.isEmpty()
            ? dataset
            : dataset.sortWithinPartitions(
                Columns.literally(Stream.concat(partitionBy.stream(), sortBy.stream()).toList()));
    DataFrameWriter<?> writer = rows.write().format(format).mode(mode).options(options);
    Optional<String> obstacle = Obstacles.in(dataset);
    boolean mayBeDelta = byPosition || format.equalsIgnoreCase("delta");
    if (obstacle.isEmpty() && !zOrderBy.isEmpty() && mayBeDelta) {
      // Delta's own shuffle would undo the layout.
      writer.option("optimizeWrite", false);
    }
    var request =
        new WriteRequest(new Options(target, keys(sortBy, byPosition), keys(zOrderBy, byPosition)));
    String otherwise =
        obstacle.orElse("the rule sizedWrite is excluded, or cannot lay out this write");
    return request
        .during(() -> terminal.accept(writer))
        .orElseGet(() -> Decisions.announce(Step.of(Action.LEAVE, otherwise).asWritePlan()));
  }

  private List<OrderColumn> keys(List<String> names, boolean byPosition) {
    return names.stream()
        .map(
            name ->
                new OrderColumn(
                    name,
                    byPosition
                        ? OptionalInt.of(List.of(dataset.columns()).indexOf(name))
                        : OptionalInt.empty()))
        .toList();
  }

  private static DataFrameWriter<?> partitioned(DataFrameWriter<?> writer, List<String> columns) {
    return columns.isEmpty() ? writer : writer.partitionBy(columns.toArray(String[]::new));
  }

  /** Spark refuses an append whose buckets or sort columns differ from the table's. */
  private DataFrameWriter<?> bucketed(DataFrameWriter<?> writer, Optional<Buckets> existing) {
    if (bucketBy.isEmpty()) {
      return writer;
    }
    DataSize size = target.orElse(WriteRequest.DEFAULT_TARGET);
    int count =
        existing
            .map(Buckets::count)
            .orElseGet(() -> BucketCounts.of(dataset, partitionBy, format, options, size));
    List<String> order =
        sortBy.isEmpty() ? existing.map(Buckets::sortColumns).orElse(bucketBy) : sortBy;
    writer.bucketBy(count, bucketBy.get(0), rest(bucketBy));
    return order.isEmpty() ? writer : writer.sortBy(order.get(0), rest(order));
  }

  private static String[] rest(List<String> names) {
    return names.stream().skip(1).toArray(String[]::new);
  }
}
