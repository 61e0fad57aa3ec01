package dev.tuned.integration;

import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.sum;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.cache.Checkpoint;
import dev.tuned.delta.TunedDelta;
import dev.tuned.diagnose.Diagnosis;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Calls every helper from a Spark Connect client, which has none of Spark's engine. */
public final class ConnectClient {
  private ConnectClient() {}

  public static void main(String[] arguments) {
    SparkSession spark = Tuned.session().getOrCreate();
    String folder = arguments[0];
    Dataset<Row> orders = Facts.orders(spark);

    Facts.tellIds("join", Tuned.saltedJoin(orders, Facts.customers(spark), "customer_id"));
    Facts.tellIds("repartition", Tuned.smartRepartition(orders, "year"));
    Facts.tell(
        "groups",
        Tuned.saltedAggregate(orders)
            .by("year")
            .partial(count("id").as("n"))
            .merge(sum("n"))
            .count());
    Facts.tell("estimate", Tuned.estimateSize(orders));
    try (CacheScope scope = Tuned.cacheIfReused(orders, orders, orders)) {
      Facts.tell("cache", scope.decision().reason());
      Tuned.write(orders).partitionBy("year").sortBy("id").parquet(folder + "/out");
    }
    Facts.tellIds("write", spark.read().parquet(folder + "/out"));
    try (Checkpoint<Row> snapshot = Tuned.checkpoint(orders, folder)) {
      Facts.tellIds("checkpoint", snapshot.dataset());
    }
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      Facts.tell("diagnose", diagnosis.report().gaps());
    }
    Facts.tell("check", Tuned.check(orders).gaps());
    tellRefusal("skew", () -> Tuned.skew(orders));
    tellRefusal("delta", () -> TunedDelta.forPath(spark, folder));
    spark.stop();
  }

  private static void tellRefusal(String name, Runnable call) {
    try {
      call.run();
    } catch (IllegalArgumentException | IllegalStateException e) {
      Facts.tell(name, e);
    }
  }
}
