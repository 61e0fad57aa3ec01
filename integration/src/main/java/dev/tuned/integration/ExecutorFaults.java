package dev.tuned.integration;

import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.decision.Decision;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.join.JoinStrategy;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/**
 * Loses an executor in each helper, and in a query that the rules rewrite. It needs the {@link
 * Saboteur} as a plugin.
 */
public final class ExecutorFaults {
  /** It has one row for each order, and several tasks write them. */
  private static final String REWRITABLE =
      """
      SELECT id, region, paid, (SELECT max(amount) FROM orders WHERE day < 9) AS early,
        (SELECT max(amount) FROM orders WHERE day > 99) AS late
      FROM orders
      JOIN (SELECT * FROM customers WHERE region IN (0, 4)) USING (customer_id)
      JOIN (SELECT region, count(amount) AS paid
            FROM orders JOIN customers USING (customer_id) GROUP BY region) USING (region)
      WHERE day IN (SELECT day FROM orders)
      DISTRIBUTE BY id
      """;

  private ExecutorFaults() {}

  private record Parcel(int number, List<String> contents) implements Serializable {}

  public static void main(String[] arguments) {
    Path folder = Path.of(arguments[0]);
    SparkSession spark = Tuned.session().getOrCreate();
    tellSettings(spark);
    Dataset<Row> orders = Facts.orders(spark);

    for (JoinStrategy strategy : List.of(JoinStrategy.SALT, JoinStrategy.ISOLATE)) {
      Dataset<Row> joined =
          Tuned.join(orders, Facts.customers(spark))
              .on("customer_id")
              .strategy(strategy)
              .plan()
              .dataset();
      survive(spark, folder, strategy.name(), joined.write()::parquet);
    }

    Dataset<Row> costly =
        orders.withColumn("digest", expr("sha2(sha2(receipt, 512), 256)")).select("id", "digest");
    try (CacheScope scope = Tuned.cache(costly).uses(9).open()) {
      costly.count();
      survive(spark, folder, "cache", costly.write()::parquet);
      Facts.tell("stored", scope.decision().stores());
    }

    survive(
        spark,
        folder,
        "write",
        path -> Tuned.write(orders).targetFileSize("400KB").partitionBy("year").parquet(path));
    surviveWithRules(spark, folder);
    spark.stop();
  }

  /** The tables are files, since only those may be read twice. */
  private static void surviveWithRules(SparkSession spark, Path folder) {
    String customers = folder.resolve("customers").toString();
    Facts.customers(spark).write().parquet(customers);
    spark.read().parquet(customers).createOrReplaceTempView("customers");
    spark.read().parquet(folder.resolve("write").toString()).createOrReplaceTempView("orders");

    spark.conf().set("spark.tuned.rules.forceApply", true);
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      survive(spark, folder, "rules", spark.sql(REWRITABLE).write()::parquet);
      Facts.tell(
          "fired",
          diagnosis.report().decisions().stream().map(Decision::helper).distinct().toList());
    }

    spark.conf().set("spark.tuned.enabled", false);
    Dataset<Row> written = spark.read().parquet(folder.resolve("rules").toString());
    Facts.tell(
        "rules give plain rows", Facts.digest(written).equals(Facts.digest(spark.sql(REWRITABLE))));
  }

  private static void survive(
      SparkSession spark, Path folder, String name, Consumer<String> write) {
    String path = folder.resolve(name).toString();
    Path marker = folder.resolve(name + "-killed");
    Saboteur.during(spark, marker, () -> write.accept(path));
    Facts.tell(name + " killed", Files.exists(marker));
    Facts.tellIds(name, spark.read().parquet(path));
  }

  private static void tellSettings(SparkSession spark) {
    Facts.tell("partitions", spark.conf().get("spark.sql.shuffle.partitions"));
    Facts.tell("codec", spark.conf().get("spark.io.compression.codec"));
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    Broadcast<List<String>> contents = context.broadcast(List.of("book"));
    JavaPairRDD<Integer, Parcel> shuffled =
        context
            .parallelize(List.of(new Parcel(1, List.of()), new Parcel(2, List.of())), 2)
            .mapToPair(empty -> new Tuple2<>(0, new Parcel(empty.number(), contents.value())))
            .reduceByKey((one, other) -> new Parcel(one.number() + other.number(), one.contents()));
    Facts.tell("parcels", shuffled.values().collect());
    Facts.tell("shuffled with", SparkEnv.get().serializer().getClass().getSimpleName());
    Facts.tell(
        "in effect",
        Tuned.session().explain().setting("spark.serializer").orElseThrow().tookEffect());
  }
}
