package dev.tuned.integration;

import dev.tuned.Tuned;
import dev.tuned.join.JoinStrategy;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Writes the sample's input, and tells whether the helpers left the plans alone. */
public final class SwitchedOff {
  private SwitchedOff() {}

  public static void main(String[] arguments) {
    SparkSession spark = Tuned.session().getOrCreate();
    Dataset<Row> orders = Facts.orders(spark);
    Dataset<Row> customers = Facts.customers(spark);
    Dataset<Row> joined =
        Tuned.smartRepartition(
            Tuned.join(orders, customers)
                .on("customer_id")
                .strategy(JoinStrategy.SALT)
                .plan()
                .dataset());
    Facts.tell("plain plan", joined.sameSemantics(orders.join(customers, "customer_id")));
    Facts.tell("serializer", spark.conf().get("spark.serializer", "unset"));
    Tuned.write(orders).parquet(arguments[0] + "/orders");
    Tuned.write(customers).parquet(arguments[0] + "/customers");
    spark.stop();
  }
}
