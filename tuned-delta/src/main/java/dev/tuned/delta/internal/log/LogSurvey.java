package dev.tuned.delta.internal.log;

import static java.util.stream.Collectors.groupingBy;
import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.coalesce;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.get_json_object;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.min;
import static org.apache.spark.sql.functions.sum;
import static org.apache.spark.sql.functions.when;

import dev.tuned.delta.FileCount;
import dev.tuned.internal.runtime.Obstacles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RuntimeConfig;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Measures a table from its log. The files are added up in Spark, and a row or two for each
 * partition reaches the driver. A small log gives a row for each size of file, and so is read only
 * once, whatever size is later asked about.
 */
public final class LogSurvey {
  private static final long LOG_BYTES_FOR_A_TASK = 4 << 20;

  /** Holds a row's measurements, under a name that no partition column would have. */
  private static final String GROUP = "tuned: file group";

  private final DeltaInternals table;
  private final ZOrderHistory history;
  private final List<String> predicates;
  private @Nullable List<Row> rowsBySize;

  public LogSurvey(DeltaInternals table, ZOrderHistory history, List<String> predicates) {
    this.table = table;
    this.history = history;
    this.predicates = predicates;
  }

  /** Returns how many tasks the log is worth. Delta uses 50 however small it is. */
  public static int tasksForLog(DeltaInternals table) {
    return tasksForLog(table.session(), table.logBytes());
  }

  public static int tasksForLog(SparkSession spark, long logBytes) {
    long cores = spark.sparkContext().defaultParallelism();
    long bySize = logBytes / LOG_BYTES_FOR_A_TASK;
    return (int)
        Math.min(DeltaSettings.DELTAS_SNAPSHOT_PARTITIONS, Math.max(Math.min(cores, 4), bySize));
  }

  /** Makes Delta rebuild the table's state in that many tasks, unless the caller has chosen. */
  public static void sizeSnapshots(DeltaInternals table) {
    RuntimeConfig settings = table.session().conf();
    if (Obstacles.in(table.session()).isEmpty()
        && DeltaSettings.chosen(table.session(), DeltaSettings.SNAPSHOT_PARTITIONS).isEmpty()) {
      settings.set(DeltaSettings.SNAPSHOT_PARTITIONS, tasksForLog(table));
    }
  }

  /** Returns every partition, without counting small files. */
  public List<Partition> partitions() {
    return partitions(0);
  }

  /** Returns every partition, in the order of its values as text. */
  public List<Partition> partitions(long smallFileBytes) {
    return rows(smallFileBytes).stream().collect(groupingBy(LogSurvey::values)).entrySet().stream()
        .map(partition -> partition(partition.getKey(), partition.getValue(), smallFileBytes))
        .sorted(Comparator.comparing(Partition::values, LogSurvey::compare))
        .toList();
  }

  /** Returns totals of files that are either all small or all not. */
  private List<Row> rows(long smallFileBytes) {
    if (!isSmall(table)) {
      return totalsBy(col("size").lt(smallFileBytes));
    }
    if (rowsBySize == null) {
      rowsBySize = totalsBy(col("size"));
    }
    return rowsBySize;
  }

  public static boolean isSmall(DeltaInternals table) {
    return table.logBytes() < LOG_BYTES_FOR_A_TASK;
  }

  /**
   * Returns settings for short queries of a known shape, most of whose time would go to planning.
   */
  public static Map<String, String> leanSettings(DeltaInternals table, int tasks) {
    return Map.of(
        "spark.sql.shuffle.partitions",
        Integer.toString(tasks),
        "spark.sql.adaptive.enabled",
        "false",
        "spark.sql.codegen.wholeStage",
        "false",
        "spark.sql.codegen.factoryMode",
        isSmall(table) ? "NO_CODEGEN" : "FALLBACK");
  }

  private List<Row> totalsBy(Column sizeClass) {
    int tasks = isSmall(table) ? 1 : tasksForLog(table);
    return DeltaSettings.with(
        table.session(),
        leanSettings(table, tasks),
        () -> select(groups(table.files(), sizeClass)).collectAsList());
  }

