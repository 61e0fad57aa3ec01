package dev.tuned.delta;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** Delta's reads of its log take few jobs and few tasks, and pick the same files. */
class LogJobsTest {
  private static final String TASKS = "spark.databricks.delta.snapshotPartitions";

  private static Dataset<Row> read(SparkSession spark, TestTable table) {
    return spark.read().format("delta").load(table.path());
  }

  @Test
  void filesArePickedWithoutAJobUntilTheTableChanges() {
    TestTable table = TestTable.days();
    SparkSession tuned = TestTable.SPARK;
    SparkSession plain = TestTable.session(Map.of("spark.tuned.rules.excluded", "deltaLog"));
    read(tuned, table).where("id = 0").collectAsList();

    for (String filter :
        List.of("id > 450 AND day <> 0", "id < 0", "id IN (1, 599) OR x IS NULL")) {
      List<Object> picked = new ArrayList<>();
      Function<SparkSession, Work> pick =
          spark ->
              Work.of(
                  spark,
                  () -> {
                    Dataset<Row> rows = read(spark, table).where(filter);
                    picked.add(
                        List.of(
                            Set.of(rows.inputFiles()),
                            rows.queryExecution().optimizedPlan().stats().sizeInBytes()));
                  });

      assertThat(pick.apply(tuned).jobs).isEmpty();
      assertThat(pick.apply(plain).jobs).isNotEmpty();
      assertThat(picked.get(0)).isEqualTo(picked.get(1));
    }
    table.append(TestTable.rows(600, 601, "3"));
    assertThat(read(tuned, table).where("id = 600").collectAsList()).hasSize(1);
  }

  @Test
  void theRulesListOneVersionOfATableOnce() {
    TestTable table = TestTable.days();
    SparkSession spark = TestTable.session(Map.of("spark.tuned.rules.excluded", "deltaLog"));
    Dataset<Row> rows = read(spark, table);
    assertThat(Tuned.estimateSize(rows.limit(1)).rows()).hasValue(1);
    Supplier<Long> all =
        () -> Tuned.estimateSize(read(spark, table).where("id >= 0")).rows().orElseThrow();
    assertThat(all.get()).isEqualTo(600);

    String sql =
        "SELECT a.day, sum(b.x) FROM delta.`%1$s` a JOIN delta.`%1$s` b USING (id) GROUP BY 1"
            .formatted(table.path());
    Runnable plan = () -> spark.sql(sql).queryExecution().optimizedPlan();
    spark.conf().set("spark.tuned.enabled", false);
    List<String> byDelta = Work.of(spark, plan).jobs;
    spark.conf().set("spark.tuned.enabled", true);
    plan.run();
    assertThat(Work.of(spark, plan).jobs).isNotEmpty().isEqualTo(byDelta);

    table.append(TestTable.rows(600, 601, "3"));
    assertThat(all.get()).isEqualTo(601);
  }

  @Test
  void aSmallLogIsReplayedInFewTasksUnlessTheUserHasChosen() {
    SparkSession spark = TestTable.session(Map.of());
    spark.conf().unset(TASKS);
    assertThat(tasksToRead(spark)).allMatch(tasks -> tasks <= 4);

    spark.conf().set(TASKS, 7);
    assertThat(tasksToRead(spark)).contains(7);
  }

  private static List<Integer> tasksToRead(SparkSession spark) {
    TestTable table = TestTable.days();
    return Work.of(
            spark, () -> assertThat(read(spark, table).where("id < 7").collectAsList()).hasSize(7))
        .tasksByStage;
  }

  @Test
  void aVacuumInSqlListsInAsManyTasksAsTheTemplateGivesAndTunedsInFewer() {
    TestTable table = TestTable.days();
    Set<Path> files = table.storedFiles();

    assertThat(Work.of(TestTable.SPARK, () -> table.sql("VACUUM %s")).tasksByStage)
        .contains(16)
        .allMatch(tasks -> tasks <= 32);
    assertThat(Work.of(TestTable.SPARK, () -> table.tuned().vacuum().execute()).tasksByStage)
        .isNotEmpty()
        .allMatch(tasks -> tasks < 16);
    assertThat(table.storedFiles()).isEqualTo(files);
  }
}
