package dev.tuned.partition;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import dev.tuned.Tuned;
import dev.tuned.testing.Work;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

class ZOrderedWriteTest extends WriteFixture {
  private Dataset<Row> points(int rows, String x, String y, String day) {
    return spark
        .range(0, rows, 1, 3)
        .selectExpr("id", x + " AS x", y + " AS y", day + " AS day", RANDOM + " AS text");
  }

  /** Returns the share of a folder's files whose range of the column holds the value. */
  private double opened(String name, String column, String value) {
    return spark
        .read()
        .parquet(path(name))
        .groupBy("_metadata.file_path")
        .agg(
            expr(
                "coalesce(%s BETWEEN min(%s) AND max(%s), false) AS opened"
                    .formatted(value, column, column)))
        .selectExpr("avg(double(opened))")
        .first()
        .getDouble(0);
  }

  @Test
  void aLookUpByEitherColumnOpensAThirdOfEachDirectory() {
    // Each day has its own range of x, so cuts for the whole table would not do.
    Dataset<Row> rows =
        points(60_000, "pmod(hash(id), 1000) + id % 2 * 1000", "pmod(hash(id, 1), 1000)", "id % 2");

    Work work =
        Work.of(
            spark,
            () ->
                Tuned.write(rows)
                    .partitionBy("day")
                    .zOrderBy("X", "y")
                    .targetFileSize("140KB")
                    .parquet(path("out")));

    assertHolds("out", "parquet", rows.select("id", "x", "y", "text", "day"));
    assertThat(work.shuffledRows()).isEqualTo(60_000);
    assertThat(files("out/day=1").size()).isBetween(8, 10);
    assertThat(opened("out/day=0", "x", "500")).isBetween(0.1, 0.4);
    assertThat(opened("out/day=1", "x", "1500")).isBetween(0.1, 0.4);
    assertThat(opened("out/day=1", "y", "500")).isBetween(0.1, 0.4);
  }

  @Test
  void aHotKeyNullsAndLongPrefixesDoNotSpoilIt() {
    String prefix = "https://shop.example.com/catalog/products/v/";
    Dataset<Row> rows =
        points(
            40_000,
            "CASE WHEN id % 10 < 5 THEN 500 WHEN id % 10 > 5 THEN pmod(hash(id), 1000) END",
            "concat('" + prefix + "', md5(string(-id)))",
            "0");

    Tuned.write(rows).zOrderBy("x").targetFileSize("256KB").parquet(path("by x"));
    Tuned.write(rows)
        .zOrderBy("y", "x")
        .sortBy("id")
        .targetFileSize("256KB")
        .parquet(path("by both"));

    assertHolds("by x", "parquet", rows);
    assertHolds("by both", "parquet", rows);
    assertThat(opened("by x", "x", "499") * files("by x").size()).isCloseTo(1, within(0.01));
    assertThat(opened("by x", "x", "500") * files("by x").size()).isGreaterThan(2.5);
    assertThat(opened("by both", "y", "'" + prefix + "8'")).isBetween(0.05, 0.45);
    assertThat(opened("by both", "x", "250")).isBetween(0.05, 0.45);
  }

  @Test
  void manySmallDirectoriesGetAFileEachAndAnyKeyTypeWorks() {
    Dataset<Row> rows =
        points(3000, "decimal(id)", "timestamp_seconds(id)", "id % 40")
            .selectExpr(
                "id",
                "x",
                "y",
                "if(id = 1, double('NaN'), -0.0d) AS z",
                "binary(text) AS b",
                "day");

    Tuned.write(rows).partitionBy("day").zOrderBy("x").parquet(path("small"));
    Tuned.write(rows).zOrderBy("z", "b", "y", "x").targetFileSize("8KB").parquet(path("types"));
    Tuned.write(rows.filter("hash(id) = 7")).zOrderBy("x").parquet(path("empty"));

    assertThat(files("small")).hasSize(40);
    assertHolds("types", "parquet", rows);
    assertThat(files("types").size()).isGreaterThan(8);
    assertThat(spark.read().parquet(path("empty")).count()).isZero();
  }

  @Test
  void mistakesAreNamedAndTheOutputStays() {
    Dataset<Row> rows = points(10, "id", "array(id)", "0");
    rows.write().parquet(path("out"));

    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.write(rows).zOrderBy("y"))
        .withMessageContainingAll("'y'", "array");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Tuned.write(rows).zOrderBy("x", "X"))
        .withMessageContaining("twice");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                Tuned.write(rows)
                    .mode("overwrite")
                    .partitionBy("day")
                    .zOrderBy("day")
                    .parquet(path("out")))
        .withMessageContaining("partition column");
    assertHolds("out", "parquet", rows);
  }
}
