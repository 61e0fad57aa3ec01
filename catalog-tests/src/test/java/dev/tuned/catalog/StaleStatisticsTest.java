package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tuned.Tuned;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Files have come into a table's folder since it was analyzed. */
class StaleStatisticsTest {
  private static final Map<String, String> CBO = Map.of("spark.sql.cbo.enabled", "true");

  /** Analyzes a table of one file, and then links that file until there are so many. */
  private static String grown(
      Kind kind, String name, String partitionColumn, String rows, int files) throws IOException {
    String table = kind.table(name + "_" + kind, partitionColumn, rows);
    Catalogs.run("ANALYZE TABLE " + table + " COMPUTE STATISTICS FOR ALL COLUMNS");
    try (Stream<Path> all = Files.walk(Catalogs.FOLDER.resolve("hive").resolve(table))) {
      Path file =
          all.filter(it -> it.getFileName().toString().startsWith("part-")).findAny().orElseThrow();
      for (int copy = 1; copy < files; copy++) {
        Files.createLink(file.resolveSibling("copy-" + copy), file);
      }
    }
    return table;
  }

  @ParameterizedTest
  @EnumSource(names = {"HIVE_TEXT", "HIVE_PARQUET", "CONVERTED"})
  void theFilesGiveTheSizeAndTheRowsAreRight(Kind kind) throws IOException {
    String table = grown(kind, "stale", "", "SELECT id % 10 AS k, id FROM range(0, 100, 1, 1)", 8);
    Map<String, String> settings = kind.with(CBO);
    String sql =
        "SELECT a.k, sum(b.id) FROM %1$s a JOIN %1$s b ON a.k = b.id GROUP BY a.k".formatted(table);

    assertThat(Outcome.of(Catalogs.forced(settings), sql).rows())
        .isEqualTo(Outcome.of(Catalogs.plain(settings), sql).rows());
    assertThat(Tuned.estimateSize(Catalogs.tuned(settings).table(table)).rows().orElseThrow())
        .isCloseTo(800, withinPercentage(10));
  }

  /** The table now decodes to 1.6 GB, so the join is only planned. */
  @ParameterizedTest
  @CsvSource({"HIVE_TEXT, '', true", "HIVE_PARQUET, day, day = 1", "CONVERTED, day, true"})
  void aTableThatHasOutgrownTheDriverIsNotBroadcast(
      Kind kind, String partitionColumn, String filter) throws IOException {
    String rows =
        "SELECT id % 2 AS k, repeat('x', 4000) AS note, 1 AS day FROM range(0, 2000, 1, 1)";
    String table = grown(kind, "outgrown", partitionColumn, rows, 200);
    String sql =
        "SELECT id, note FROM range(10000000) JOIN " + table + " ON id = k WHERE " + filter;

    assertThat(plan(Catalogs.plain(kind.with(Map.of())), sql)).contains("BroadcastHashJoin");
    assertThat(plan(Catalogs.tuned(kind.with(Map.of())), sql)).doesNotContain("Broadcast");
  }

  private static String plan(SparkSession spark, String sql) {
    return spark.sql(sql).queryExecution().executedPlan().toString();
  }
}
