package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static dev.tuned.diagnose.planted.Jobs.slowly;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import java.util.Properties;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlantedPartitionsTest {
  private static final String TOO_FEW = "too-few-partitions";

  private final SparkSession spark = TestSpark.session();
  private final Dataset<Row> rows = spark.range(0, 100_000, 1, 2).toDF();

  @Test
  void oneGzipFile(@TempDir Path folder) {
    String path = folder.resolve("ids").toString();
    rows.selectExpr("id", "hash(id)").coalesce(1).write().option("compression", "gzip").csv(path);
    Dataset<Row> read = spark.read().schema("id long, hash int").csv(path);

    Finding finding = drawn(TOO_FEW, spark, () -> run(read.select(slowly(col("id")))));

    assertThat(finding.evidence()).contains("1 task on 2 cores", "gzip");
    assertThat(finding.remedy()).contains("repartition(2)");
    assertThat(Tuned.check(read).findings(TOO_FEW)).hasSize(1);
    Report after = report(spark, () -> run(read.repartition(2).select(slowly(col("id")))));
    assertThat(after.stages()).last().extracting(StageSummary::tasks).isEqualTo(2);
    assertThat(after.findings(TOO_FEW))
        .noneMatch(left -> left.stages().contains(after.stages().get(1).id()));
  }

  @Test
  void oneJdbcQueryAndNoSecretOfIt() throws SQLException {
    String url = "jdbc:h2:mem:planted;USER=sa;PASSWORD=hunter2";
    try (Connection database = DriverManager.getConnection(url);
        Statement statement = database.createStatement()) {
      statement.execute("create table ids as select x as id from system_range(0, 99999)");
      String table = "(select * from ids where 'classified' <> 'x') t";
      Dataset<Row> whole = spark.read().jdbc(url, table, new Properties());
      Dataset<Row> split = spark.read().jdbc(url, table, "id", 0, 100_000, 2, new Properties());

      Report report = report(spark, () -> run(whole.select(slowly(col("id")))));

      assertThat(report.findings(TOO_FEW)).singleElement().asString().contains("numPartitions=2");
      assertThat(report.toJson()).doesNotContain("hunter2", "classified");
      assertThat(Tuned.check(whole).findings(TOO_FEW)).hasSize(1);
      assertThat(Tuned.check(split).findings()).isEmpty();
      cleared(TOO_FEW, spark, () -> run(split.select(slowly(col("id")))));
    }
  }

  @Test
  void throttlingCoalesce() {
    Dataset<Row> worked = rows.select(slowly(col("id")));

    Finding finding = drawn(TOO_FEW, spark, () -> run(worked.coalesce(1)));

    assertThat(finding.evidence()).contains("coalesce");
    cleared(TOO_FEW, spark, () -> run(worked.repartition(1)));
  }

  @Test
  void tooManyPartitions() {
    Finding finding = drawn("too-many-partitions", spark, () -> run(rows.repartition(500)));

    assertThat(finding.evidence()).contains("500 tasks");
    cleared("too-many-partitions", spark, () -> run(rows.repartition(2)));
  }

  @Test
  void aqeOff() {
    SparkSession off = TestSpark.session(Map.of("spark.sql.adaptive.enabled", "false"));
    Runnable job = () -> run(off.range(0, 100_000, 1, 2).groupBy(expr("id % 7")).count());

    Finding finding =
        drawn(
            "aqe-off",
            off,
            () -> {
              job.run();
              off.conf().set("spark.sql.adaptive.enabled", true);
            });

    assertThat(finding.remedy()).contains("spark.sql.adaptive.enabled=true");
    cleared("aqe-off", off, job);
  }
}
