package dev.tuned.delta;

import static java.util.stream.Collectors.toSet;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedKeys;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A real Delta table in a folder of its own, on one Spark that all tests share. */
record TestTable(Path folder) {
  static final SparkSession SPARK = DeltaSpark.SESSION;

  private static final TestTable DAYS = empty().write(rows(0, 600, "id % 3"), "day");
  private static final TestTable ORDERED_DAYS = DAYS.copy();

  static {
    ORDERED_DAYS.sql("OPTIMIZE %s ZORDER BY (X, y)");
  }

  static TestTable empty() {
    return named("table");
  }

  static TestTable named(String name) {
    return new TestTable(DeltaSpark.ROOT.resolve(Long.toString(System.nanoTime())).resolve(name));
  }

  /** Returns 600 rows in days 0, 1 and 2, with three files to a day. */
  static TestTable days() {
    return DAYS.copy();
  }

  /** Returns {@link #days} after Delta's own Z-order by x and y, which is version 1. */
  static TestTable orderedDays() {
    return ORDERED_DAYS.copy();
  }

  /** Returns rows in three tasks, with x and y spread evenly from 0 to 999. */
  static Dataset<Row> rows(long from, long until, String day) {
    return SPARK
        .range(from, until, 1, 3)
        .selectExpr(
            "id", "pmod(hash(id), 1000) x", "pmod(hash(id, 1), 1000) y", "bigint(" + day + ") day");
  }

  static SparkSession session(Map<String, String> settings) {
    SparkSession session = SPARK.newSession();
    settings.forEach((key, value) -> session.conf().set(key, value));
    return session;
  }

  /** Returns a session that applies one rule wherever it is right, and no rule that samples. */
  static SparkSession forcing(RuleName rule) {
    String others =
        EnumSet.complementOf(EnumSet.of(rule, RuleName.DELTA_LOG)).stream()
            .map(RuleName::toString)
            .collect(Collectors.joining(","));
    return session(Map.of(TunedKeys.FORCE_APPLY, "true", TunedKeys.EXCLUDED, others));
  }

  TestTable write(Dataset<Row> rows, String... partitionBy) {
    return write(rows, Map.of(), partitionBy);
  }

  TestTable write(Dataset<Row> rows, Map<String, String> properties, String... partitionBy) {
    rows.write().format("delta").options(properties).partitionBy(partitionBy).save(path());
    return this;
  }

  TestTable append(Dataset<Row> rows) {
    rows.write().format("delta").mode("append").save(path());
    return this;
  }

  /** Runs a statement in which {@code %s} stands for this table. */
  TestTable sql(String statement) {
    SPARK.sql(statement.replace("%s", "delta.`" + path() + "`")).collectAsList();
    return this;
  }

  TunedTable tuned() {
    return TunedDelta.forPath(SPARK, path());
  }

  TunedTable tuned(Map<String, String> settings) {
    return TunedDelta.forPath(session(settings), path());
  }

  OptimizeBuilder zOrder() {
    return tuned().optimize().zOrderBy("x", "y");
  }

  Dataset<Row> read() {
    return SPARK.read().format("delta").load(path());
  }

  List<String> contents() {
    return contents(read());
  }

  static List<String> contents(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(Row::json).sorted().toList();
  }

  Set<Path> liveFiles() {
    return Arrays.stream(read().inputFiles()).map(URI::create).map(Path::of).collect(toSet());
  }

  Set<Path> liveFiles(String partition) {
    return liveFiles().stream()
        .filter(file -> file.getParent().endsWith(partition))
        .collect(toSet());
  }

  /** Returns the data files and deletion vectors on disk, live or not. */
  Set<Path> storedFiles() {
    return walk(folder, "[^.].*(snappy\\.parquet|\\.bin)");
  }

  long version() {
    return walk(folder.resolve("_delta_log"), "\\d+\\.json").size() - 1L;
  }

  Path commit(long version) {
    return folder.resolve("_delta_log").resolve("%020d.json".formatted(version));
  }

  String path() {
    return folder.toString();
  }

  TestTable copy() {
    return copyTo(empty());
  }

  TestTable copyTo(TestTable copy) {
    try {
      FileUtils.copyDirectory(folder.toFile(), copy.folder.toFile());
      return copy;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Set<Path> walk(Path folder, String name) {
    try (Stream<Path> files = Files.walk(folder)) {
      return files.filter(file -> file.getFileName().toString().matches(name)).collect(toSet());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
