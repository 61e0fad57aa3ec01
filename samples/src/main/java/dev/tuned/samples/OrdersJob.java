package dev.tuned.samples;

import static org.apache.spark.sql.functions.sum;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import org.apache.spark.sql.SparkSession;

/** Enriches orders with their customers, writes two summaries, and keeps a Z-ordered table. */
public final class OrdersJob {
  private OrdersJob() {}

  /** Takes the folder that holds {@code orders} and {@code customers}, and a folder to write to. */
  public static void main(String[] arguments) {
    run(arguments[0], arguments[1]).stop();
  }

  @SuppressWarnings("try")
  static SparkSession run(String in, String out) {
    SparkSession spark = TunedDelta.session().appName("orders").getOrCreate();
    var orders = spark.read().parquet(in + "/orders");
    var customers = spark.read().parquet(in + "/customers");
    var enriched = Tuned.saltedJoin(orders, customers, new String[] {"customer_id"}, "left");
    var byDay = enriched.groupBy("day").agg(sum("amount").as("amount"));
    var byRegion = enriched.groupBy("region").agg(sum("amount").as("amount"));
    try (var cache = Tuned.cacheIfReused(enriched, byDay, byRegion, enriched)) {
      Tuned.write(byDay).parquet(out + "/by-day");
      Tuned.write(byRegion).parquet(out + "/by-region");
      Tuned.write(enriched)
          .format("delta")
          .partitionBy("year")
          .zOrderBy("customer_id")
          .save(out + "/orders");
    }
    return spark;
  }
}
