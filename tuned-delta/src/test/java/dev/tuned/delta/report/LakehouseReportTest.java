package dev.tuned.delta.report;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.delta.DeltaSpark;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.QuerySummary;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Problems of Delta pipelines, planted where Tuned's rules are off, and their remedies followed.
 */
class LakehouseReportTest {
  private static final String REPARTITION =
      "spark.databricks.delta.merge.repartitionBeforeWrite.enabled";
  private static final String SNAPSHOT_TASKS = "spark.databricks.delta.snapshotPartitions";

  private final SparkSession spark = DeltaSpark.SESSION.newSession();

  @TempDir Path folder;

  @BeforeEach
  void useSparksOwnPlans() {
    spark.conf().set("spark.tuned.rules.enabled", false);
    spark.conf().set("spark.sql.codegen.wholeStage", true);
    spark.conf().set("spark.sql.shuffle.partitions", 8);
    spark.conf().set("spark.sql.adaptive.coalescePartitions.enabled", false);
    SparkSession.setActiveSession(spark);
  }

  @AfterEach
  void putTheSessionBack() {
    SparkSession.setActiveSession(DeltaSpark.SESSION);
  }

  /** Writes 100,000 ids in order into files of 10,000, nine in ten of them with a day of 0. */
  private String table(String name, String... partitionBy) {
    String path = folder.resolve(name).toString();
    spark
        .range(0, 100_000, 1, 10)
        .selectExpr("id", "if(id < 90000, 0, id % 3 + 1) day", "0L amount")
        .write()
        .format("delta")
        .partitionBy(partitionBy)
        .save(path);
    return "delta.`" + path + "`";
  }

  private LoggedRun merge(String table, String ids, String alsoOn) throws IOException {
    String statement =
        "merge into %s t using (select * from %s) s on t.id = s.id %s when matched then update set amount = length('classified')"
            .formatted(table, ids, alsoOn);
    return LoggedRun.of(folder, () -> spark.sql(statement));
  }

  private Row digest(String table) {
    return spark.sql("select count(*), bit_xor(xxhash64(id, day, amount)) from " + table).first();
  }

  private static long sum(Report report, ToLongFunction<StageSummary> figure) {
    return report.stages().stream().mapToLong(figure).sum();
  }

  private static List<String> rules(Report report) {
    return report.findings().stream().map(Finding::rule).toList();
  }

  @Test
  void aSavedTableHasTheUsersLineAndItsName() throws IOException {
    LoggedRun run =
        LoggedRun.of(
            folder,
            () ->
                spark
                    .range(0, 100, 1, 1)
                    .write()
                    .format("delta")
                    .option("maxRecordsPerFile", 1)
                    .saveAsTable("reported"));
    spark.sql("drop table reported");

    for (Report report : List.of(run.live(), run.logged())) {
      assertThat(report.stages())
          .allMatch(stage -> stage.codeLine().startsWith("LakehouseReportTest.java:"));
      assertThat(report.queries())
          .singleElement()
          .satisfies(
              query -> {
                assertThat(query.call()).isEqualTo("write.saveAsTable");
                assertThat(query.tables()).containsExactly("reported");
                assertThat(query.stages()).hasSize(1);
              });
      assertThat(report.findings("small-files")).singleElement().asString().contains("100 files");
    }
  }

  @Test
  void aMergeThatCopiesRowsAndWritesOnePartitionInOneTask() throws IOException {
    String planted = table("planted", "day");
    String spread = table("spread", "day");
    String vectored = table("vectored", "day");
    spark.sql(
        "alter table " + vectored + " set tblproperties (delta.enableDeletionVectors = true)");
    String ids = "range(0, 100000, 331)";

    LoggedRun before = merge(planted, ids, "");
    LoggedRun withVectors = merge(vectored, ids, "");
    spark.conf().set(REPARTITION, false);
    LoggedRun unshuffled = merge(spread, ids, "");

    assertThat(rules(before.logged()))
        .contains("skew", "merge-copy")
        .doesNotContain("udf", "cache-unused", "merge-scan");
    assertThat(rules(before.live()))
        .contains("merge-copy")
        .doesNotContain("udf", "cache-unused", "cache-leak");
    assertThat(before.live().findings("merge-copy").get(0).toString())
        .contains(
            "changed 303 rows",
            "copied 99,697",
            "LakehouseReportTest.java:",
            "merge into delta.? t using (select * from range(?, ...)) s");
    assertThat(before.live().queries())
        .singleElement()
        .satisfies(
            query -> {
              assertThat(query.tables()).containsExactly("planted");
              assertThat(query.overheadStages()).isNotEmpty();
            });
    assertThat(before.live().toJson() + before.logged().toJson()).doesNotContain("classified");
    assertThat(before.logged().findings("skew").get(0).remedy()).contains(REPARTITION + "=false");

    assertThat(rules(withVectors.live())).doesNotContain("merge-copy");
    assertThat(sum(withVectors.live(), stage -> stage.output().bytes()))
        .isLessThan(sum(before.live(), stage -> stage.output().bytes()) / 10);
    assertThat(rules(unshuffled.logged())).doesNotContain("skew");
    assertThat(unshuffled.live().totals().shuffled().bytes())
        .isLessThan(before.live().totals().shuffled().bytes());
    assertThat(List.of(digest(spread), digest(vectored))).containsOnly(digest(planted));
  }

  @Test
  void aMergeThatScansTheWholeTableForRecentKeys() throws IOException {
    String planted = table("planted");
    String bounded = table("bounded");

    LoggedRun before = merge(planted, "range(99900, 100000)", "");
    LoggedRun after = merge(bounded, "range(99900, 100000)", "and t.id between 99900 and 99999");

    for (Report report : List.of(before.live(), before.logged())) {
      assertThat(report.findings("merge-scan"))
          .singleElement()
          .asString()
          .contains("100,000 rows in 10 files of planted", "BETWEEN", "mergeSkipping");
    }
    assertThat(rules(after.live())).doesNotContain("merge-scan");
    assertThat(sum(after.live(), stage -> stage.input().bytes()))
        .isLessThan(sum(before.live(), stage -> stage.input().bytes()));
    assertThat(digest(bounded)).isEqualTo(digest(planted));
  }

  @Test
  void deltasLogInFarMoreTasksThanCores() throws IOException {
    List<Long> counts = new ArrayList<>();
    List<Report> reports = new ArrayList<>();
    for (int tasks : List.of(50, 2)) {
      spark.conf().set(SNAPSHOT_TASKS, tasks);
      String path = folder.resolve("of" + tasks).toString();
      Runnable job =
          () -> {
            spark.range(0, 10, 1, 1).write().format("delta").save(path);
            Dataset<Row> table = spark.read().format("delta").load(path);
            Stream.of("id > 3", "id > 7")
                .forEach(filter -> counts.add(table.where(filter).count()));
          };
      reports.add(LoggedRun.of(folder, job).logged());
    }

    assertThat(reports.get(0).findings("delta-log"))
        .singleElement()
        .asString()
        .contains(SNAPSHOT_TASKS + "=2");
    assertThat(reports.get(0).queries())
        .extracting(QuerySummary::tables)
        .containsOnly(List.of("of50"));
    assertThat(rules(reports.get(1))).doesNotContain("delta-log");
    assertThat(reports.get(1).totals().tasks()).isLessThan(reports.get(0).totals().tasks() / 4);
    assertThat(counts).containsExactly(6L, 2L, 6L, 2L);
  }
}
