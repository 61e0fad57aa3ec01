package dev.tuned.samples;

import org.apache.spark.sql.SparkSession;

/** TPC-H orders and customers, skewed as a shop's are. */
public final class Shop {
  /** The account that every guest's order is booked to. */
  public static final long GUEST = 1;

  private Shop() {}

  /** Writes {@code orders} and {@code customers}. Scale 1 has 1.5 million and 150,000 of them. */
  public static void generate(SparkSession spark, String folder, double scale) {
    String customer =
        """
        CASE WHEN pmod(hash(o_orderkey), 10) < 5 THEN %s
             WHEN pmod(hash(o_orderkey), 10) < 6 THEN null
             ELSE 1 + floor(%s * pow(pmod(xxhash64(o_orderkey), 1000000) / 1e6, 3)) END
        """
            .formatted(GUEST, Math.round(150_000 * scale));
    TpchTables.generate(spark, "orders", scale)
        .selectExpr(
            "o_orderkey AS order_id",
            customer + " AS customer_id",
            "o_orderdate AS day",
            "year(o_orderdate) AS year",
            "o_totalprice AS amount",
            "o_orderpriority AS priority")
        .write()
        .parquet(folder + "/orders");
    TpchTables.generate(spark, "customer", scale)
        .selectExpr(
            "c_custkey AS customer_id",
            "c_name AS name",
            "c_address AS address",
            "c_nationkey % 5 AS region",
            "c_mktsegment AS segment")
        .write()
        .parquet(folder + "/customers");
  }
}
