package dev.tuned.join;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.rand;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Every strategy is a drop-in for the plain join. */
class JoinRowsTest {
  private final SparkSession spark = TestSpark.session();
  private final Dataset<Row> left =
      spark.sql("VALUES (1, 1), (1, 2), (1, 3), (2, 4), (null, 5), (null, 6)").toDF("k", "a");
  private final Dataset<Row> right =
      spark.sql("VALUES (1, 'p'), (1, 'q'), (3, 'r'), (null, 's')").toDF("k", "b");

  private static Dataset<Row> assertDropIn(
      Dataset<Row> left, Dataset<Row> right, Column condition, String type, JoinStrategy strategy) {
    Dataset<Row> tuned =
        Tuned.join(left, right).on(condition).type(type).strategy(strategy).plan().dataset();
    assertSameRows(tuned, left.join(right, condition, type));
    return tuned;
  }

  private static Dataset<Row> using(
      Dataset<Row> left, Dataset<Row> right, String type, JoinStrategy strategy) {
    return Tuned.join(left, right).on("k").type(type).strategy(strategy).plan().dataset();
  }

  @ParameterizedTest
  @EnumSource(JoinStrategy.class)
  void tinyInputsGiveThePlainRowsAndSchema(JoinStrategy strategy) {
    Map.of("inner", 6, "left", 9, "right", 8, "full", 11, "semi", 3, "anti", 3)
        .forEach(
            (type, rows) -> {
              Dataset<Row> tuned = using(left, right, type, strategy);
              Dataset<Row> plain = left.join(right, new String[] {"k"}, type);
              assertThat(tuned.schema()).isEqualTo(plain.schema());
              assertThat(tuned.collectAsList())
                  .hasSize(rows)
                  .containsExactlyInAnyOrderElementsOf(plain.collectAsList());
            });
    Column nullSafe = left.col("k").eqNullSafe(right.col("k"));
    assertThat(assertDropIn(left, right, nullSafe, "inner", strategy).collectAsList()).hasSize(8);
  }

