package dev.tuned.diagnose;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.max;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.report.HadoopFolder;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FreeTextTest {
  private static final String SECRET = "hunter2";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          load --password hunter2                                  | ~~
          AWS_KEY = 'hunter2'                                      | ~~
          hunter2                                                  | ~~
          Tuned: hunter2                                           | Tuned
          Delta: hunter2: Compute snapshot for version: 3          | Delta: Compute snapshot
          /t<br/>Optimizing 3 files in partition (owner=hunter2)   | Delta: Optimizing files
          hunter2 id = 1-a runId = 2-b batch = 7                   | batch 7
          Listing leaf files and directories for 40 paths: hunter2 | Listing leaf files and directories
          """)
  void aJobIsLabelledByItsKindAlone(String description, String label) {
    assertThat(Labels.ofJob(description)).isEqualTo(label);
  }

  @Test
  void aCacheKeepsOnlyTheNameOfATable() {
    assertThat(Labels.ofCache("*(1) Filter (name#3 = Ann)\n")).isEqualTo("DataFrame");
    assertThat(Labels.ofCache("In-memory table orders")).isEqualTo("In-memory table orders");
    assertThat(Labels.ofCache("In-memory table Tuned cacheIfReused 4 (Ann)"))
        .isEqualTo("Tuned cacheIfReused 4");
  }

  @Test
  void descriptionsNamesAndCallSitesStayOutOfEveryFormat() {
    SparkSession spark = TestSpark.session();
    SparkContext context = spark.sparkContext();
    JavaRDD<Long> named = spark.range(10).javaRDD().setName("ann." + SECRET).cache();
    Dataset<Row> cached = spark.range(10).select(lit(SECRET), col("id")).cache();
    context.setJobGroup(SECRET, "load --password " + SECRET, false);
    context.setLocalProperty("callSite.short", "db://me:" + SECRET + "@db:5432");
    context.setLocalProperty("callSite.long", "db://me:" + SECRET + "@db:5432");
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      named.count();
      cached.count();
      spark.createDataset(named.rdd(), Encoders.LONG()).collectAsList();
      Report report = diagnosis.report();

      assertThat(report.caches()).extracting(CacheSummary::name).contains("RDD", "DataFrame");
      assertThat(report + report.toJson() + report.toHtml()).doesNotContain(SECRET);
    } finally {
      context.clearJobGroup();
      context.clearCallSite();
      named.unpersist();
      cached.unpersist();
    }
  }

  @Test
  void aPathIsPrintedWithoutItsPassword() {
    assertThat(HadoopFolder.printable("ftp://me:a@b/" + SECRET + "@host/logs"))
        .isEqualTo("ftp://...@host/logs");
  }

  @Test
  void columnsThatAreNamedAfterValuesAreNotNamed() {
    Dataset<Row> rows =
        TestSpark.session().range(10).selectExpr("id", "string(id) k", "map(string(id), id) m");
    Stream.of(
            rows.select(lit(SECRET), col("id")).union(rows.select("k", "id")),
            rows.select(expr("m['" + SECRET + "']")),
            rows.select(col("k").equalTo(SECRET)),
            rows.groupBy("id").pivot("k", List.<Object>of(SECRET)).count(),
            rows.groupBy("id")
                .pivot("k", List.<Object>of(SECRET))
                .agg(max("k").as("a"), max("id").as("b")))
        .forEach(
            named -> {
              assertThat(named.columns()).anyMatch(name -> name.contains(SECRET));
              Column[] all =
                  Stream.of(named.columns())
                      .map(name -> col("`" + name + "`"))
                      .toArray(Column[]::new);
              assertThat(keys(named.repartition(3, all)))
                  .contains("a computed column")
                  .noneMatch(key -> key.contains(SECRET));
            });
    assertThat(keys(rows.select(expr("id % 7").as("week day")).repartition(3, col("week day"))))
        .contains("week day");
  }

  @Test
  void aFolderThatIsAValueIsNotNamed(@TempDir Path folder) {
    String path = folder.resolve("mail").resolve("ann@example.com").toString();
    TestSpark.session().range(1).write().parquet(path);

    assertThat(QueryOutline.planned(TestSpark.session().read().parquet(path)).operators())
        .filteredOn(operator -> operator.source() != null)
        .extracting(operator -> operator.source().name())
        .containsExactly("mail");
  }

  private static List<String> keys(Dataset<Row> rows) {
    return QueryOutline.planned(rows).operators().stream()
        .flatMap(operator -> operator.keys().stream())
        .toList();
  }

  @Test
  void usersLineIsTheFirstOutsideSparkDeltaAndTuned() {
    String callSite =
        """
        org.apache.spark.sql.Dataset.count(Dataset.scala:1)
        java.base/java.util.Optional.map(Optional.java:2)
        app//io.delta.tables.DeltaTable.delete(DeltaTable.scala:3)
        dev.tuned.partition.Writer.save(Writer.java:4)
        dev.tuned.Tuned.write(Tuned.java:5)
        dev.tuned.samples.Orders.main(Orders.java:6)""";

    assertThat(CodeLines.in(callSite)).isEqualTo("Orders.java:6");
    assertThat(CodeLines.in("java.base/java.lang.Thread.run(Thread.java:840)")).isEmpty();
  }
}
