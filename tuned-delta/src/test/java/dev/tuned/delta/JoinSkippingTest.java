package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.internal.runtime.RuleName;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A join gives plain Delta's rows, and opens only the files that can hold its keys. */
class JoinSkippingTest {
  private static final String FORCE = "spark.tuned.rules.forceApply";
  private static final String ANSI = "spark.sql.ansi.enabled";

  /** Eight files of 1,000 rows, in the order of each column but for k. */
  private static final TestTable FACTS = TestTable.empty().write(facts());

  /** The same files in four partitions. Its id has had another name, and row 3 is deleted. */
  private static final TestTable MAPPED =
      TestTable.empty()
          .write(
              facts().selectExpr("id old", "int(id / 2000) part", "k"),
              Map.of("delta.columnMapping.mode", "name", "delta.enableDeletionVectors", "true"),
              "part")
          .sql("ALTER TABLE %s RENAME COLUMN old TO id")
          .sql("DELETE FROM %s WHERE id = 3");

  private static final SparkSession TUNED = TestTable.session(Map.of(FORCE, "true", ANSI, "true"));
  private static final SparkSession PLAIN =
      TestTable.session(Map.of("spark.tuned.enabled", "false", ANSI, "true"));

  private static Dataset<Row> facts() {
    return SPARK
        .range(0, 8000, 1, 8)
        .selectExpr(
            "id",
            "int(id) n",
            "if(id = 5, null, id) maybe",
            "id % 7 k",
            "format_string('%05d', id) text",
            "repeat('x', 40) || format_string('%05d', id) long_text",
            "date_add(date'2020-01-01', int(id)) day",
            "timestamp_micros(1700000000000000 + id * 60000001) time",
            "cast(id / 100 as decimal(9, 2)) amount",
            "double(id) real");
  }

  @BeforeAll
  static void nameTheTables() {
    String keys = TestTable.empty().path();
    facts().where("id IN (7000, 7500, 7999)").coalesce(1).write().parquet(keys);
    for (SparkSession spark : List.of(TUNED, PLAIN)) {
      spark.read().format("delta").load(FACTS.path()).createOrReplaceTempView("f");
      spark.read().parquet(keys).createOrReplaceTempView("s");
    }
  }

  private static Work assertPlainRows(String sql) {
    return assertPlainRows(spark -> spark.sql(sql));
  }

