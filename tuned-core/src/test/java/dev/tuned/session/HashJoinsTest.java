package dev.tuned.session;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.spark.HashJoins;
import dev.tuned.testing.TestSpark;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HashJoinsTest {
  @ParameterizedTest
  @CsvSource({
    "left, 1000, 50000, 0, BroadcastHashJoin",
    "left, 1000, 50000, 64m, ShuffledHashJoin",
    "left_semi, 1000, 50000, 64m, ShuffledHashJoin",
    "left, 50000, 1000, 64m, BroadcastHashJoin"
  })
  void theRaisedThresholdNeverBroadcastsTheLargerSide(
      String type, int leftRows, int rightRows, String tableLimit, String operator) {
    assumeFalse(
        TestSpark.session().version().startsWith("4.3") && operator.equals("ShuffledHashJoin"),
        "It has no hint that prefers a hash join");
    SparkSession spark =
        TestSpark.session(
            Map.of(
                "spark.sql.autoBroadcastJoinThreshold",
                "1",
                "spark.sql.adaptive.autoBroadcastJoinThreshold",
                "50m",
                HashJoins.TABLE_LIMIT,
                tableLimit));
    Dataset<Row> right = spark.range(rightRows).selectExpr("id", "id AS copy");
    Dataset<Row> joined = spark.range(leftRows).join(right, new String[] {"id"}, type);

    assertThat(joined.collectAsList()).hasSize(leftRows);
    assertThat(
            joined
                .queryExecution()
                .executedPlan()
                .toString()
                .replaceFirst("(?s).*?(\\w+Join).*", "$1"))
        .isEqualTo(operator);
  }
}
