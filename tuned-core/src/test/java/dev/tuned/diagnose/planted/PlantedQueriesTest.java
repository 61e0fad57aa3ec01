package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.run;
import static dev.tuned.diagnose.planted.Jobs.slowly;
import static org.apache.spark.sql.functions.approx_count_distinct;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.countDistinct;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.testing.TestSpark;
import java.util.Map;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.api.java.function.MapGroupsFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

class PlantedQueriesTest {
  private final SparkSession spark = TestSpark.session();

  private Dataset<Row> ids(long count) {
    return spark.range(0, count, 1, 2).toDF();
  }

  @Test
  void groupByKeyOnAnRdd() {
    JavaPairRDD<Long, Long> pairs =
        spark.range(0, 60_000, 1, 2).javaRDD().mapToPair(id -> new Tuple2<>(id % 100, id));

    Finding finding = drawn("group-by-key", spark, () -> pairs.groupByKey().count());

    assertThat(finding.evidence()).contains("60,000 rows");
    assertThat(finding.codeLine()).startsWith("PlantedQueriesTest.java:");
    cleared("group-by-key", spark, () -> pairs.reduceByKey(Long::sum).count());
  }

  @Test
  void groupByKeyOnADataset() {
    Dataset<Long> firsts =
        spark
            .range(0, 60_000, 1, 2)
            .groupByKey((MapFunction<Long, Long>) id -> id % 100, Encoders.LONG())
            .mapGroups(
                (MapGroupsFunction<Long, Long, Long>) (key, ids) -> ids.next(), Encoders.LONG());

    assertThat(drawn("group-by-key", spark, () -> run(firsts)).remedy()).contains("reduceGroups");
    assertThat(Tuned.check(firsts).findings("group-by-key")).hasSize(1);
    cleared("group-by-key", spark, () -> run(ids(60_000).groupBy(expr("id % 100")).min("id")));
  }

  @Test
  void missedBroadcast() {
    SparkSession never = TestSpark.session(Map.of("spark.sql.autoBroadcastJoinThreshold", "-1"));
    Dataset<Row> large = never.range(0, 400_000, 1, 2).withColumn("k", expr("id % 1000"));
    Dataset<Row> small = never.range(1_000).toDF("k");

    Finding finding = drawn("missed-broadcast", never, () -> run(large.join(small, "k")));

    assertThat(finding.remedy()).contains("right side");
    cleared("missed-broadcast", never, () -> run(large.join(broadcast(small), "k")));
  }

  @Test
  void cartesianJoin() {
    Dataset<Row> points = ids(4_000).toDF("point");
    Dataset<Row> ranges = ids(4_000).toDF("start");
    Column within = expr("point >= start and point < start + 1");

    Finding nested = drawn("cartesian-join", spark, () -> run(points.join(ranges, within)));
    Finding product =
        drawn(
            "cartesian-join",
            spark,
            () -> run(points.join(ranges.hint("shuffle_replicate_nl"), within)));

    assertThat(nested.evidence()).contains("16,000,000 pairs", "kept 4,000");
    assertThat(product.evidence()).isEqualTo(nested.evidence());
    Column bucketed = within.and(expr("point div 10 = start div 10"));
    cleared("cartesian-join", spark, () -> run(points.join(ranges, bucketed)));
  }

  @Test
  void largeCollect() {
    Dataset<Row> wide = ids(20_000).selectExpr("transform(sequence(1, 128), n -> xxhash64(id, n))");

    Finding finding = drawn("large-collect", spark, wide::collectAsList);

    assertThat(finding.evidence()).contains("MB to the driver");
    cleared("large-collect", spark, () -> wide.limit(10).collectAsList());
  }

  @Test
  void udfInACostlyStage() {
    Finding finding = drawn("udf", spark, () -> run(ids(200_000).select(slowly(col("id")))));

    assertThat(finding.severity()).isEqualTo(Severity.INFO);
    cleared("udf", spark, () -> run(ids(200_000).selectExpr("id + 0")));
  }

  @Test
  void exactDistinct() {
    Dataset<Row> ids = ids(500_000).selectExpr("xxhash64(id) as id");

    Finding finding = drawn("exact-distinct", spark, () -> run(ids.agg(countDistinct("id"))));

    assertThat(finding.evidence()).contains("500,000 values");
    cleared("exact-distinct", spark, () -> run(ids.agg(approx_count_distinct("id"))));
  }
}
