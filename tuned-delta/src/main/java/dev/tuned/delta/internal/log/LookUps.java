package dev.tuned.delta.internal.log;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.apache.spark.sql.functions.array;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.from_json;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.max;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Tells from the files' statistics how much of a partition a look-up by one value has to open. */
public final class LookUps {
  private LookUps() {}

  /**
   * Returns for each partition, by its values, the most bytes that a look-up by each column opens.
   * A file that holds one value alone does not count, since no layout could spare its look-up more.
   */
  public static Map<List<@Nullable String>, List<Long>> mostBytesOpened(
      DeltaInternals table, List<ColumnPath> columns) {
    Dataset<Row> edges =
        IntStream.range(0, columns.size())
            .mapToObj(at -> deepest(table, columns.get(at)).withColumn("column", lit(at)))
            .reduce(Dataset::union)
            .orElseThrow();
    List<Row> rows =
        DeltaSettings.with(
            table.session(),
            Map.of("spark.sql.shuffle.partitions", Integer.toString(LogSurvey.tasksForLog(table))),
            edges::collectAsList);
    return rows.stream()
        .collect(
            groupingBy(
                row -> new ArrayList<@Nullable String>(row.<String>getList(0)),
                mapping(row -> row.getLong(1), toList())));
  }

  /** Sweeps over the column's values, and adds a file's bytes from its least to its greatest. */
  private static Dataset<Row> deepest(DeltaInternals table, ColumnPath column) {
    List<String> path = column.fields().stream().map(DeltaInternals::physicalName).toList();
    StructType schema =
        new StructType()
            .add("minValues", nested(path, column.type()))
            .add("maxValues", nested(path, column.type()))
            .add("nullCount", nested(path, DataTypes.LongType));
    Column stats = from_json(col("stats"), schema);
    Function<String, Column> statistic =
        name -> path.stream().reduce(stats.getField(name), Column::getField, (one, other) -> other);
    Column[] values =
        Stream.of(table.partitionSchema().fields())
            .map(field -> col("partitionValues").getItem(DeltaInternals.physicalName(field)))
            .toArray(Column[]::new);
    return table
        .files()
        .select(
            array(values).cast("array<string>").as("part"),
            col("size"),
            statistic.apply("minValues").as("least"),
            statistic.apply("maxValues").as("most"),
            statistic.apply("nullCount").isNull().as("unknown"))
        .selectExpr(
            "part",
            """
            inline(array(
              named_struct('value', least, 'bytes', if(unknown OR least < most, size, 0)),
              named_struct('value', most, 'bytes', if(least < most, -size, 0))))
            """)
        .selectExpr(
            "part", "sum(bytes) OVER (PARTITION BY part ORDER BY value, bytes DESC) AS open")
        .groupBy("part")
        .agg(max("open"));
  }

  private static DataType nested(List<String> path, DataType type) {
    return path.isEmpty()
        ? type
        : new StructType().add(path.get(0), nested(path.subList(1, path.size()), type));
  }
}