  private Dataset<Row> groups(Dataset<Row> files, Column sizeClass) {
    Column size = col("size");
    Column rows = get_json_object(col("stats"), "$.numRecords").cast("long");
    Column deleted = col("deletionVector.cardinality");
    Column stale = deleted.gt(coalesce(rows, lit(0)).multiply(FileGroup.STALE_SHARE));
    return withZOrders(files.coalesce(tasksForLog(table)))
        .groupBy(
            partitionValues(table).as("values"),
            col(ZOrderHistory.VERSION),
            col("tags").getItem("ZCUBE_ID").as("cube"),
            col("tags").getItem("ZCUBE_ZORDER_BY").as("clusteredBy"),
            sizeClass.as("sizeClass"))
        .agg(
            count(size).as("allFiles"),
            total(size).as("allBytes"),
            count(deleted).as("withDeletesFiles"),
            total(when(deleted.isNotNull(), size)).as("withDeletesBytes"),
            count(when(stale, size)).as("stale"),
            min(size).as("smallest"),
            total(rows).as("rows"),
            total(when(rows.isNotNull(), deleted)).as("deletedRows"));
  }

  private Dataset<Row> withZOrders(Dataset<Row> files) {
    return history.isEmpty()
        ? files.withColumn(ZOrderHistory.VERSION, lit(null).cast("long"))
        : files.join(history.files(), col("path").equalTo(col(ZOrderHistory.PATH)), "left");
  }

  static Column partitionValues(DeltaInternals table) {
    return array(
            Arrays.stream(table.partitionSchema().fields())
                .map(field -> col("partitionValues").getItem(DeltaInternals.physicalName(field)))
                .toArray(Column[]::new))
        .cast("array<string>");
  }

  /** Returns each group with whether the predicates, which see typed columns, hold for it. */
  private Dataset<Row> select(Dataset<Row> groups) {
    List<Column> columns = new ArrayList<>(List.of(expr("struct(*)").as(GROUP)));
    StructField[] fields = table.partitionSchema().fields();
    for (int index = 0; index < fields.length; index++) {
      StructField field = fields[index];
      columns.add(col("values").getItem(index).cast(field.dataType()).as(field.name()));
    }
    Column selected = predicates.stream().map(sql -> expr(sql)).reduce(lit(true), Column::and);
    return groups
        .select(columns.toArray(Column[]::new))
        .select(col(Sql.name(GROUP) + ".*"), selected.eqNullSafe(true).as("selected"));
  }

  private Partition partition(List<@Nullable String> values, List<Row> rows, long smallFileBytes) {
    Function<Row, List<Object>> writer =
        row ->
            Arrays.asList(
                row.getAs(ZOrderHistory.VERSION), row.getAs("cube"), row.getAs("clusteredBy"));
    return new Partition(
        values,
        rows.get(0).<Boolean>getAs("selected"),
        rows.stream().collect(groupingBy(writer)).values().stream()
            .map(group -> group(group, smallFileBytes))
            .toList());
  }

  private FileGroup group(List<Row> rows, long smallFileBytes) {
    List<Row> small =
        rows.stream().filter(row -> row.<Long>getAs("smallest") < smallFileBytes).toList();
    return new FileGroup(
        orderedBy(rows.get(0)),
        files(rows, "all"),
        files(rows, "withDeletes"),
        files(small, "all"),
        numbers(small, "stale").sum(),
        numbers(rows, "smallest").min().orElseThrow(),
        numbers(rows, "rows").sum(),
        numbers(rows, "deletedRows").sum());
  }

  private List<String> orderedBy(Row row) {
    Long zOrder = row.getAs(ZOrderHistory.VERSION);
    String clusteredBy = row.getAs("clusteredBy");
    if (zOrder != null) {
      return history.columnsAt(zOrder);
    }
    return clusteredBy != null && table.supportsClustering() ? Json.names(clusteredBy) : List.of();
  }

  private static FileCount files(List<Row> rows, String which) {
    return FileCount.of(numbers(rows, which + "Files").sum(), numbers(rows, which + "Bytes").sum());
  }

  private static LongStream numbers(List<Row> rows, String column) {
    return rows.stream().mapToLong(row -> row.<Long>getAs(column));
  }

  private static List<@Nullable String> values(Row row) {
    return new ArrayList<@Nullable String>(row.<String>getList(row.fieldIndex("values")));
  }

  private static Column total(Column value) {
    return coalesce(sum(value), lit(0L));
  }

  private static int compare(List<@Nullable String> one, List<@Nullable String> other) {
    return Arrays.compare(one.toArray(String[]::new), other.toArray(String[]::new));
  }
}
