package dev.tuned.session;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The template brings Spark's Bloom filters to far more joins, so they must lose no row. */
class RuntimeFiltersTest {
  private static Dataset<Row> join(boolean filtered, String key, String condition) {
    SparkSession spark =
        TestSpark.session(
            Map.of(
                "spark.sql.autoBroadcastJoinThreshold",
                "-1",
                Template.FILTERED_SCAN_SIZE,
                filtered ? "1" : "10g"));
    Dataset<Row> facts = spark.range(0, 2_000, 1, 2).selectExpr("id", key + " AS k");
    Dataset<Row> few = spark.range(0, 40, 1, 2).filter(condition).selectExpr(key + " AS k");
    return facts.join(few, facts.col("k").equalTo(few.col("k"))).select("id");
  }

  private static void assertLosesNoRow(String key, String condition) {
    Dataset<Row> filtered = join(true, key, condition);
    assertSameRows(filtered, join(false, key, condition));
    assertThat(filtered.queryExecution().optimizedPlan().toString()).contains("might_contain");
  }

  @Test
  void theLargeSideIsThinnedBeforeItsShuffle() {
    Dataset<Row> joined = join(true, "id % 100", "id < 5");

    assertLosesNoRow("id % 100", "id < 5");
    assertThat(Work.of(joined.sparkSession(), joined::collectAsList).shuffledRows())
        .isBetween(100L, 200L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "double(elt(int(id % 10) + 1, '0.0', 'NaN', '1', '2', '3', '-0.0', 'NaN', null, '4', '5'))",
        "named_struct('a', id % 9, 'b', nullif(id % 2, 0))",
        "cast(id % 100 AS decimal(30, 5))"
      })
  void keysThatAreEqualInOtherBitsStillMatch(String key) {
    assertLosesNoRow(key, "id < 5");
  }

  /** Spark 4.1 injects no filter for this key, so only the rows are compared. */
  @Test
  void soDoArrays() {
    String key = "array(float(if(id < 5, '0.0', '-0.0')))";

    assertSameRows(join(true, key, "id < 5"), join(false, key, "id < 5"));
  }

  @Test
  void soDoKeysThatAreEqualByCollation() {
    assumeFalse(TestSpark.session().version().startsWith("3."));

    assertLosesNoRow("collate(if(id < 5, 'a', 'A') || id % 9, 'UTF8_LCASE')", "id < 5");
  }

  @Test
  void aRandomFilterGivesItsKeysToBothReads() {
    assertLosesNoRow("id % 100", "rand(7) < 0.3");
  }
}
