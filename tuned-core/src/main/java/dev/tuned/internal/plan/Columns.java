package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Plans;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;

/** Columns by identity, so that odd and repeated names need no care. */
public final class Columns {
  private Columns() {}

  public static List<Column> of(Dataset<?> dataset) {
    return Plans.output(Plans.analyzed(dataset)).stream().map(Plans::column).toList();
  }

  public static Column last(Dataset<?> dataset) {
    List<Column> all = of(dataset);
    return all.get(all.size() - 1);
  }

  /** Returns a null of each column's type. */
  public static List<Column> nulls(Dataset<?> dataset) {
    return Arrays.stream(dataset.schema().fields())
        .map(field -> Plans.nullColumn(field.dataType()))
        .toList();
  }

  public static Column[] concat(List<Column> first, List<Column> second) {
    return Stream.concat(first.stream(), second.stream()).toArray(Column[]::new);
  }

  /**
   * Finds a column by Spark's rules for case, dots and backticks, or failing that by its literal
   * name.
   *
   * @throws IllegalArgumentException if there is no such column, or more than one
   */
  public static Column named(Dataset<?> dataset, String name) {
    for (String spelling : List.of(name, quoted(name), name.strip())) {
      try {
        Column column = functions.col(spelling);
        if (dataset.select(column).schema().size() == 1 && !spelling.endsWith("*")) {
          return column;
        }
      } catch (Exception e) {
        if (!(e instanceof AnalysisException)) {
          throw e;
        }
      }
    }
    throw noSuchColumn(dataset, name);
  }

  /**
   * Returns the Dataset's own spellings of top-level columns, given in any letter case that Spark
   * takes, with or without backticks.
   *
   * @throws IllegalArgumentException if there is no such column, or more than one
   */
  public static List<String> topLevel(Dataset<?> dataset, String... names) {
    boolean exact =
        Boolean.parseBoolean(dataset.sparkSession().conf().get("spark.sql.caseSensitive", "false"));
    List<String> columns = List.of(dataset.columns());
    return Stream.of(names)
        .map(
            name ->
                Stream.of(name, name.strip(), name.replaceAll("^`(.*)`$", "$1").replace("``", "`"))
                    .map(
                        spelling ->
                            columns.stream()
                                .filter(exact ? spelling::equals : spelling::equalsIgnoreCase)
                                .toList())
                    .filter(matches -> matches.size() == 1)
                    .findFirst()
                    .orElseThrow(() -> noSuchColumn(dataset, name))
                    .get(0))
        .toList();
  }

  private static IllegalArgumentException noSuchColumn(Dataset<?> dataset, String name) {
    List<String> names = List.of(dataset.columns());
    return new IllegalArgumentException(
        "There is no column '%s', or more than one. Choose from %s%s."
            .formatted(
                name,
                names.subList(0, Math.min(names.size(), 30)),
                names.size() > 30 ? " and more" : ""));
  }

  public static List<Column> named(Dataset<?> dataset, List<String> names) {
    return names.stream().map(name -> named(dataset, name)).toList();
  }

  /** Returns the columns with exactly these names, whatever characters they hold. */
  public static Column[] literally(List<String> names) {
    return names.stream().map(name -> functions.col(quoted(name))).toArray(Column[]::new);
  }

  private static String quoted(String name) {
    return "`" + name.replace("`", "``") + "`";
  }
}
