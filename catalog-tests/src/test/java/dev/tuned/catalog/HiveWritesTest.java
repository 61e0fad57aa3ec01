package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Twelve tasks that each hold ten days would write 120 files. */
class HiveWritesTest {
  private static final String OLD = "SELECT id, 99 AS day FROM range(0, 500, 1, 1)";
  private static final String NEW = "SELECT id, int(id % 10) AS day FROM range(0, 60000, 1, 12)";
  private static final String DIGEST = "SELECT day, count(*), sum(hash(id)) FROM (%s) GROUP BY day";

  @ParameterizedTest
  @CsvSource({
    "HIVE_TEXT, sql",
    "HIVE_TEXT, insertInto",
    "HIVE_PARQUET, helper",
    "CONVERTED, sql",
    "CONVERTED, insertInto"
  })
  void aDynamicOverwriteKeepsTheOldDayAndWritesOneFileForEachNewOne(Kind kind, String way)
      throws IOException {
    String table = kind.table("days_" + way, "day", OLD);
    SparkSession spark =
        Catalogs.tuned(kind.with(Map.of("spark.sql.sources.partitionOverwriteMode", "dynamic")));
    Dataset<Row> rows = spark.sql(NEW);

    switch (way) {
      case "sql" -> spark.sql("INSERT OVERWRITE TABLE " + table + " PARTITION (day) " + NEW);
      case "insertInto" -> rows.write().mode("overwrite").insertInto(table);
      default -> Tuned.write(rows).mode("overwrite").insertInto(table);
    }

    assertThat(Outcome.of(Catalogs.PLAIN, DIGEST.formatted("TABLE " + table)).rows())
        .isEqualTo(Outcome.of(Catalogs.PLAIN, DIGEST.formatted(OLD + " UNION ALL " + NEW)).rows());
    try (Stream<Path> files = Files.walk(Catalogs.FOLDER.resolve("hive").resolve(table))) {
      assertThat(files.filter(it -> it.getFileName().toString().startsWith("part-"))).hasSize(11);
    }
  }
}
