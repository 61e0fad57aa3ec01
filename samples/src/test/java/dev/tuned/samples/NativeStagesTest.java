package dev.tuned.samples;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.LocalDate;
import java.util.Arrays;
import java.util.Map;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.classic.ExpressionUtils;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** No stage reaches Comet without the guards, however its query was planned. */
class NativeStagesTest extends NativeFixture {
  private static final Row OLD_DAY_TWICE = RowFactory.create(LocalDate.of(1, 1, 1), 2L);
  private static final String GUARDED_DIVISION = "q <> 0 AND id / q > 0";

  @BeforeAll
  static void writeInput() {
    append(
        "old",
        "SELECT id, id q, date'0001-01-01' d FROM range(3)",
        Map.of("spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY"));
    append("new", "SELECT id, id q, cast(id AS decimal(7, 2)) price FROM range(3)", Map.of());
    PlainSpark.beside(shared).sql("SELECT id, id q FROM range(3)").write().csv(folder + "/csv");
  }

  private Dataset<Row> old() {
    return spark.read().parquet(folder + "/old");
  }

  private Dataset<Row> csv() {
    return spark.read().schema("id long, q long").csv(folder + "/csv");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theStaticSideOfAStreamHasSparksRows(boolean stateful) throws Exception {
    Dataset<Row> joined =
        spark
            .readStream()
            .schema("id long")
            .parquet(folder + "/old")
            .join(old(), "id")
            .join(csv().filter(GUARDED_DIVISION), "id");
    StreamingQuery stream =
        (stateful ? joined.dropDuplicates("id") : joined)
            .select("d")
            .writeStream()
            .format("memory")
            .queryName("joined")
            .start();
    try {
      stream.processAllAvailable();
    } finally {
      stream.stop();
    }

    assertThat(spark.table("joined").groupBy("d").count().collectAsList())
        .containsExactly(OLD_DAY_TWICE);
    assertThat(stream.recentProgress()[0].numInputRows()).isEqualTo(3);
  }

  @Test
  void aQueryThatWasPlannedWhileCometWasOffHasSparksRows() {
    spark.conf().set("spark.comet.enabled", false);
    Dataset<Row> days = old().join(csv().filter(GUARDED_DIVISION), "id").groupBy("d").count();
    assertThat(days.queryExecution().executedPlan().toString()).doesNotContain("lefttospark");
    spark.conf().set("spark.comet.enabled", true);

    assertThat(days.collectAsList()).containsExactly(OLD_DAY_TWICE);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT q, count(*) FROM {new} WHERE " + GUARDED_DIVISION + " GROUP BY q",
        "SELECT sum(id) OVER (PARTITION BY q ORDER BY id ROWS 1 PRECEDING) FROM {new}"
      })
  void aGuardedQueryStaysAdaptive(String sql) {
    assertThat(assertSparksRows(sql)).startsWith("AdaptiveSparkPlan").contains("AQEShuffleRead");
  }

  @Test
  void anExistenceJoinLeavesItsScansNative() {
    assertThat(
            assertSparksRows(
                "SELECT id FROM {new} WHERE id = 0 OR q IN (SELECT id + 1 FROM {new})"))
        .contains("CometNativeScan")
        .doesNotContain("lefttospark(true)");
  }

  @Test
  void aSumOfDecimalsStaysNativeBelowAJoin() {
    assertThat(
            assertSparksRows(
                """
                SELECT /*+ BROADCAST(b) */ total
                FROM (SELECT q, sum(price) total FROM {new} GROUP BY q) a JOIN {new} b ON a.q = b.id\
                """))
        .contains("CometBroadcastHashJoin")
        .doesNotContain("lefttospark");
  }

  @Test
  void aColumnThatIsCheckedForNullGuardsNothingMore() {
    assertThat(assertSparksRows("SELECT id FROM {new} WHERE q > 2 * (SELECT min(id) FROM {new})"))
        .doesNotContain("lefttospark");
  }

  /** A constant that breaks the guards when they look into it below a method of that name. */
  private static Column breakingTheGuardsIn(String method) {
    GenericArrayData texts =
        new GenericArrayData(new Object[] {UTF8String.fromString("1")}) {
          private static final long serialVersionUID = 1;

          @Override
          public boolean isNullAt(int index) {
            String stack = Arrays.toString(new Throwable().getStackTrace());
            if (stack.contains("NativeOperators") && stack.contains(method)) {
              throw new IllegalStateException("A fault in the guards");
            }
            return super.isNullAt(index);
          }
        };
    return ExpressionUtils.column(
        new Literal(texts, DataTypes.createArrayType(DataTypes.StringType)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"createSparkPlan", "reOptimize"})
  void aFaultInTheGuardsChangesNoRow(String planningStep) {
    Dataset<Row> rows =
        old()
            .repartition(2, col("id"))
            .select(expr(GUARDED_DIVISION), breakingTheGuardsIn(planningStep));

    assertThat(rows.collectAsList())
        .extracting(row -> row.getBoolean(0))
        .containsExactlyInAnyOrder(false, true, true);
    assertThat(rows.queryExecution().executedPlan().toString().contains("CometProject"))
        .isEqualTo(planningStep.equals("reOptimize"));
  }

  @Test
  void cometIsGuardedWhenItIsSwitchedOnWhileTunedIsOff() {
    spark.conf().set("spark.tuned.enabled", false);
    String query = "SELECT id FROM {old} WHERE " + GUARDED_DIVISION;
    assertThat(assertSparksRows(query)).doesNotContain("Comet");
    spark.conf().set("spark.comet.enabled", true);

    assertThat(assertSparksRows(query)).contains("CometFilter");
    assertSparksRows("SELECT d FROM {old}");
    plain.sql("SELECT 1L id, string(X'FF') s").write().orc(folder + "/orc");
    assertSparksRows(
        "SELECT /*+ BROADCAST(o) */ hex(s) FROM {old} JOIN orc.`" + folder + "/orc` o USING (id)");
  }
}
