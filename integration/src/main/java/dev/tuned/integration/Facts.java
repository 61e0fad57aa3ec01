package dev.tuned.integration;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The jobs' input, and the lines in which they tell what they saw. */
final class Facts {
  static final String PREFIX = "saw ";
  static final int ORDERS = 100_000;

  private Facts() {}

  /** Nine orders in ten belong to one customer. */
  static Dataset<Row> orders(SparkSession spark) {
    return spark
        .range(0, ORDERS, 1, 6)
        .selectExpr(
            "id",
            "if(id % 10 = 9, id, 0) AS customer_id",
            "id % 365 AS day",
            "id % 3 AS year",
            "md5(string(id)) AS receipt",
            "id AS amount");
  }

  static Dataset<Row> customers(SparkSession spark) {
    return spark.range(0, ORDERS, 1, 2).selectExpr("id AS customer_id", "id % 5 AS region");
  }

  /** Returns what is equal for the same rows in any order. */
  static Row digest(Dataset<Row> rows) {
    return rows.selectExpr("count(*)", "sum(hash(*))").first();
  }

  static void tell(String name, Object value) {
    System.out.println(PREFIX + name + "=" + value);
  }

  /** Tells how many rows there are, and how many different ids. */
  static void tellIds(String name, Dataset<Row> rows) {
    tell(name, rows.selectExpr("count(*)", "count(DISTINCT id)").first().mkString("/"));
  }
}
