package dev.tuned.integration;

import dev.tuned.delta.TunedDelta;
import org.apache.spark.sql.SparkSession;

/** Tells what the sample wrote to a folder. */
public final class SampleOutput {
  private SampleOutput() {}

  public static void main(String[] arguments) {
    SparkSession spark = TunedDelta.session().master("local[2]").getOrCreate();
    Facts.tellIds("orders", spark.read().format("delta").load(arguments[0] + "/orders"));
    Facts.tell(
        "amount",
        spark.read().parquet(arguments[0] + "/by-day").selectExpr("sum(amount)").first().get(0));
    spark.stop();
  }
}
