package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.decision.Decision;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.partition.SizedWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Writes to Delta tables, with and without a call of Tuned. */
class WriteTest {
  private static final String SCATTERED = "SELECT id, id % 3 AS day FROM range(0, 600, 1, 8)";

  private final TestTable table = TestTable.empty();

  @BeforeAll
  static void includeTheRule() {
    SPARK.conf().set(TunedKeys.EXCLUDED, "");
  }

  @AfterAll
  static void excludeItAgain() {
    SPARK.conf().set(TunedKeys.EXCLUDED, "sizedWrite");
  }

  private static Dataset<Row> scattered() {
    return SPARK.sql(SCATTERED);
  }

  private String name() {
    return "delta.`" + table.path() + "`";
  }

  private void assertHolds(long rows, int files) {
    assertThat(table.read().collectAsList()).hasSize((int) rows);
    assertThat(table.liveFiles()).hasSize(files);
  }

  @Test
  void everyWayToWriteIsSizedAndKeepsItsMeaning() throws Exception {
    table.sql(
        "CREATE TABLE %s USING delta PARTITIONED BY (day) OPTIONS (userMetadata 'mine') AS "
            + SCATTERED);
    assertThat(table.read().collectAsList())
        .containsExactlyInAnyOrderElementsOf(scattered().collectAsList());
    assertHolds(600, 3);

    table.append(scattered()).sql("INSERT INTO %s " + SCATTERED);
    assertHolds(1800, 9);

    scattered().filter("day < 2").writeTo(name()).overwritePartitions();
    assertHolds(1000, 5);

    scattered()
        .filter("day = 2")
        .write()
        .format("delta")
        .mode("overwrite")
        .option("replaceWhere", "day = 2")
        .save(table.path());
    assertHolds(600, 3);

    assertThatThrownBy(
            () ->
                table.sql(
                    "INSERT OVERWRITE %s SELECT if(id = 599, raise_error('broken'), id), day FROM ("
                        + SCATTERED
                        + ")"))
        .hasStackTraceContaining("broken");
    table.sql("INSERT OVERWRITE %s PARTITION (day = 0) SELECT id FROM range(0, 80, 1, 8)");
    assertHolds(480, 3);

    Tuned.write(scattered())
        .format("delta")
        .mode("overwrite")
        .option("overwriteSchema", true)
        .sortBy("id")
        .save(table.path());
    assertHolds(600, 1);
    assertThat(table.read().collectAsList().stream().map(row -> row.getLong(0)).toList())
        .isSorted();

    table.sql("REPLACE TABLE %s USING delta AS " + SCATTERED);
    assertHolds(600, 1);
  }

  @Test
  void deltasOwnWritesAndLayoutsAreLeftAlone() {
    table.write(scattered(), Map.of("delta.checkpointInterval", "1"), "day");
    List<Decision> decisions = new ArrayList<>();

    Decisions.Subscription listening = Decisions.listen(decisions::add);
    table.sql(
        "MERGE INTO %s t USING ("
            + SCATTERED
            + ") s ON t.id = s.id + 600 WHEN NOT MATCHED THEN INSERT *");
    table.sql("OPTIMIZE %s");
    scattered()
        .write()
        .format("delta")
        .mode("append")
        .option("optimizeWrite", true)
        .save(table.path());
    listening.close();

    assertHolds(1800, 6);
    assertThat(decisions).extracting(Decision::helper).doesNotContain("sizedWrite");
  }

  @Test
  void aZOrderedWriteSkipsAndLeavesOptimizeNothingToDo() {
    Dataset<Row> rows = TestTable.rows(0, 12_000, "id % 2");

    Tuned.write(rows)
        .format("delta")
        .partitionBy("day")
        .zOrderBy("x", "y")
        .targetFileSize("6KB")
        .save(table.path());

    assertThat(table.contents()).isEqualTo(TestTable.contents(rows));
    for (String lookUp : List.of("x = 500", "y = 500")) {
      assertThat(table.read().filter(lookUp).inputFiles().length)
          .isBetween(2, table.liveFiles().size() * 2 / 5);
    }
    assertThat(table.zOrder().plan().isEmpty()).isTrue();
    assertThat(table.tuned().optimize().plan().isEmpty()).isTrue();

    Tuned.write(TestTable.rows(0, 30, "1").toDF("a", "b", "c", "d"))
        .zOrderBy("b", "c")
        .insertInto(name());
    assertThat(ZOrderTest.days(table.zOrder().plan())).containsExactly("1");
  }

  @Test
  void aNewTableWhoseCommitTakesNoNoteIsJudgedByItsStatistics() {
    Dataset<Row> rows =
        TestTable.rows(0, 12_000, "0")
            .withColumn("padding", expr("transform(sequence(1, 100), n -> xxhash64(id, n))"));

    Tuned.write(rows).format("delta").zOrderBy("x", "y").saveAsTable(name());

    assertThat(table.liveFiles()).hasSize(9);
    assertThat(table.zOrder().plan().isEmpty()).isTrue();
    assertThat(table.tuned().optimize().zOrderBy("x", "id").plan().isEmpty()).isFalse();
    assertThat(table.zOrder().full().plan().isEmpty()).isFalse();
    assertThat(SPARK.sql("SHOW TBLPROPERTIES " + name()).collectAsList().toString())
        .doesNotContain("Tuned", "optimizeWrite");
  }

  @Test
  void textWithALongSharedPrefixIsRefusedWithARemedyThatWorks() {
    String prefix = "https://shop.example.com/catalog/products/v";
    String setting = "spark.databricks.io.skipping.stringPrefixLength";
    Function<SparkSession, SizedWriter> write =
        session ->
            Tuned.write(
                    session
                        .range(3000)
                        .selectExpr("concat('" + prefix + "', md5(string(id))) AS url"))
                .format("delta")
                .zOrderBy("url")
                .targetFileSize("12KB");

    assertThatThrownBy(() -> write.apply(SPARK).save(table.path()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("'url'", "32 characters", setting)
        .hasMessageNotContaining(prefix);
    assertThatThrownBy(
            () ->
                write.apply(SPARK).option("delta.dataSkippingNumIndexedCols", 0).save(table.path()))
        .hasMessageContainingAll("'url'", "no statistics");
    assertThat(table.folder()).doesNotExist();

    write
        .apply(TestTable.session(Map.of(setting, "64", TunedKeys.EXCLUDED, "")))
        .save(table.path());
    assertThat(table.liveFiles().size()).isGreaterThan(5);
    assertThat(table.read().filter("url = '" + prefix + "8123'").inputFiles()).hasSize(1);
  }
}
