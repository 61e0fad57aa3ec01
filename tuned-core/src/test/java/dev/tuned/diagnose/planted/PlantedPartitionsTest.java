package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.TASKS;
import static dev.tuned.diagnose.planted.Jobs.TIME;
import static dev.tuned.diagnose.planted.Jobs.both;
import static dev.tuned.diagnose.planted.Jobs.byUdf;
import static dev.tuned.diagnose.planted.Jobs.followed;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.only;
import static dev.tuned.diagnose.planted.Jobs.run;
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
import java.util.function.Function;
import java.util.stream.IntStream;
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

    Finding finding = only(TOO_FEW, live(spark, () -> run(read.select(byUdf(col("id"))))));

    assertThat(finding.evidence()).contains("1 task on 2 cores", "gzip");
    assertThat(finding.remedy()).contains("repartition(2)");
    assertThat(Tuned.check(read).findings(TOO_FEW)).hasSize(1);
    Report after = live(spark, () -> run(read.repartition(2).select(byUdf(col("id")))));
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

      Dataset<Row> bunched = spark.read().jdbc(url, table, "id", 0, 1_000_000, 4, new Properties());
      String[] predicates =
          IntStream.range(0, 4)
              .mapToObj(task -> "ABS(MOD(COALESCE(id, 0), 4)) = " + task)
              .toArray(String[]::new);
      Dataset<Row> hashed = spark.read().jdbc(url, table, predicates, new Properties());

      Jobs.Both both = both(spark, () -> run(whole));

      assertThat(followed(TOO_FEW, whole, split, TIME).remedy()).contains("numPartitions=2");
      assertThat(followed("skew", tripled(bunched), tripled(hashed), TIME).remedy())
          .contains("ABS(MOD(COALESCE(");
      assertThat(both.live().toJson() + both.logged().toJson())
          .doesNotContain("hunter2", "classified");
      assertThat(Tuned.check(whole).findings(TOO_FEW)).hasSize(1);
      assertThat(Tuned.check(split).findings()).isEmpty();
    }
  }

  /** An uneven input is a finding only in a stage of some length. */
  private static Dataset<Row> tripled(Dataset<Row> ids) {
    return ids.selectExpr("explode(array(id, id, id))");
  }

  @Test
  void throttlingCoalesce() {
    Dataset<Row> worked = rows.select(byUdf(col("id")));

    assertThat(followed(TOO_FEW, worked.coalesce(1), worked, TIME).evidence()).contains("coalesce");
    assertThat(followed(TOO_FEW, worked.repartition(1), worked, TIME).evidence())
        .contains("repartition(1)");
  }

  @Test
  void tooManyPartitions() {
    Finding finding =
        followed("too-many-partitions", rows.repartition(500), rows.repartition(2), TASKS);

    assertThat(finding.evidence()).contains("500 tasks");
  }

  @Test
  void aqeOff() {
    SparkSession off = TestSpark.session(Map.of("spark.sql.adaptive.enabled", "false"));
    Function<SparkSession, Dataset<Row>> counts =
        session -> session.range(0, 100_000, 1, 2).groupBy(expr("id % 7")).count();

    Finding finding = followed("aqe-off", counts.apply(off), counts.apply(spark), TASKS);

    assertThat(finding.remedy()).contains("spark.sql.adaptive.enabled=true");
  }
}
