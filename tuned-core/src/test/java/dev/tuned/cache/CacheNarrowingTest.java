package dev.tuned.cache;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.input_file_name;
import static org.apache.spark.sql.functions.rand;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Only the needed columns and rows are stored, and every reader still gets plain Spark's rows. */
class CacheNarrowingTest extends CacheFixture {
  @TempDir Path folder;

  @Test
  void readersThatWereNotNamedGetEveryColumnAndRow() {
    Dataset<Row> shared = costly();
    Dataset<Row> low = shared.where("id < 60");
    shared.createOrReplaceTempView("s");
    List<String> readers =
        List.of(
            "SELECT * FROM s",
            "SELECT sum(twice), count(*) FROM s",
            "SELECT k FROM s WHERE id < 60 ORDER BY text LIMIT 12",
            "SELECT twice FROM s WHERE id < 60 OR k = 1",
            "SELECT count(*) FROM (SELECT DISTINCT * FROM s WHERE id < 60)",
            "SELECT rank() OVER (PARTITION BY k ORDER BY text) FROM s WHERE id < 60",
            "SELECT * FROM (SELECT id, count(*) OVER () FROM s) WHERE id < 60",
            "SELECT * FROM (SELECT id FROM s ORDER BY id DESC LIMIT 50) WHERE id < 60",
            "SELECT r.id FROM range(90) r LEFT JOIN s ON r.id = s.id WHERE s.id IS NULL",
            "SELECT k FROM s WHERE id < 60 AND EXISTS (SELECT 1 FROM range(3) r WHERE r.id * 200 = length(text))",
            "SELECT id FROM (SELECT id, text FROM s WHERE id < 60 EXCEPT SELECT 1L, 'other')",
            "SELECT k, sum(twice) FROM s WHERE id < 60 GROUP BY ROLLUP (k)",
            "SELECT k FROM (SELECT k, map(text, 1) AS unused FROM s) a WHERE k = 9",
            "SELECT k FROM (SELECT id, k, map(text, 1) AS unused FROM s) WHERE id < 60",
            "SELECT count(*) FROM s WHERE id < 60");
    var expected = readers.stream().map(query -> rows(spark.sql(query))).toList();
    try (CacheScope scope = open(shared, total(low), byKey(low))) {
      rows(total(low));
      for (int index = 0; index < readers.size(); index++) {
        assertThat(rows(spark.sql(readers.get(index))))
            .as(readers.get(index))
            .isEqualTo(expected.get(index));
      }
      assertThat(scope.report().hits()).as("the consumer, and three readers").isEqualTo(4);
    }
    spark.catalog().dropTempView("s");
  }

  @Test
  void onlyTheRowsThatAConsumerWantsAreComputed() {
    Dataset<Row> shared = costly();
    Dataset<Row> first = total(shared.where("id < 30"));
    Dataset<Row> second = total(shared.where("id >= 10").where("id < 40"));
    try (CacheScope scope = open(shared, first, second, total(shared.where("id < 30")))) {
      assertThat(value(first)).isEqualTo(870);
      assertThat(value(second)).isEqualTo(1470);
      assertThat(CALLS).hasValue(40);
      assertThat(scope.report().stored().bytes()).isLessThan(40 * 32);
    }
  }

