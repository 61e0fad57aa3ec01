package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.SHUFFLED;
import static dev.tuned.diagnose.planted.Jobs.TASKS;
import static dev.tuned.diagnose.planted.Jobs.TIME;
import static dev.tuned.diagnose.planted.Jobs.byUdf;
import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.compared;
import static dev.tuned.diagnose.planted.Jobs.digest;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.followed;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.only;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.approx_count_distinct;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.countDistinct;
import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.tuned.Tuned;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.QuerySummary.PlanStep;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.Severity;
import dev.tuned.testing.TestSpark;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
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

  private static long pairs(List<PlanStep> plan) {
    return IntStream.range(0, plan.size())
        .filter(at -> plan.get(at).operator().contains("NestedLoop"))
        .mapToLong(
            at ->
                plan.stream()
                    .skip(at + 1L)
                    .filter(input -> input.depth() == plan.get(at).depth() + 1)
                    .limit(2)
                    .mapToLong(PlanStep::rows)
                    .reduce(1, Math::multiplyExact))
        .sum();
  }

  private Dataset<Row> ids(long count) {
    return spark.range(0, count, 1, 2).toDF();
  }

  /** The pairs of rows that joins with no key compare. */
  private static long pairsCompared(Report report) {
    return report.queries().stream().mapToLong(query -> pairs(query.plan())).sum();
  }

  @Test
  void groupByKeyOnAnRdd() {
    JavaPairRDD<Long, Long> pairs =
        spark.range(0, 60_000, 1, 2).javaRDD().mapToPair(id -> new Tuple2<>(id % 100, id));

    Finding finding =
        followed(
            "group-by-key",
            spark,
            () ->
                pairs
                    .groupByKey()
                    .mapValues(
                        ids ->
                            StreamSupport.stream(ids.spliterator(), false)
                                .mapToLong(id -> id)
                                .sum())
                    .collectAsMap(),
            () -> pairs.reduceByKey(Long::sum).collectAsMap(),
            SHUFFLED);

    assertThat(finding.evidence()).contains("60,000 rows");
    assertThat(finding.codeLine()).startsWith("PlantedQueriesTest.java:");
  }

  @Test
  void groupByKeyOnADataset() {
    Dataset<Long> firsts =
        spark
            .range(0, 60_000, 1, 2)
            .groupByKey((MapFunction<Long, Long>) id -> id % 100, Encoders.LONG())
            .mapGroups(
                (MapGroupsFunction<Long, Long, Long>)
                    (key, ids) -> Collections.min(Lists.newArrayList(ids)),
                Encoders.LONG());

    Dataset<Row> least = ids(60_000).groupBy(expr("id % 100")).min("id").select("min(id)");

    assertThat(followed("group-by-key", firsts, least, SHUFFLED).remedy()).contains("reduceGroups");
    assertThat(Tuned.check(firsts).findings("group-by-key")).hasSize(1);
  }

  @Test
  void missedBroadcast() {
    SparkSession never = TestSpark.session(Map.of("spark.sql.autoBroadcastJoinThreshold", "-1"));
    Dataset<Row> large = never.range(0, 400_000, 1, 2).withColumn("k", expr("id % 1000"));
    Dataset<Row> small = never.range(1_000).toDF("k");

    Finding finding =
        followed(
            "missed-broadcast",
            large.join(small, "k"),
            large.join(broadcast(small), "k"),
            SHUFFLED);

    assertThat(finding.remedy()).contains("right side");
  }

  @Test
  void cartesianJoin() {
    Dataset<Row> points = ids(4_000).toDF("point");
    Dataset<Row> ranges = ids(4_000).toDF("start");
    Column within = expr("point >= start and point < start + 3");
    Dataset<Row> bucketed =
        points
            .join(
                ranges.selectExpr(
                    "start", "explode(sequence(start div 10, (start + 3) div 10)) bucket"),
                within.and(expr("bucket = point div 10")))
            .drop("bucket");

    Finding nested =
        followed(
            "cartesian-join",
            points.join(ranges, within),
            bucketed,
            PlantedQueriesTest::pairsCompared);
    Finding product =
        drawn(
            "cartesian-join",
            spark,
            () -> run(points.join(ranges.hint("shuffle_replicate_nl"), within)));

    assertThat(nested.evidence()).contains("16,000,000 pairs", "kept 11,997");
    assertThat(nested.remedy()).contains("explode(sequence(", "rangeJoin");
    assertThat(product.evidence()).isEqualTo(nested.evidence());
  }

  @Test
  void joinOnOneKeyOrAnother() {
    Dataset<Row> left = ids(4_000).selectExpr("nullif(id, 7) a", "id div 2 c");
    Dataset<Row> right = ids(4_000).selectExpr("id b", "id div 3 d");
    Dataset<Row> twoJoins =
        left.join(right, expr("a = b"))
            .unionAll(left.join(right, expr("c = d and (a = b) is not true")));

    Finding finding =
        followed(
            "cartesian-join",
            left.join(right, expr("a = b or c = d")),
            twoJoins,
            PlantedQueriesTest::pairsCompared);

    assertThat(finding.remedy()).contains("UNION ALL", "IS NOT TRUE");
    assertThat(finding.tunedRule()).isEqualTo("orJoin");
  }

  @Test
  void notInOnTwoColumns() {
    String with =
        "with l as (select nullif(id, -1) a, nullif(id % 9, -1) b from range(4000)), r as (select id c, id % 7 d from range(4000)) select * from l where ";

    Finding finding =
        followed(
            "cartesian-join",
            spark.sql(with + "(a, b) not in (select c, d from r)"),
            spark.sql(with + "not exists (select 1 from r where a = c and b = d)"),
            PlantedQueriesTest::pairsCompared);

    assertThat(finding.remedy()).contains("NOT EXISTS", "notIn");
  }

  @Test
  void selfJoinThatExplodes() {
    Dataset<Row> visits = ids(8_000).selectExpr("id % 10 page", "id");
    Dataset<Row> perPage = visits.groupBy("page").count();

    Finding finding =
        followed(
            "exploding-join",
            visits.join(visits.toDF("page", "other"), "page").groupBy("page").count(),
            visits.join(perPage, "page").groupBy("page").sum("count"),
            TIME);

    assertThat(finding.evidence()).contains("on page made 6,400,000 rows from 8,000 and 8,000");
    assertThat(finding.tunedRule()).isEqualTo("earlyAggregate");
  }

  @Test
  void listOfOneKeysRows() {
    SparkSession unmerged =
        TestSpark.session(Map.of("spark.sql.adaptive.coalescePartitions.enabled", "false"));
    Dataset<Row> events =
        unmerged.range(0, 600_000, 1, 2).selectExpr("if(id % 1000 = 0, id, 0) k", "id");

    Finding finding =
        followed(
            "large-group",
            events.groupBy("k").agg(expr("size(collect_list(id))")),
            events.groupBy("k").count(),
            SHUFFLED);

    assertThat(finding.evidence()).contains("collect_list by k");
  }

  @Test
  void countInALoop() {
    Dataset<Row> days = spark.range(0, 100, 1, 1).selectExpr("id % 20 day");

    Finding finding =
        followed(
            "repeated-action",
            spark,
            () ->
                IntStream.range(0, 20).mapToObj(day -> days.where("day = " + day).count()).toList(),
            () ->
                days.groupBy("day").count().collectAsList().stream()
                    .map(row -> row.getLong(1))
                    .toList(),
            TASKS);

    assertThat(finding.evidence()).contains("count ran 20 times");
  }

  @Test
  void withColumnInALoop() {
    Map<String, Column> columns = new LinkedHashMap<>();
    IntStream.range(0, 100).forEach(n -> columns.put("c" + n, col("id").plus(n)));
    Dataset<Row> stacked = ids(10);
    for (var column : columns.entrySet()) {
      stacked = stacked.withColumn(column.getKey(), column.getValue());
    }
    Dataset<Row> planted = stacked;
    Dataset<Row> flat = ids(10).withColumns(columns).selectExpr(planted.columns());

    assertThat(only("driver-time", live(spark, () -> run(planted))).remedy())
        .contains("withColumns");
    assertThat(Tuned.check(planted).findings("driver-time")).hasSize(1);
    assertThat(live(spark, () -> run(flat)).findings()).isEmpty();
    assertThat(digest(flat)).isEqualTo(digest(planted));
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
    Finding finding = drawn("udf", spark, () -> run(ids(200_000).select(byUdf(col("id")))));

    assertThat(finding.severity()).isEqualTo(Severity.INFO);
    cleared("udf", spark, () -> run(ids(200_000).selectExpr("id + 0")));
  }

  @Test
  void exactDistinct() {
    Dataset<Row> ids = ids(500_000).selectExpr("xxhash64(id) as id");

    List<Long> counts = new ArrayList<>();
    Function<Column, Report> counting =
        count -> report(spark, () -> counts.add(ids.agg(count).first().getLong(0)));

    Finding finding =
        compared(
            "exact-distinct",
            counting.apply(countDistinct("id")),
            counting.apply(approx_count_distinct("id")),
            SHUFFLED);

    assertThat(finding.evidence()).contains("500,000 values");
    assertThat(counts.get(1)).isBetween(450_000L, 550_000L);
  }
}