  @ParameterizedTest
  @EnumSource(JoinStrategy.class)
  void eitherSideMayBeEmpty(JoinStrategy strategy) {
    for (String type : List.of("inner", "full", "anti")) {
      Column condition = left.col("k").equalTo(right.col("k"));
      assertDropIn(left.filter("a < 0"), right, condition, type, strategy);
      assertDropIn(left, right.filter("b = ''"), condition, type, strategy);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ISOLATE", "SALT"})
  void partsOfAKeyDoNotRunTogether(JoinStrategy strategy) {
    Dataset<Row> one = spark.sql("VALUES ('a_b', 'c'), (null, 'z')").toDF("x", "y");
    Dataset<Row> other = spark.sql("VALUES ('a', 'b_c'), ('z', null)").toDF("x", "y");

    assertThat(
            Tuned.join(one, other).on("x", "y").strategy(strategy).plan().dataset().collectAsList())
        .isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"ISOLATE", "SALT"})
  void theCallersReferencesResolve(JoinStrategy strategy) {
    UnaryOperator<Dataset<Row>> byOrigin =
        joined ->
            joined
                .filter(right.col("b").notEqual("q"))
                .select(left.col("k"), right.col("k").as("theirs"), left.col("a"));
    UnaryOperator<Dataset<Row>> byAlias =
        joined -> joined.select("l.*", "r.b").withColumn("n", col("l.a"));

    assertSameRows(
        byOrigin.apply(using(left, right, "full", strategy)),
        byOrigin.apply(left.join(right, new String[] {"k"}, "full")));
    assertSameRows(
        byAlias.apply(using(left.as("l"), right.as("r"), "left", strategy)),
        byAlias.apply(left.as("l").join(right.as("r"), new String[] {"k"}, "left")));
  }

  @ParameterizedTest
  @EnumSource(names = {"ISOLATE", "SALT"})
  void selfJoinsAndOddNamesWork(JoinStrategy strategy) {
    Dataset<Row> odd = left.toDF("the.key `1`", "tuned_salt");
    Column ordered = expr("x.k = y.k AND x.a < y.a");

    assertThat(
            assertDropIn(left.as("x"), left.as("y"), ordered, "left", strategy)
                .select("y.a")
                .columns())
        .containsExactly("a");
    assertSameRows(
        Tuned.join(odd, odd)
            .on("THE.KEY `1`")
            .strategy(strategy)
            .plan()
            .dataset()
            .toDF("k", "a", "b"),
        odd.join(odd, "THE.KEY `1`").toDF("k", "a", "b"));
  }

  @ParameterizedTest
  @EnumSource(names = {"ISOLATE", "SALT"})
  void aGuardedCastStillNeverThrows(JoinStrategy strategy) {
    SparkSession ansi = TestSpark.session(Map.of("spark.sql.ansi.enabled", "true"));
    Dataset<Row> texts = ansi.range(20).selectExpr("id", "if(id = 7, 'seven', '1') AS text");

    assertDropIn(
        texts,
        ansi.range(3).toDF("n"),
        expr("text RLIKE '^[0-9]$' AND bigint(text) = n"),
        "inner",
        strategy);
  }

  @ParameterizedTest
  @EnumSource(names = {"ISOLATE", "SALT"})
  void collatedKeysMatchAsSparkMatchesThem(JoinStrategy strategy) {
    assumeFalse(spark.version().startsWith("3."), "Collations came with Spark 4");
    Dataset<Row> lower = spark.range(9).selectExpr("id", "'abc' COLLATE UTF8_LCASE AS x");
    Dataset<Row> upper = spark.range(2).selectExpr("'ABC' COLLATE UTF8_LCASE AS y");

    assertThat(assertDropIn(lower, upper, expr("x = y"), "inner", strategy).count()).isEqualTo(18);
    assertThat(assertDropIn(lower, upper, expr("array(x) = array(y)"), "inner", strategy).count())
        .isEqualTo(18);
  }

  @Test
  void aSideThatCouldChangeIsNeverReadTwice() {
    Dataset<Row> left = spark.range(0, 9, 1, 2).selectExpr("id % 3 AS k", "id AS a");
    List<Dataset<Row>> unstable =
        List.of(
            left.filter(rand().lt(0.5)),
            left.limit(3),
            left.dropDuplicates("a"),
            left.groupBy("a").agg(expr("first(k) AS k")),
            spark
                .read()
                .jdbc(
                    "jdbc:h2:mem:joins",
                    "(SELECT X AS K FROM SYSTEM_RANGE(1, 3)) T",
                    new Properties()));
    for (Dataset<Row> side : unstable) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> using(side, right, "inner", JoinStrategy.ISOLATE))
          .withMessageContaining("twice");
      assertThat(Tuned.join(side, right).on("k").hotKeys(1).plan().strategy())
          .isIn(JoinStrategy.SALT, JoinStrategy.PLAIN);
    }
  }

  @Test
  void aRandomSideLosesAndDoublesNoRow() {
    Dataset<Row> random =
        spark.range(1000).selectExpr("id", "int(rand() * 2) AS k", "rand() AS noise");
    Dataset<Row> joined = using(random, spark.range(2).toDF("k"), "inner", JoinStrategy.SALT);

    assertThat(joined.select("id").collectAsList()).hasSize(1000).doesNotHaveDuplicates();
    assertThat(joined.queryExecution().optimizedPlan().toString())
        .contains("tuned_salt")
        .doesNotContainPattern("xxhash64\\([^)]*noise");
  }

  @Test
  void namedKeysSkipTheSearch() {
    Dataset<Row> pairs = left.selectExpr("k", "date'2026-01-01' AS day");
    JoinBuilder composite =
        Tuned.join(pairs, pairs)
            .on("k", "day")
            .type("left")
            .hotKeys(List.of("1", "2026-01-01"), RowFactory.create(2L, "2026-01-01"), null);

    assertThat(Work.of(spark, composite::plan).jobs()).isZero();
    assertThat(composite.plan().hotKeys()).isEqualTo(3);
    assertSameRows(
        composite.plan().dataset(), pairs.join(pairs, new String[] {"k", "day"}, "left"));
    assertThatIllegalArgumentException()
        .isThrownBy(composite.hotKeys(1)::plan)
        .withMessageContaining("2 columns");
    assertThatIllegalArgumentException()
        .isThrownBy(Tuned.join(left, right).on("k").hotKeys("one")::plan)
        .withMessageContaining("'one'");
  }

  @Test
  void whatCannotBeHelpedIsThePlainJoin() {
    Dataset<Row> stream = spark.readStream().format("rate").load().selectExpr("value AS k");
    Dataset<Row> off = TestSpark.session(Map.of("spark.tuned.enabled", "false")).range(9).toDF("k");
    List<JoinBuilder> joins =
        List.of(
            Tuned.join(left, right).on(left.col("k").lt(right.col("k"))),
            Tuned.join(stream, right).on("k"),
            Tuned.join(off, off).on("k"));

    assertThat(joins)
        .allMatch(join -> join.strategy(JoinStrategy.SALT).plan().strategy() == JoinStrategy.PLAIN);
  }

  @Test
  void mistakesAreNamedBeforeAnyJob() {
    Work work =
        Work.of(
            spark,
            () -> {
              assertThatThrownBy(() -> Tuned.saltedJoin(left, right, "kay"))
                  .hasMessageContaining("kay");
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> Tuned.join(left, right).type("lft"))
                  .withMessageContainingAll("'lft'", "left");
            });

    assertThat(work.jobs()).isZero();
    assertThat(Tuned.saltedJoin(left, right, new String[] {"K"}, " Left Outer").count())
        .isEqualTo(9);
  }
}
