package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static dev.tuned.delta.TestTable.rows;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.input_file_name;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.min;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.decision.Decision;
import dev.tuned.internal.runtime.Decisions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.junit.jupiter.api.Test;

class ZOrderTest {
  @Test
  void theSecondRunCommitsNothing() {
    TestTable table = TestTable.days();
    List<String> rows = table.contents();
    List<Decision> announced = new ArrayList<>();

    OptimizeResult first = table.zOrder().execute();
    Decisions.Subscription listening = Decisions.listen(announced::add);
    OptimizeResult second = table.zOrder().execute();
    listening.close();

    assertThat(table.contents()).isEqualTo(rows);
    assertThat(first.before().files()).isEqualTo(9);
    assertThat(first.after().files()).isEqualTo(3);
    assertThat(first.after().bytes())
        .isEqualTo(table.liveFiles().stream().mapToLong(file -> file.toFile().length()).sum());
    assertThat(first.partitionsRewritten()).isEqualTo(3);
    assertThat(second.partitionsRewritten()).isZero();
    assertThat(second.partitionsSkipped()).isEqualTo(3);
    assertThat(List.of(first.version(), second.version(), table.version())).containsOnly(1L);
    assertThat(announced).map(Decision::choice).containsExactly("SKIP");
  }

  @Test
  void anAppendRewritesOnlyItsPartition() {
    TestTable table = TestTable.orderedDays().append(rows(600, 630, "1"));
    Set<Path> untouched = table.liveFiles("day=0");

    OptimizePlan plan = table.zOrder().plan();
    assertThat(table.version()).isEqualTo(2);
    OptimizeResult result = table.zOrder().execute();

    assertThat(days(plan)).containsExactly("1");
    assertThat(plan.files().files()).isEqualTo(4);
    assertThat(result.plan()).isEqualTo(plan);
    assertThat(result.partitionsRewritten()).isEqualTo(1);
    assertThat(result.partitionsSkipped()).isEqualTo(2);
    assertThat(table.liveFiles()).hasSize(3).containsAll(untouched);
  }

  @Test
  void otherColumnsOrFullMeanAllAndWhereNarrows() {
    TunedTable table = TestTable.orderedDays().tuned();

    assertThat(days(table.optimize().zOrderBy(" x", "`Y`").plan())).isEmpty();
    assertThat(days(table.optimize().zOrderBy("x").plan())).hasSize(3);
    OptimizePlan narrow =
        table.optimize().zOrderBy("x", "y").full().where("DAY > 0").where("day < 2").plan();
    assertThat(days(narrow)).containsExactly("1");
    assertThat(narrow.partitionsSkipped()).isZero();
  }

  @Test
  void expiredHistoryMeansAllPartitionsOfOneFile() throws IOException {
    TestTable table = TestTable.orderedDays();
    table.sql("ALTER TABLE %s SET TBLPROPERTIES ('delta.checkpointInterval' = 1)");
    Files.delete(table.commit(0));
    DeltaLog.clearCache();
    assertThat(days(table.zOrder().plan())).isEmpty();

    Files.delete(table.commit(1));
    assertThat(days(table.zOrder().plan())).hasSize(3);
  }

  @Test
  void followsWhatOthersDoWhateverTheirPredicate() {
    TestTable table = TestTable.orderedDays();

    table.sql("OPTIMIZE %s WHERE pmod(day * 7, 3) = 2 ZORDER BY (id)");
    assertThat(days(table.zOrder().plan())).containsExactly("2");

    table.sql("RESTORE TABLE %s TO VERSION AS OF 1");
    assertThat(days(table.zOrder().plan())).isEmpty();

    table.append(rows(600, 601, "0")).sql("OPTIMIZE %s");
    assertThat(table.liveFiles()).hasSize(3);
    assertThat(days(table.zOrder().plan())).containsExactly("0");
  }

  @Test
  void followsAMappedColumnThroughARename() {
    TestTable table =
        TestTable.empty()
            .write(
                rows(0, 30, "0")
                    .selectExpr("named_struct('in.ner', x) `a b`", "y", "id", "day `the.day`"),
                Map.of("delta.columnMapping.mode", "name"),
                "the.day");
    OptimizeResult result =
        table.tuned().optimize().where("`the.day` = 0").zOrderBy("A B.`in.ner`", "y").execute();
    table.sql("ALTER TABLE %s RENAME COLUMN y TO z").sql("ALTER TABLE %s RENAME COLUMN id TO y");

    assertThat(result.partitionsRewritten()).isEqualTo(1);
    assertThat(table.tuned().optimize().zOrderBy("a b.`in.ner`", "z").plan().isEmpty()).isTrue();
    assertThat(table.tuned().optimize().zOrderBy("a b.`in.ner`", "y").plan().isEmpty()).isFalse();
  }

  @Test
  void queriesSkipMostFilesThoughTheSessionLimitsRowsToAFile() {
    TestTable table =
        TestTable.empty()
            .write(
                rows(0, 24_000, "0")
                    .withColumn(
                        "padding", expr("transform(sequence(1, 90), n -> xxhash64(id, n))")));
    SparkSession session = TestTable.session(Map.of("spark.sql.files.maxRecordsPerFile", "500"));
    session.sql("SELECT 1"); // Delta sets keys of its own when a session first analyses a query.
    String settings = session.conf().getAll().toString();

    OptimizeResult result =
        TunedDelta.forPath(session, table.path()).optimize().zOrderBy("x", "y").execute();

    List<Row> files =
        table
            .read()
            .groupBy(input_file_name())
            .agg(min("x"), max("x"), min("y"), max("y"))
            .collectAsList();
    assertThat(result.after().files()).isEqualTo(9);
    for (int column : new int[] {1, 3}) {
      assertThat(files)
          .filteredOn(file -> file.getInt(column) <= 500 && 500 <= file.getInt(column + 1))
          .hasSize(3);
    }
    assertThat(session.conf().getAll().toString()).isEqualTo(settings);
    assertThat(SparkSession.active()).isSameAs(SPARK);
  }

  @Test
  void compactionSparesTheFilesOfAZOrder() {
    TestTable table = TestTable.empty().write(rows(0, 6000, "0"));
    table.zOrder().targetFileSize("12 kb").execute();
    Set<Path> ordered = table.liveFiles();
    table.append(rows(6000, 6003, "0"));

    table.tuned().optimize().execute();

    assertThat(ordered.size()).isBetween(4, 7);
    assertThat(table.liveFiles()).containsAll(ordered).hasSize(ordered.size() + 1);
    assertThat(table.tuned().optimize().full().plan().files().files())
        .isEqualTo(ordered.size() + 1);
  }

  @Test
  void switchedOffItIsDeltasOwnCommand() {
    TunedTable table = TestTable.orderedDays().tuned(Map.of("spark.tuned.enabled", "false"));

    OptimizeResult result = table.optimize().zOrderBy("x", "y").execute();

    assertThat(result.partitionsRewritten()).isEqualTo(3);
    assertThat(result.plan().reason()).isEqualTo("spark.tuned.enabled is false");
  }

  static List<String> days(OptimizePlan plan) {
    return plan.partitions().stream().map(partition -> partition.values().get("day")).toList();
  }
}
