package dev.tuned.delta.internal.log;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.max;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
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
    List<Row> rows =
        DeltaSettings.with(
            table.session(),
            LogSurvey.leanSettings(table, LogSurvey.tasksForLog(table)),
            () ->
                columns.stream()
                    .map(column -> deepest(table, column))
                    .reduce(Dataset::union)
                    .orElseThrow()
                    .collectAsList());
    return rows.stream()
        .collect(
            groupingBy(
                row -> new ArrayList<@Nullable String>(row.<String>getList(0)),
                mapping(row -> row.getLong(1), toList())));
  }

  /** Sweeps over the column's values, and adds a file's bytes from its least to its greatest. */
  private static Dataset<Row> deepest(DeltaInternals table, ColumnPath column) {
    return table
        .files()
        .select(
            LogSurvey.partitionValues(table).as("part"),
            col("size"),
            TextStatistics.bound("minValues", column).as("least"),
            TextStatistics.bound("maxValues", column).as("most"),
            TextStatistics.statistic("nullCount", column, DataTypes.LongType)
                .isNull()
                .as("unknown"))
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
}
