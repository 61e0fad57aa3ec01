package dev.tuned.delta;

import static dev.tuned.delta.TestTable.rows;
import static dev.tuned.delta.ZOrderTest.days;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tuned.Tuned;
import dev.tuned.delta.OptimizePlan.Action;
import dev.tuned.delta.TableHealth.Advice;
import dev.tuned.delta.TableHealth.PartitionHealth;
import dev.tuned.diagnose.Diagnosis;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** What health() says, and that doing as it says helps. */
class HealthTest {
  @Test
  void smallFilesAreMergedOnlyWhereThatPays() {
    TestTable table = TestTable.days().append(rows(600, 602, "3"));
    List<String> rows = table.contents();

    TableHealth health = table.tuned().health();
    OptimizeResult result = table.tuned().optimize().execute();

    assertThat(health.smallFiles()).isEqualTo(health.files()).isEqualTo(result.before());
    assertThat(health.advice()).map(Advice::command).containsExactly("optimize()");
    assertThat(days(result.plan())).containsExactly("0", "1", "2");
    assertThat(table.liveFiles("day=3")).hasSize(2);
    assertThat(result.after().files()).isEqualTo(5);
    assertThat(table.contents()).isEqualTo(rows);
    assertThat(table.tuned().health().toString()).endsWith("Nothing to run.");
  }

  @Test
  void aDiagnosisDoesNotBlameOptimizeForTheFilesThatItMerges() {
    TestTable table = TestTable.empty().write(rows(0, 600, "0").repartition(110));

    try (Diagnosis diagnosis = Tuned.diagnose(TestTable.SPARK)) {
      table.read().collectAsList();
      assertThat(diagnosis.report().findings("small-files")).hasSize(1);
    }
    try (Diagnosis diagnosis = Tuned.diagnose(TestTable.SPARK)) {
      table.tuned().optimize().execute();
      table.read().collectAsList();
      assertThat(diagnosis.report().findings("small-files")).isEmpty();
    }
  }

  @Test
  void deletedRowsCountAsAChange() throws IOException {
    TestTable table =
        TestTable.orderedDays()
            .sql("ALTER TABLE %s SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)")
            .sql("DELETE FROM %s WHERE day = 1 AND id < 150");
    for (Path file : table.storedFiles()) {
      Files.delete(file); // The log alone must do.
    }

    TableHealth health = table.tuned().health();

    assertThat(health.orderedBy()).containsExactly("x", "y");
    assertThat(health.partitions()).map(PartitionHealth::deletedShare).containsExactly(0., .25, 0.);
    assertThat(health.changedFiles().files()).isEqualTo(1);
    assertThat(health.advice())
        .map(Advice::command)
        .containsExactly("optimize().zOrderBy(\"x\", \"y\")");
    assertThat(days(table.zOrder().plan())).containsExactly("1");
  }

  @Test
  void aLoneFileWithDeletedRowsNeedsAPurge() {
    TestTable table =
        TestTable.empty()
            .write(
                rows(0, 200, "id % 2").coalesce(1),
                Map.of("delta.enableDeletionVectors", "true"),
                "day")
            .sql("DELETE FROM %s WHERE id = 0 OR (day = 1 AND id < 100)");
    List<String> rows = table.contents();
    Set<Path> hardlyChanged = table.liveFiles("day=0");

    List<Advice> advice = table.tuned().health().advice();

    assertThat(advice).map(Advice::command).containsExactly("REORG TABLE ... APPLY (PURGE)");
    assertThat(table.tuned().run(advice.get(0)).partitionsRewritten()).isOne();
    assertThat(table.tuned().health().advice()).isEmpty();
    assertThat(table.liveFiles("day=0")).isEqualTo(hardlyChanged);
    assertThat(table.contents()).isEqualTo(rows);
  }

  @Test
  void adviceToZOrderInFullRewritesOnlyItsOwnPartitions() {
    TestTable table =
        TestTable.empty()
            .write(rows(0, 3000, "sign(id div 10)"), "day")
            .sql("OPTIMIZE %s ZORDER BY (x, y)");
    TunedTable tuned = table.tuned(Map.of("spark.databricks.delta.optimize.maxFileSize", "4096"));
    Set<Path> small = table.liveFiles("day=0");

    Advice advice = tuned.health().advice().get(0);
    tuned.run(advice);

    assertThat(advice.command()).isEqualTo("optimize().zOrderBy(\"x\", \"y\").full()");
    assertThat(table.liveFiles("day=0")).isEqualTo(small);
    assertThat(table.liveFiles("day=1")).hasSizeGreaterThan(2);
    assertThat(tuned.health().advice()).isEmpty();
  }

  @Test
  void aClusteredTableGetsDeltasClustering() {
    TestTable table =
        TestTable.empty()
            .sql("CREATE TABLE %s (id long, x int, y int, day long) USING delta CLUSTER BY (x, y)");
    assertThat(table.tuned().optimize().execute().plan().isEmpty()).isTrue();
    table.append(rows(0, 600, "0"));

    OptimizeResult result = table.tuned().optimize().execute();

    assertThat(result.plan().action()).isEqualTo(Action.CLUSTER);
    assertThat(result.after().files()).isEqualTo(1);
    assertThat(table.commit(2)).content().contains("\"clusteringProvider\":\"liquid\"");
    assertThat(table.tuned().optimize().plan().isEmpty()).isTrue();
    assertThatIllegalArgumentException()
        .isThrownBy(table.zOrder()::execute)
        .withMessageContaining("clustered by [x, y]");

    table.sql("ALTER TABLE %s CLUSTER BY (id)");
    assertThat(table.tuned().health().advice())
        .map(Advice::command)
        .containsExactly("optimize().full()");
    assertThat(table.tuned().optimize().full().execute().partitionsRewritten()).isEqualTo(1);
    assertThat(table.contents()).isEqualTo(TestTable.contents(rows(0, 600, "0")));
  }
}