  @Test
  void aFilterOnTheCostlyColumnNeedsNoMoreCalls() {
    Dataset<Row> shared = costly();
    Dataset<Row> low = total(shared.where("twice < 20"));
    Dataset<Row> high = total(shared.where("twice >= 180"));
    try (CacheScope scope = open(shared, low, high)) {
      assertThat(value(low)).isEqualTo(90);
      assertThat(value(high)).isEqualTo(1890);
      assertThat(CALLS).hasValue(100);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void aColumnIsNotComputedOnRowsThatItsReadersExclude() {
    Dataset<Row> shared =
        costly(TestSpark.session(Map.of("spark.sql.ansi.enabled", "true")))
            .selectExpr("*", "100 div k AS ratio");
    assertThatThrownBy(() -> value(shared.selectExpr("sum(ratio)")))
        .hasMessageContaining("DIVIDE_BY_ZERO");
    Dataset<Row> guarded = shared.where("k != 0").selectExpr("sum(ratio + twice)");
    long expected = value(guarded.select("*"));
    try (CacheScope scope = open(shared, guarded, total(shared), byKey(shared))) {
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(value(shared.where("k = 1").selectExpr("sum(ratio)"))).isEqualTo(2500);
      assertThat(value(guarded)).isEqualTo(expected);
      assertThat(scope.decision().columns()).containsExactly("k", "twice");
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }

  @Test
  void onlyTheNeededFieldsOfAStructAreStored() {
    Dataset<Row> shared =
        costly()
            .selectExpr("id", "k", "twice", "string(id) AS text")
            .selectExpr("if(k = 0, null, struct(id, text, k)) AS s", "twice");
    Dataset<Row> sums = shared.selectExpr("sum(twice)", "sum(s.k)");
    Dataset<Row> counts = shared.selectExpr("count(s.id)", "max(twice)");
    List<String> whole = rows(shared.select("s"));
    try (CacheScope scope = open(shared, sums, counts)) {
      assertThat(value(sums)).isEqualTo(9900);
      assertThat(rows(shared.select("s"))).isEqualTo(whole);
      assertThat(value(shared.selectExpr("count(s.text)"))).isEqualTo(75);
      assertThat(value(counts)).isEqualTo(75);
      assertThat(scope.report().hits()).isEqualTo(2);
      assertThat(scope.report().stored().bytes()).isLessThan(100 * 72);
    }
  }

  @Test
  void everyTypeOddNamesAndOrderSurvive() {
    Dataset<Row> shared =
        costly()
            .selectExpr(
                "twice AS `a.b c`",
                "id AS x",
                "k AS x",
                "null AS nothing",
                "map(id, array(text, null)) AS m",
                "cast(id AS decimal(38, 5)) AS d",
                "date'0001-01-01' AS day",
                "if(id = 7, repeat('x', 600000), null) AS big")
            .orderBy(col("`a.b c`").desc());
    List<Row> expected = shared.select("*").collectAsList();
    try (CacheScope scope = Tuned.cache(shared).uses(3).open()) {
      assertThat(shared.collectAsList()).isEqualTo(expected);
      assertThat(shared.select("*").collectAsList()).isEqualTo(expected);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void typedDatasetsAndCountsAloneWork() {
    Dataset<Long> shared =
        spark
            .range(100)
            .map(
                (MapFunction<Long, Long>)
                    id -> {
                      CALLS.incrementAndGet();
                      return id;
                    },
                Encoders.LONG());
    Dataset<Long> even = shared.filter((FilterFunction<Long>) id -> id % 2 == 0);
    try (CacheScope scope = open(shared, even, shared)) {
      assertThat(even.collectAsList()).hasSize(50);
      assertThat(shared.javaRDD().reduce(Long::sum)).isEqualTo(4950);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
    try (CacheScope scope = open(shared, shared.groupBy().count(), shared.groupBy().count())) {
      assertThat(shared.count() + shared.count()).isEqualTo(200);
      assertThat(scope.decision().columns()).isEmpty();
    }
    assertThat(CALLS).hasValue(200);
  }

  @Test
  void filtersDoNotShiftNondeterministicValues() {
    Dataset<Row> shared = costly().withColumn("inside", rand(1));
    Dataset<Row> inside = shared.where("id > 20").select("id", "twice", "inside");
    Dataset<Row> above = shared.withColumn("r", rand(2)).where("id > 30").select("twice", "r");
    var expected = List.of(rows(inside.select("*")), rows(above.select("*")));
    try (CacheScope scope = open(shared, inside, above, shared)) {
      assertThat(List.of(rows(inside), rows(above))).isEqualTo(expected);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void aReaderThatAsksForFileNamesGetsThem() {
    spark.range(100).write().parquet(folder + "/ids");
    Dataset<Row> shared = spark.read().parquet(folder + "/ids").withColumn("twice", counted("id"));
    try (CacheScope scope = Tuned.cache(shared).uses(3).open()) {
      rows(total(shared));
      assertThat(rows(shared.select(input_file_name()))).allMatch(row -> row.contains(".parquet"));
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }
}
