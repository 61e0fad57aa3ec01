package dev.tuned.join;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A salt is made only of columns that a retried task computes alike, and that are safe to read. */
class SaltTest {
  private final SparkSession spark = TestSpark.session(Map.of("spark.sql.ansi.enabled", "true"));
  private final Dataset<Row> keys = spark.range(3).toDF("k");
  private final Dataset<Row> stable =
      spark.range(0, 300, 1, 2).selectExpr("id div 999 AS k", "id AS v");
  @TempDir Path folder;

  private Dataset<Row> joined(Dataset<Row> hot, String type, JoinStrategy strategy) {
    return Tuned.join(hot, keys).on("k").type(type).hotKeys(0).strategy(strategy).plan().dataset();
  }

  private static Dataset<Row> counted(Dataset<Row> rows) {
    return Tuned.saltedAggregate(rows)
        .by("k")
        .partial(expr("count(*) AS n"))
        .merge(expr("sum(n) AS n"));
  }

  private static String plan(Dataset<Row> dataset) {
    return dataset.queryExecution().optimizedPlan().toString();
  }

  private Dataset<Row> withUuids() {
    JavaRDD<Row> rows =
        stable.javaRDD().map(row -> RowFactory.create(0L, UUID.randomUUID().toString()));
    return spark.createDataFrame(rows, StructType.fromDDL("k BIGINT, v STRING"));
  }

  @Test
  void noSaltReadsAColumnThatARetryMayChange() {
    Dataset<Row> uuids = withUuids();
    String now = "(SELECT X - X AS \"k\", LOCALTIMESTAMP AS \"v\" FROM SYSTEM_RANGE(1, 9)) T";
    Dataset<Row> pickedPartners =
        spark
            .range(9)
            .selectExpr("id div 999 AS k", "id")
            .join(stable.drop("k").sample(0.5), expr("id = v"), "left")
            .drop("id");
    List<Dataset<Row>> inputs =
        List.of(
            uuids,
            withUuids().cache(),
            uuids.selectExpr("k", "length(v) AS v").distinct(),
            stable.selectExpr("k", "string(v) AS v").union(uuids),
            spark.read().jdbc("jdbc:h2:mem:salts", now, new Properties()),
            stable.selectExpr("k", "reflect('java.lang.System', 'nanoTime') AS v"),
            stable.repartition(4).limit(100),
            pickedPartners);
    String saltOfV = "xxhash64\\([^)]*\\bv#";

    assertThat(plan(joined(stable, "inner", JoinStrategy.SALT))).containsPattern(saltOfV);
    for (Dataset<Row> input : inputs) {
      assertThat(plan(joined(input, "inner", JoinStrategy.SALT))).doesNotContainPattern(saltOfV);
      assertThat(plan(counted(input))).doesNotContainPattern(saltOfV);
    }
    spark.catalog().clearCache();
  }

  @Test
  void theColumnsOfAWithQueryAreJudgedByItsDefinition() {
    Dataset<Row> hot =
        spark.sql(
            "WITH t AS (SELECT id div 999 k, id v, rand() noise FROM range(300)) SELECT * FROM t");
    Dataset<Row> joined = joined(hot, "inner", JoinStrategy.SALT);

    assertThat(joined.select("v").collectAsList()).hasSize(300).doesNotHaveDuplicates();
    assertThat(JoinTesting.largestTaskShare(joined)).isLessThan(0.5);
    assertThat(plan(joined)).doesNotContainPattern("xxhash64\\([^)]*noise");
  }

  @Test
  void aSaltDoesNotComputeAColumnThatCanFail() {
    Dataset<Row> hot = stable.selectExpr("k", "100 / v AS ratio");

    assertThat(joined(hot, "inner", JoinStrategy.SALT).count()).isEqualTo(300);
    assertSameRows(counted(hot.limit(300)), hot.groupBy("k").agg(expr("count(*) AS n")));
  }

  @Test
  void aSaltDoesNotParseAFieldThatWouldDropItsRow() throws IOException {
    Path file = Files.write(folder.resolve("rows.csv"), List.of("0,1", "0,two", "0,3"));
    Dataset<Row> csv =
        spark.read().schema("k BIGINT, v INT").option("mode", "DROPMALFORMED").csv(file.toString());

    assertThat(joined(csv, "inner", JoinStrategy.SALT).count()).isEqualTo(3);
    assertSameRows(
        Tuned.join(keys, csv).on("k").type("left").hotKeys(0).plan().dataset().select("k"),
        keys.join(csv, new String[] {"k"}, "left").select("k"));
  }

  @Test
  void aKeyThatFailsInPlainSparkFailsHereAndAGuardedOneDoesNot() {
    Dataset<Row> texts = spark.range(9).selectExpr("id", "if(id = 7, 'oops', '0') AS k");
    Dataset<Row> guarded =
        texts.join(spark.range(5), "id").selectExpr("id", "CAST(k AS BIGINT) AS k");

    for (JoinStrategy strategy : List.of(JoinStrategy.ISOLATE, JoinStrategy.SALT)) {
      assertThatThrownBy(() -> joined(texts, "inner", strategy).collectAsList())
          .hasStackTraceContaining("CAST_INVALID_INPUT");
      assertSameRows(
          joined(guarded, "left", strategy), guarded.join(keys, new String[] {"k"}, "left"));
    }
  }
}
