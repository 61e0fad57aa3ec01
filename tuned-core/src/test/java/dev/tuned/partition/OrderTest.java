package dev.tuned.partition;

import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Named.named;

import dev.tuned.Tuned;
import dev.tuned.testing.Work;
import java.util.Comparator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Whatever order plain Spark keeps, a write and a repartition keep too. */
class OrderTest extends WriteFixture {
  private final Dataset<Row> totals =
      rows(3000, 4, RANDOM).groupBy("text").agg(expr("sum(id) AS id"));

  @AfterEach
  void dropCaches() {
    spark.catalog().clearCache();
  }

  static Stream<Named<UnaryOperator<Dataset<Row>>>> sorts() {
    return Stream.of(
        named("coalesce", rows -> rows.sort("id").coalesce(1)),
        named("limit", rows -> rows.sort("id").limit(100)),
        named("offset", rows -> rows.sort("id").offset(10).filter("id % 2 = 0")),
        named("view", rows -> sql(rows.sort("id"), "SELECT * FROM input")),
        named(
            "WITH",
            rows -> sql(rows, "WITH t AS (FROM input SELECT *) FROM t SELECT * ORDER BY id")),
        named("in WITH", rows -> sql(rows, "WITH t AS (SELECT * FROM input ORDER BY id) TABLE t")),
        named("within", rows -> rows.coalesce(1).sortWithinPartitions("id").limit(100)),
        named("map", rows -> rows.sort("id").map((MapFunction<Row, Row>) it -> it, rows.encoder())),
        named("explode", rows -> rows.sort("id").selectExpr("id", "explode(array(1, 2)) AS n")),
        named("union", rows -> rows.sort("id").union(rows.sort(col("id").desc()))),
        named("observe", rows -> rows.sort("id").observe("rows", expr("count(1)"))),
        named("cache", rows -> rows.sort("id").cache().join(broadcast(ids(rows)), "id")),
        named("checkpoint", rows -> rows.sort("id").localCheckpoint()),
        named(
            "its RDD",
            rows -> rows.sparkSession().createDataFrame(rows.sort("id").javaRDD(), rows.schema())),
        named(
            "a sorted RDD",
            rows ->
                rows.sparkSession()
                    .createDataFrame(
                        rows.javaRDD().sortBy(row -> row.getLong(1), true, 3), rows.schema())));
  }

  private static Dataset<Row> sql(Dataset<Row> input, String query) {
    input.createOrReplaceTempView("input");
    return input.sparkSession().sql(query);
  }

  private static Dataset<Long> ids(Dataset<Row> rows) {
    return rows.sparkSession().range(2000);
  }

  @ParameterizedTest
  @MethodSource("sorts")
  void sortedStaysSorted(UnaryOperator<Dataset<Row>> sort) {
    Dataset<Row> sorted = sort.apply(totals);
    List<Long> expected = idsOf(sorted.collectAsList());

    Tuned.write(sorted).targetFileSize("32KB").parquet(path("out"));

    assertThat(idsInFiles("out")).isNotEmpty().isEqualTo(expected);
    assertThat(Tuned.repartition(sorted).targetSize("4KB").plan().dataset()).isSameAs(sorted);
  }

  @Test
  void aSortThatPlainSparkLosesDoesNotStopTheSizing() {
    rows(3000, 4, RANDOM).write().parquet(path("in"));
    Dataset<Row> input = spark.read().parquet(path("in"));
    Dataset<Row> top = input.sort("text").limit(10).select("id");

    assertThat(
            List.of(
                input.sort("id").groupBy("text").count(),
                input.sort("id").repartition(40),
                input.join(broadcast(top), "id")))
        .allSatisfy(
            rows -> assertThat(Tuned.repartition(rows).plan().reason()).doesNotContain("sort"));
  }

  @Test
  void aCachedSortIsWrittenFromItsCache() {
    Dataset<Row> cached = rows(40_000, 2, RANDOM).sort("text").cache();
    cached.count();

    assertThat(Work.of(spark, () -> writer(cached).parquet(path("out"))).shuffledRows()).isZero();
  }

  private List<Long> idsInFiles(String name) {
    return idsOf(
        spark
            .read()
            .parquet(path(name))
            .select("id", "_metadata.file_name", "_metadata.row_index")
            .collectAsList()
            .stream()
            .sorted(
                Comparator.<Row, String>comparing(row -> row.getString(1))
                    .thenComparing(row -> row.getLong(2)))
            .toList());
  }

  private static List<Long> idsOf(List<Row> rows) {
    return rows.stream().map(row -> row.<Long>getAs("id")).toList();
  }
}
