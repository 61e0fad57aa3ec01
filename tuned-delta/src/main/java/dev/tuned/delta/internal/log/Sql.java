package dev.tuned.delta.internal.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** Turns names, paths and partition values into SQL in which they stay names, paths and values. */
public final class Sql {
  private static final Pattern HARMLESS = Pattern.compile("[\\w :.+-]*");

  private Sql() {}

  public static String name(List<String> parts) {
    return parts.stream().map(Sql::name).collect(joining("."));
  }

  static String name(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  public static String path(SparkSession spark, String path) {
    if (path.isBlank()) {
      throw new IllegalArgumentException("The path is empty. Give the folder of a Delta table.");
    }
    try {
      Path folder = new Path(path);
      return path(folder.getFileSystem(DeltaInternals.hadoop(spark)).makeQualified(folder));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String path(Path path) {
    return "'" + path.toString().replace("\\", "\\\\").replace("'", "\\'") + "'";
  }

  /**
   * Returns a predicate that holds for just these partitions, whose values are as the log spells
   * them. Delta casts that same text to compare it, so every type matches exactly.
   */
  public static String anyOf(StructField[] columns, List<List<@Nullable String>> partitions) {
    int last = columns.length - 1;
    return partitions.stream()
        .collect(
            groupingBy(
                values -> values.subList(0, last),
                LinkedHashMap::new,
                mapping(values -> values.get(last), toList())))
        .entrySet()
        .stream()
        .map(siblings -> siblings(columns, siblings.getKey(), siblings.getValue()))
        .collect(joining(" OR "));
  }

  private static String siblings(
      StructField[] columns, List<@Nullable String> parents, List<@Nullable String> values) {
    List<String> terms = new ArrayList<>();
    for (int index = 0; index < parents.size(); index++) {
      terms.add(oneOf(columns[index], parents.subList(index, index + 1)));
    }
    terms.add(oneOf(columns[parents.size()], values));
    return String.join(" AND ", terms);
  }

  private static String oneOf(StructField column, List<@Nullable String> values) {
    List<String> literals =
        values.stream().filter(Objects::nonNull).map(value -> literal(column, value)).toList();
    List<String> terms = new ArrayList<>();
    if (!literals.isEmpty()) {
      terms.add(name(column.name()) + " IN (" + String.join(", ", literals) + ")");
    }
    if (literals.size() < values.size()) {
      terms.add(name(column.name()) + " IS NULL");
    }
    return "(" + String.join(" OR ", terms) + ")";
  }

  /** Odd text goes in as hexadecimal, which no parser or setting can read in another way. */
  private static String literal(StructField column, String value) {
    String text =
        HARMLESS.matcher(value).matches()
            ? "'" + value + "'"
            : "CAST(X'" + HexFormat.of().formatHex(value.getBytes(UTF_8)) + "' AS STRING)";
    // What the bare word TIMESTAMP means depends on a setting.
    boolean instant = column.dataType().equals(DataTypes.TimestampType);
    return "CAST(" + text + " AS " + (instant ? "TIMESTAMP_LTZ" : column.dataType().sql()) + ")";
  }
}
