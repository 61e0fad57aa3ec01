package dev.tuned.delta.internal.log;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.from_json;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.min;

import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;

/**
 * Tells whether the log's statistics, which keep only the start of a text, can skip files by it.
 */
public final class TextStatistics {
  public static final String LENGTH_SETTING = "spark.databricks.io.skipping.stringPrefixLength";

  private TextStatistics() {}

  /** Returns how many characters the statistics of new files keep. */
  public static int keptLength(DeltaInternals table) {
    return Integer.parseInt(
        table
            .property("delta.dataSkippingStringPrefixLength")
            .orElseGet(() -> table.session().conf().get(LENGTH_SETTING))
            .strip());
  }

  /** Returns whether there are several files, and all their values agree in what is kept. */
  public static boolean areAllAlike(DeltaInternals table, ColumnPath column) {

    LogSurvey.sizeSnapshots(table);
    Column lowest = bound("minValues", column);
    Row all =
        DeltaSettings.with(
            table.session(),
            LogSurvey.leanSettings(table, 1),
            () ->
                table
                    .files()
                    .agg(count(lit(1)), count(lowest), min(lowest), max(bound("maxValues", column)))
                    .first());
    String shared = StringUtils.getCommonPrefix(all.getString(2), all.getString(3));
    return all.getLong(0) > 1
        && all.getLong(0) == all.getLong(1)
        && shared.codePointCount(0, shared.length()) >= keptLength(table);
  }

  static Column bound(String which, ColumnPath column) {
    return statistic(which, column, column.type());
  }

  /** Returns one of a file's statistics of a column, such as {@code nullCount}. */
  static Column statistic(String which, ColumnPath column, DataType valueType) {
    List<String> path = new ArrayList<>(List.of(which));
    column.fields().forEach(field -> path.add(DeltaInternals.physicalName(field)));
    DataType type = valueType;
    for (int depth = path.size() - 1; depth >= 0; depth--) {
      type = new StructType().add(path.get(depth), type);
    }
    Column value = from_json(col("stats"), type);
    for (String name : path) {
      value = value.getField(name);
    }
    return value;
  }
}
