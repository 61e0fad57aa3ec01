package dev.tuned.delta.internal.optimize;

import static java.util.stream.Collectors.joining;

import dev.tuned.delta.internal.log.ColumnPath;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.TextStatistics;
import dev.tuned.internal.runtime.Obstacles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.text.similarity.LevenshteinDistance;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Refuses a request that the table cannot take, before any work and with the remedy. */
final class RequestCheck {
  private static final int NAMES_SUGGESTED = 5;
  private static final String CHECK_STATISTICS =
      "spark.databricks.delta.optimize.zorder.checkStatsCollection.enabled";

  private final DeltaInternals table;

  private RequestCheck(DeltaInternals table) {
    this.table = table;
  }

  /** Returns the Z-order columns of a request that passes. */
  static List<ColumnPath> check(DeltaInternals table, OptimizeRequest request) {
    RequestCheck check = new RequestCheck(table);
    check.checkClustering(request);
    request.predicates().forEach(check::checkPredicate);
    List<ColumnPath> columns = new ArrayList<>();
    for (String name : request.zOrderBy()) {
      ColumnPath column = check.zOrderColumn(name);
      if (columns.contains(column)) {
        throw refusal(name, "it is named twice. Name each column once.");
      }
      columns.add(column);
    }
    check.checkText(columns);
    return columns;
  }

  /** One column that helps is reason enough to go on. */
  private void checkText(List<ColumnPath> columns) {
    if (!columns.isEmpty()
        && needsStatistics()
        && Obstacles.in(table.session()).isEmpty()
        && columns.stream().allMatch(column -> column.type().equals(DataTypes.StringType))
        && columns.stream().allMatch(column -> TextStatistics.areAllAlike(table, column))) {
      throw refusal(
          columns.get(0).name(),
          "its values share the first %s characters, which are all that Delta's statistics keep, so no file could be skipped. Raise %s, or Z-order by a column that holds the part that differs."
              .formatted(TextStatistics.keptLength(table), TextStatistics.LENGTH_SETTING));
    }
  }

  private void checkClustering(OptimizeRequest request) {
    boolean ordered = !request.zOrderBy().isEmpty();
    if (table.supportsClustering() && (ordered || !request.predicates().isEmpty())) {
      throw new IllegalArgumentException(
          "The table is clustered by %s, so it takes no %s. Call optimize() without it, and change the columns with ALTER TABLE ... CLUSTER BY."
              .formatted(table.clusteringColumns(), ordered ? "zOrderBy" : "where"));
    }
  }

  private void checkPredicate(String predicate) {
    Optional<AnalysisException> fault = faultIn(predicate, table.partitionSchema());
    if (fault.isEmpty()) {
      return;
    }
    String problem =
        faultIn(predicate, table.schema()).isEmpty()
            ? "uses a column that is not a partition column"
            : "is not a valid condition (" + fault.get().getSimpleMessage().strip() + ")";
    List<String> columns = List.of(table.partitionSchema().fieldNames());
    String remedy =
        columns.isEmpty()
            ? "The table has no partitions, so leave where out."
            : "Write a condition on the partition columns " + columns + ".";
    throw new IllegalArgumentException(
        "where(\"" + predicate + "\") " + problem + ". " + remedy, fault.get());
  }

  private Optional<AnalysisException> faultIn(String predicate, StructType schema) {
    try {
      analyze(predicate, schema);
      return Optional.empty();
    } catch (AnalysisException e) {
      return Optional.of(e);
    }
  }

  private void analyze(String predicate, StructType schema) throws AnalysisException {
    table.session().createDataFrame(List.<Row>of(), schema).filter(predicate).schema();
  }

  private ColumnPath zOrderColumn(String name) {
    ColumnPath column =
        find(table.schema(), name)
            .orElseThrow(() -> refusal(name, "there is no such column. " + suggestion(name)));
    if (find(table.partitionSchema(), name).isPresent()) {
      throw refusal(
          name,
          "it is a partition column, which queries skip by already. Z-order by other columns, and"
              + " choose partitions with where.");
    }
    if (!DeltaInternals.isOrderable(column.type())) {
      throw refusal(
          name, "a " + column.type().typeName() + " has no order. Choose a column that sorts.");
    }
    if (column.fields().stream().anyMatch(field -> field.name().contains("`"))) {
      throw refusal(name, "Delta cannot Z-order by a name with a backtick. Rename the column.");
    }
    if (needsStatistics() && find(table.statisticsSchema(), name).isEmpty()) {
      throw refusal(
          name,
          "Delta keeps no statistics for it (by default only for the first 32 columns), so no file"
              + " could be skipped. List it in the table property delta.dataSkippingStatsColumns,"
              + " or raise delta.dataSkippingNumIndexedCols.");
    }
    return column;
  }

  private boolean needsStatistics() {
    return Boolean.parseBoolean(table.session().conf().get(CHECK_STATISTICS, "true").strip());
  }

  private Optional<ColumnPath> find(StructType schema, String name) {
    return ColumnPath.find(table.session(), schema, name);
  }

  private String suggestion(String typed) {
    LevenshteinDistance distance = LevenshteinDistance.getDefaultInstance();
    String wanted = typed.toLowerCase(Locale.ROOT);
    return names(table.schema(), new ColumnPath(List.of())).stream()
        .sorted(Comparator.comparing(name -> distance.apply(wanted, name.toLowerCase(Locale.ROOT))))
        .limit(NAMES_SUGGESTED)
        .collect(joining(", ", "Give one column to an argument. The nearest are: ", "."));
  }

  private static List<String> names(StructType schema, ColumnPath parent) {
    return Arrays.stream(schema.fields())
        .map(parent::child)
        .flatMap(
            column ->
                (column.type() instanceof StructType struct
                        ? names(struct, column)
                        : List.of(column.name()))
                    .stream())
        .toList();
  }

  private static IllegalArgumentException refusal(String column, String problem) {
    return new IllegalArgumentException("Cannot Z-order by '" + column + "': " + problem);
  }
}
