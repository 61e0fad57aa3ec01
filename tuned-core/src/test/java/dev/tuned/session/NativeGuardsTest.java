package dev.tuned.session;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.comet.NativeGuards;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The guards make plans that every version of Spark runs. Comet itself is built for one version at
 * a time, so what it does with those plans is tested with the samples.
 */
class NativeGuardsTest {
  @TempDir static Path folder;
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    TestSpark.stop();
    spark =
        SparkSession.builder()
            .master("local[2]")
            // Spark skips an extension that is not on the class path.
            .config(
                "spark.sql.extensions",
                NativeGuards.class.getName() + ",org.apache.comet.CometSparkSessionExtensions")
            .config("spark.comet.enabled", false)
            .config("spark.sql.ansi.enabled", true)
            .config("spark.sql.shuffle.partitions", 2)
            .config("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY")
            .getOrCreate();
    spark
        .range(0, 20, 1, 20)
        .selectExpr(
            "id",
            "id % 3 q",
            "string(id) good",
            "string(unhex(if(id = 7, 'FF', '41'))) bad",
            "date'2020-01-01' recent",
            "date'1000-01-01' old")
        .write()
        .parquet(folder + "/t");
    spark.read().parquet(folder + "/t").createOrReplaceTempView("t");
    spark.conf().set("spark.comet.enabled", true);
  }

  @AfterAll
  static void stop() {
    spark.stop();
    TestSpark.stop();
  }

  private static boolean isOfferedToComet(String column) {
    Dataset<Row> rows = spark.table("t").select(column);
    assertSameRows(rows, rows);
    var scan =
        (FileSourceScanExec)
            rows.queryExecution().sparkPlan().find(FileSourceScanExec.class::isInstance).get();
    return scan.relation().fileFormat().getClass().equals(ParquetFileFormat.class);
  }

  @Test
  void onlyColumnsThatPassTheCheckAreOfferedToComet() {
    assertThat(isOfferedToComet("good")).isTrue();
    assertThat(isOfferedToComet("recent")).isTrue();
    assertThat(isOfferedToComet("bad")).isFalse();
    assertThat(isOfferedToComet("old")).isFalse();
  }

  @Test
  void guardedExpressionsKeepTheirValues() {
    Dataset<Row> rows =
        spark.sql(
            "SELECT round(id / q, 1) r, hex(string(unhex(good))) h,"
                + " sum(id) OVER (ORDER BY id ROWS 1 PRECEDING) s"
                + " FROM t WHERE q <> 0 AND (q = 1 OR id / q > 2)");

    assertSameRows(rows, rows);
    assertThat(rows.queryExecution().sparkPlan().toString()).contains("copyValue", "lefttospark");
  }
}
