package dev.tuned.samples;

import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.join.JoinPlan;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The manual's examples, over a {@link Shop}. */
@SuppressWarnings("try")
record Examples(SparkSession spark, Dataset<Row> orders, Dataset<Row> customers, String out) {
  static Examples over(SparkSession spark, String shop, String out) {
    return new Examples(
        spark,
        spark.read().parquet(shop + "/orders"),
        spark.read().parquet(shop + "/customers"),
        out);
  }

  static SparkSession session() {
    SparkSession spark = Tuned.session().appName("orders").getOrCreate();
    return spark;
  }

  static SparkSession nativeSession() {
    SparkSession spark = Tuned.session().appName("orders").nativeEngine().getOrCreate();
    return spark;
  }

  static void explain() {
    System.out.println(Tuned.session().master("yarn").nodes(10, 16, "64g").explain());
  }

  Dataset<Row> join() {
    Dataset<Row> enriched = Tuned.saltedJoin(orders, customers, "customer_id");
    return enriched;
  }

  Dataset<Row> joinBuilder() {
    JoinPlan plan =
        Tuned.join(orders, customers).on("customer_id").type("left").hotKeys(1, null).plan();
    System.out.println(plan.strategy() + ": " + plan.reason());
    Dataset<Row> enriched = plan.dataset();
    return enriched;
  }

  Dataset<Row> topThree() {
    Dataset<Row> topThree =
        Tuned.saltedAggregate(orders)
            .by("customer_id")
            .partial(expr("slice(sort_array(collect_list(amount), false), 1, 3)").as("top"))
            .merge(expr("slice(sort_array(flatten(collect_list(top)), false), 1, 3)").as("top"));
    return topThree;
  }

  List<Dataset<Row>> repartition() {
    System.out.println(Tuned.estimateSize(orders.filter("amount > 1000")));
    Dataset<Row> even = Tuned.smartRepartition(orders);
    Dataset<Row> byCustomer =
        Tuned.repartition(orders).by("customer_id").targetSize("256MB").plan().dataset();
    return List.of(even, byCustomer);
  }

  void write() {
    Tuned.write(orders).partitionBy("year").sortBy("day").parquet(out + "/orders");
    Tuned.write(customers).bucketBy("customer_id").saveAsTable("customers");
  }

  void zOrderedWrite() {
    Tuned.write(orders).partitionBy("year").zOrderBy("customer_id", "day").parquet(out + "/by-key");
  }

  void cache() {
    Dataset<Row> enriched = orders.join(customers, "customer_id");
    Dataset<Row> byDay = enriched.groupBy("day").count();
    Dataset<Row> byRegion = enriched.groupBy("region").count();
    try (CacheScope scope = Tuned.cacheIfReused(enriched, byDay, byRegion)) {
      byDay.write().parquet(out + "/by-day");
      byRegion.write().parquet(out + "/by-region");
      System.out.println(scope.report());
    }
  }

  void twoSinks(Dataset<Row> batch) {
    try (CacheScope scope = Tuned.cache(batch).uses(2).open()) {
      batch.write().mode("append").parquet(out + "/archive");
      batch.write().mode("append").json(out + "/feed");
    }
  }

  void checkpoint() {
    try (var snapshot = Tuned.checkpoint(orders.distinct(), out + "/checkpoints")) {
      snapshot.dataset().write().parquet(out + "/distinct");
    }
  }

  void diagnose() {
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      orders.join(customers, "customer_id").write().parquet(out + "/enriched");
      Report report = diagnosis.report();
      report.findings().forEach(System.out::println);
      report.writeHtml(Path.of(out, "report.html"));
    }
  }

  List<Finding> check() {
    System.out.println(Tuned.skew(orders, "customer_id"));
    List<Finding> findings = Tuned.check(orders.crossJoin(customers)).findings("cartesian-join");
    return findings;
  }

  void before() {
    Dataset<Row> enriched = orders.join(customers, "customer_id").cache();
    enriched.groupBy("region").count().coalesce(1).write().parquet(out + "/regions");
    enriched.repartition(200).write().partitionBy("year").parquet(out + "/all");
    enriched.unpersist();
  }

  void after() {
    Dataset<Row> enriched = Tuned.saltedJoin(orders, customers, "customer_id");
    Dataset<Row> regions = enriched.groupBy("region").count();
    try (var cache = Tuned.cacheIfReused(enriched, regions, enriched)) {
      Tuned.write(regions).parquet(out + "/regions");
      Tuned.write(enriched).partitionBy("year").parquet(out + "/all");
    }
  }
}
