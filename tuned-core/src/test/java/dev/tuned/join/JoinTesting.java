package dev.tuned.join;

import static org.apache.spark.sql.functions.spark_partition_id;

import dev.tuned.testing.TestSpark;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Inputs and measures that the join tests share. */
final class JoinTesting {
  static final List<String> TYPES = List.of("inner", "left", "right", "full", "semi", "anti");

  private JoinTesting() {}

  /** Returns a session in which small inputs behave like large ones: Spark broadcasts nothing. */
  static SparkSession shuffling() {
    return TestSpark.session(
        Map.of(
            "spark.sql.autoBroadcastJoinThreshold", "1",
            "spark.sql.adaptive.coalescePartitions.enabled", "false"));
  }

  /** Returns facts of which nine in ten have the key zero. */
  static Dataset<Row> hotFacts(SparkSession spark, long rows) {
    return spark.range(0, rows, 1, 10).selectExpr("id", "if(id % 10 = 9, id, 0) AS k");
  }

  static Dataset<Row> dimension(SparkSession spark, long rows) {
    return spark.range(0, rows, 1, 2).selectExpr("id AS k", "id * 2 AS value");
  }

  static double largestTaskShare(Dataset<Row> result) {
    var counts =
        result.groupBy(spark_partition_id()).count().collectAsList().stream()
            .mapToLong(row -> row.getLong(1))
            .summaryStatistics();
    return (double) counts.getMax() / counts.getSum();
  }
}
