package dev.tuned.delta.internal.log;

import dev.tuned.internal.runtime.ZOrderNote;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;

/**
 * The Z-orders that the log still records, whoever ran them, and the writes that Tuned Z-ordered.
 *
 * <p>What counts is which files each of them wrote, and not its predicate or its place in the
 * history. So an append that committed during a Z-order, a later compaction and a RESTORE all need
 * no rule of their own.
 */
public final class ZOrderHistory {
  static final String PATH = "orderedPath";
  static final String VERSION = "orderedAt";

  private final DeltaInternals table;
  private final List<CommitFile> commits;
  private final NavigableMap<Long, List<String>> columns;

  private record ZOrder(long version, List<String> columns) {}

  private ZOrderHistory(
      DeltaInternals table, List<CommitFile> commits, NavigableMap<Long, List<String>> columns) {
    this.table = table;
    this.commits = commits.stream().filter(file -> columns.containsKey(file.version())).toList();
    this.columns = columns;
  }

  public static ZOrderHistory none(DeltaInternals table) {
    return new ZOrderHistory(table, List.of(), new TreeMap<>());
  }

  public static ZOrderHistory read(DeltaInternals table) {
    if (table.supportsClustering()) {
      return none(table);
    }
    List<CommitFile> commits = table.log().commits();
    List<ZOrder> zOrders =
        CommitFile.scan(table, commits, ZOrderHistory::zOrder).collect().stream()
            .map(pair -> new ZOrder((Long) pair[0], Json.names((String) pair[1])))
            .toList();
    NavigableSet<Long> schemaChanges = new TreeSet<>();
    if (table.mapsColumns() && !zOrders.isEmpty()) {
      schemaChanges.addAll(CommitFile.scan(table, commits, ZOrderHistory::schemaChange).collect());
    }
    Map<Long, Optional<StructType>> schemaUntil = new HashMap<>();
    NavigableMap<Long, List<String>> columns = new TreeMap<>();
    for (ZOrder zOrder : zOrders) {
      Long change = schemaChanges.higher(zOrder.version());
      Optional<StructType> schema =
          change == null
              ? Optional.of(table.schema())
              : schemaUntil.computeIfAbsent(change, next -> table.schemaAt(next - 1));
      schema
          .flatMap(then -> currentNames(zOrder.columns(), then, table.schema()))
          .ifPresent(names -> columns.put(zOrder.version(), names));
    }
    return new ZOrderHistory(table, commits, columns);
  }

  /** Returns the columns of the Z-order at a version, by the names that they have now. */
  List<String> columnsAt(long version) {
    return columns.getOrDefault(version, List.of());
  }

  public List<String> latestColumns() {
    return columns.isEmpty() ? List.of() : columns.lastEntry().getValue();
  }

  public boolean isEmpty() {
    return columns.isEmpty();
  }

  /** Returns each file that a Z-order wrote, with the version of that Z-order. */
  Dataset<Row> files() {
    CommitFile.Reader<Row> added =
        (version, lines) ->
            lines
                .flatMap(line -> Json.action(line, "add"))
                .map(add -> RowFactory.create(add.path("path").asText(), version));
    StructType schema = new StructType().add(PATH, "string").add(VERSION, "long");
    return table.session().createDataFrame(CommitFile.scan(table, commits, added), schema);
  }

  private static Stream<Object[]> zOrder(long version, Stream<String> lines) {
    return lines.flatMap(line -> Json.action(line, "commitInfo")).findFirst().stream()
        .map(
            commit ->
                commit.path("operation").asText().equals("OPTIMIZE")
                    ? commit.at("/operationParameters/zOrderBy").asText()
                    : ZOrderNote.columnsIn(commit.path("userMetadata").asText()))
        .filter(names -> !Json.names(names).isEmpty())
        .map(names -> new Object[] {version, names});
  }

  private static Stream<Long> schemaChange(long version, Stream<String> lines) {
    return lines.flatMap(line -> Json.action(line, "metaData")).limit(1).map(change -> version);
  }

  /** Follows columns through renames. A Z-order by a column that is gone counts for nothing. */
  private static Optional<List<String>> currentNames(
      List<String> logged, StructType then, StructType now) {
    List<String> names =
        logged.stream()
            .flatMap(name -> ColumnPath.findLogged(then, name).stream())
            .flatMap(column -> column.in(now).stream())
            .map(ColumnPath::name)
            .toList();
    return names.size() == logged.size() ? Optional.of(names) : Optional.empty();
  }
}
