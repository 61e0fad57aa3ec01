package dev.tuned.samples.bench;

import com.google.common.collect.ImmutableMap;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;

/**
 * SQL of the kind that ETL jobs run each day. A rule can help some of it, and none can help the
 * rest.
 */
final class EverydaySuite implements Suite {
  private static final long ORDERS = 12_000_000;

  private static final Map<String, String> QUERIES =
      ImmutableMap.<String, String>builder()
          .put(
              "sums by store",
              "SELECT region, city, format, sum(amount), count(*) FROM orders JOIN stores USING (store) GROUP BY ALL")
          .put(
              "sums by customer",
              "SELECT country, segment, sum(amount) FROM orders JOIN customers USING (customer) GROUP BY ALL")
          .put(
              "cube",
              "SELECT channel, status, quantity, month(day), sum(amount) FROM orders GROUP BY CUBE(1, 2, 3, 4)")
          .put(
              "funnel",
              """
              SELECT channel, count(DISTINCT customer), count(DISTINCT if(status = 'paid', customer, null)),
                count(DISTINCT if(status = 'returned', customer, null))
              FROM orders GROUP BY channel""")
          .put(
              "data quality",
              "SELECT status, count(*), count(DISTINCT store), count(DISTINCT quantity) FROM orders GROUP BY status")
          .put(
              "selective table last",
              """
              SELECT country, count(*), max(amount)
              FROM orders JOIN customers USING (customer) JOIN products USING (product) JOIN stores USING (store)
              WHERE city = 'city 7' GROUP BY country""")
          .put(
              "key figures",
              """
              SELECT (SELECT sum(amount) FROM orders WHERE status = 'paid'),
                (SELECT sum(amount) FROM orders WHERE status = 'returned'),
                (SELECT avg(amount) FROM orders WHERE channel = 'web'),
                (SELECT count(*) FROM orders WHERE amount > 400)""")
          .put(
              "customers in both channels",
              """
              SELECT count(*) FROM (SELECT customer FROM orders WHERE channel = 'web'
                INTERSECT SELECT customer FROM orders WHERE channel = 'app')""")
          .put(
              "one segment's orders",
              """
              SELECT count(*), sum(hash(id, name, amount, day)) FROM orders JOIN customers USING (customer)
              WHERE segment = 'segment 3' AND country = 'country 5'""")
          .put(
              "price bands",
              "SELECT band, count(*) FROM orders JOIN bands ON amount >= low AND amount < high GROUP BY band")
          .put(
              "filter",
              "SELECT count(*), sum(hash(id, day)) FROM orders WHERE amount > 250 AND channel = 'web'")
          .put(
              "daily totals",
              "SELECT day, channel, sum(amount), avg(amount) FROM orders GROUP BY ALL")
          .put(
              "latest order",
              """
              SELECT count(*), sum(id) FROM (
                SELECT id, row_number() OVER (PARTITION BY customer ORDER BY day DESC, id) AS n FROM orders)
              WHERE n = 1""")
          .put(
              "enrichment",
              """
              SELECT sum(hash(id, amount, name, brand))
              FROM orders JOIN customers USING (customer) JOIN products USING (product)""")
          .put(
              "deduplication",
              "SELECT count(*) FROM (SELECT DISTINCT customer, product, day FROM orders)")
          .buildOrThrow();

  private static final Map<String, String> TABLES =
      Map.of(
          "orders",
              """
              SELECT id, bigint(pow(rand(1), 3) * %2$d) AS customer, int(rand(2) * 20000) AS product,
                int(rand(3) * 500) AS store, date_add(date'2026-01-01', int(id * 365 div %1$d)) AS day,
                elt(1 + int(rand(4) * 3), 'web', 'app', 'shop') AS channel,
                elt(1 + int(pow(rand(5), 3) * 3), 'paid', 'open', 'returned') AS status,
                1 + int(rand(6) * 8) AS quantity, cast(rand(7) * 500 AS decimal(12, 2)) AS amount
              FROM range(0, %1$d, 1, 8)""",
          "customers",
              """
              SELECT id AS customer, md5(string(id)) AS name, 'country ' || int(rand(8) * 30) AS country,
                'segment ' || int(rand(9) * 5) AS segment
              FROM range(0, %2$d, 1, 2)""",
          "products",
              "SELECT int(id) AS product, 'brand ' || int(rand(10) * 300) AS brand FROM range(0, 20000, 1, 1)",
          "stores",
              """
              SELECT int(id) AS store, 'region ' || id div 100 AS region, 'city ' || id div 10 AS city,
                'format ' || int(rand(11) * 4) AS format
              FROM range(0, 500, 1, 1)""",
          "bands",
              """
              SELECT id AS band, cast(id * 5 AS decimal(12, 2)) AS low, cast(id * 5 + 5 AS decimal(12, 2)) AS high
              FROM range(0, 101, 1, 1)""");

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    long orders = Math.round(ORDERS * scale);
    TABLES.forEach(
        (name, sql) ->
            spark
                .sql(sql.formatted(orders, orders / 12))
                .write()
                .parquet(data.resolve(name).toString()));
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    return Queries.onParquet(QUERIES, data, TABLES.keySet());
  }
}