  private static Work assertPlainRows(Function<SparkSession, Dataset<Row>> query) {
    List<String> expected = new ArrayList<>();
    Work.of(PLAIN, () -> expected.addAll(TestTable.contents(query.apply(PLAIN))));
    assertThat(expected).isNotEmpty();
    return Work.of(
        TUNED, () -> assertThat(TestTable.contents(query.apply(TUNED))).isEqualTo(expected));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT f.k FROM f JOIN s ON f.n = s.id",
        "SELECT f.k FROM s LEFT JOIN f ON f.text = s.text",
        "SELECT k FROM f WHERE amount IN (SELECT amount FROM s)",
        "SELECT k FROM f WHERE EXISTS (SELECT 1 FROM s WHERE s.day = f.day)",
        "SELECT s.k FROM s ANTI JOIN (SELECT * FROM f WHERE k = 0) f USING (id)",
        "SELECT f.k FROM f JOIN (SELECT id, max(k) FROM s GROUP BY id) USING (id)"
      })
  void recentKeysOpenOneFile(String sql) {
    Work work = assertPlainRows(sql);

    assertThat(work.skipped()).containsExactly("7 of 8");
    assertThat(work.jobsForKeys()).isOne();
  }

  @Test
  void theRowsOfSkippedFilesAreNotRead() {
    SparkSession spark = TestTable.forcing(RuleName.JOIN_SKIPPING);
    String sql = "SELECT k FROM delta.`" + FACTS.path() + "` JOIN range(3) USING (id)";

    Work work = Work.of(spark, () -> assertThat(spark.sql(sql).collectAsList()).hasSize(3));

    assertThat(work.rowsRead).hasValueBetween(1000, 1100);
  }

  @Test
  void aStrayKeyCostsOnlyItsOwnFile() {
    String sql = "SELECT k FROM f JOIN (SELECT id FROM s UNION ALL VALUES (3), (null)) USING (id)";

    assertThat(assertPlainRows(sql).skipped()).containsExactly("6 of 8");
  }

  @Test
  void boundsThatTheLogHasCutShortLoseNoRow() {
    assertThat(assertPlainRows("SELECT f.id FROM f JOIN s USING (time)").skipped()).hasSize(1);
    assertPlainRows("SELECT f.id FROM f JOIN s USING (long_text)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(s.k), count(f.k) FROM f LEFT JOIN s USING (id)",
        "SELECT count(*) FROM f WHERE id NOT IN (SELECT id FROM s)",
        "SELECT count(*) FROM f WHERE k = 1 OR id IN (SELECT id FROM s)",
        "SELECT f.id FROM f JOIN (VALUES (7000L), (null)) s(id) ON f.maybe <=> s.id",
        "SELECT f.id FROM f JOIN s USING (real)",
        "SELECT _row_id_ FROM (SELECT id, monotonically_increasing_id() _row_id_ FROM f) JOIN s USING (id)",
        "SELECT r FROM (SELECT id, rank() OVER (ORDER BY id) r FROM f) JOIN s USING (id)",
        "SELECT f.k FROM f JOIN (SELECT count(*) id FROM s) USING (id)",
        "SELECT f.k FROM f JOIN (SELECT nvl(b.id, 3) id FROM s LEFT JOIN s b ON b.id = s.k) USING (id)"
      })
  void everyFileIsReadWhereAnyRowMayCount(String sql) {
    assertThat(assertPlainRows(sql).skipped()).isEmpty();
  }

  @Test
  void aRowThatFailsInPlainSparkStillDoes() {
    String sql = "SELECT f.id FROM f JOIN s ON f.id = s.id AND 7000 div (f.n - 5) = s.k";

    for (SparkSession spark : List.of(PLAIN, TUNED)) {
      assertThatThrownBy(() -> spark.sql(sql).collectAsList())
          .hasStackTraceContaining("DIVIDE_BY_ZERO");
    }
  }

  @Test
  void keysThatMayChangeAreNotReadTwice() {
    Work work =
        assertPlainRows(
            spark ->
                spark
                    .createDataFrame(spark.table("s").javaRDD(), spark.table("s").schema())
                    .select("id")
                    .join(spark.table("f"), "id"));

    assertThat(work.jobsForKeys()).isZero();
  }

  @Test
  void mappedColumnsPartitionsDeletedRowsAndOldVersions() {
    String from = "SELECT t.* FROM delta.`" + MAPPED.path() + "`";

    assertThat(assertPlainRows(from + " t JOIN VALUES (3), (4) v(id) USING (id)").skipped())
        .containsExactly("7 of 8");
    assertThat(assertPlainRows(from + " VERSION AS OF 0 t JOIN s ON old = s.id").skipped())
        .containsExactly("7 of 8");
    assertThat(assertPlainRows(from + " t JOIN VALUES (1) v(part) USING (part)").skipped())
        .containsExactly("6 of 8");
  }

  /** A second join narrows the scan again, and sees only the files that the first has left. */
  @ParameterizedTest
  @ValueSource(strings = {"", "JOIN VALUES (3), (4), (3000), (7000) b(id) USING (id)"})
  void keysThatAreWrittenAfterPlanningMatchAllButDeletedRows(String inner) {
    SparkSession spark = TestTable.forcing(RuleName.JOIN_SKIPPING);
    String keys = TestTable.empty().path();
    spark.sql("VALUES (5000L), (7000L)").toDF("id").write().parquet(keys);
    spark.read().parquet(keys).createOrReplaceTempView("late");
    Dataset<Row> joined =
        spark.sql(
            "SELECT id FROM delta.`%s` %s JOIN late USING (id)".formatted(MAPPED.path(), inner));

    Work planning = Work.of(spark, () -> joined.queryExecution().executedPlan());
    spark.sql("INSERT INTO late VALUES (3), (4), (3000)");

    assertThat(planning.skipped()).isNotEmpty();
    assertThat(joined.collectAsList())
        .map(row -> row.getLong(0))
        .contains(4L, 3000L, 7000L)
        .doesNotContain(3L);
  }

  @Test
  void keysThatAnotherThreadWritesMeanwhileAreAllFound() {
    SparkSession spark = TestTable.forcing(RuleName.JOIN_SKIPPING);
    spark.sql("CREATE TABLE busy USING parquet AS SELECT 7000L id");
    Dataset<Row> missing =
        spark.sql(
            "SELECT /*+ BROADCAST(t) */ id FROM busy ANTI JOIN delta.`%s` t USING (id)"
                .formatted(FACTS.path()));
    // This runs the broadcast, which lists the Delta table. The keys are listed in the last stage.
    Work.of(
        spark,
        () ->
            ((AdaptiveSparkPlanExec) missing.queryExecution().executedPlan()).finalPhysicalPlan());
    spark.sql("INSERT INTO busy VALUES (3)");

    assertThat(missing.collectAsList()).isEmpty();
  }

  @Test
  void anOldCacheThatTheQueryDoesNotUseGivesNoKeys() {
    SparkSession spark = TestTable.forcing(RuleName.JOIN_SKIPPING);
    TestTable keys = TestTable.empty();
    spark.range(7000, 7001).write().parquet(keys.path());
    Dataset<Row> old = spark.read().parquet(keys.path()).where("id IS NOT NULL").cache();
    old.collectAsList();
    // Another program adds a file.
    TestTable more = keys.copy();
    spark.range(3, 4).write().mode("append").parquet(more.path());
    more.copyTo(keys);

    Dataset<Row> facts = spark.read().format("delta").load(FACTS.path());
    assertThat(facts.join(spark.read().parquet(keys.path()), "id").collectAsList()).hasSize(2);
    old.unpersist();
  }

  /**
   * Up to version 3.2, Delta cut a character in two, and logged its first half as a question mark.
   */
  @Test
  void aMaximumThatAnOlderDeltaCutShortLosesNoRow() throws IOException {
    String text = "repeat('x', 31) || '\uD83D\uDE00'";
    TestTable table =
        TestTable.empty().write(SPARK.range(0, 2, 1, 2).selectExpr(text + " || id text"));
    String log = Files.readString(table.commit(0));
    // In the log the statistics are JSON within JSON, so a backslash ends the text.
    Files.writeString(
        table.commit(0), log.replaceAll("(maxValues.{1,20}?x{31})[^\"]*\"", "$1?\uFFFD\\\\\""));
    assertThat(Files.readString(table.commit(0))).contains("x?");
    FileUtils.listFiles(table.folder().toFile(), new String[] {"crc"}, true).forEach(File::delete);

    assertPlainRows(
        "SELECT text FROM delta.`%s` JOIN VALUES (%s || 0), (%2$s || 1) v(text) USING (text)"
            .formatted(table.copy().path(), text));
  }

  @Test
  void keysComeFromOnePartitionOfATableInTheCatalog() {
    SPARK.sql(
        "CREATE TABLE batches USING parquet PARTITIONED BY (batch)"
            + " AS SELECT id * 1000 id, id batch FROM range(0, 3, 1, 1)");
    String sql = "SELECT k FROM f JOIN batches USING (id) WHERE batch = 1";

    assertThat(assertPlainRows(sql).skipped()).containsExactly("7 of 8");
  }

  @Test
  void aFileWithoutStatisticsIsAlwaysRead() {
    TestTable table = FACTS.copy();
    SparkSession writer =
        TestTable.session(Map.of("spark.databricks.delta.stats.collect", "false"));
    Work.of(writer, () -> table.append(writer.read().format("delta").load(FACTS.path()).limit(1)));
    String sql = "SELECT t.k FROM delta.`" + table.path() + "` t JOIN s USING (id)";

    assertThat(assertPlainRows(sql).skipped()).containsExactly("7 of 9");
  }

  @Test
  void noJobIsRunForASmallTableOrWhenTheRuleIsExcluded() {
    String sql = "SELECT k FROM delta.`" + FACTS.path() + "` JOIN range(3) USING (id)";

    for (SparkSession spark :
        List.of(
            SPARK,
            TestTable.session(
                Map.of(FORCE, "true", "spark.tuned.rules.excluded", "joinSkipping")))) {
      assertThat(Work.of(spark, () -> spark.sql(sql).collectAsList()).jobsForKeys()).isZero();
    }
  }
}
