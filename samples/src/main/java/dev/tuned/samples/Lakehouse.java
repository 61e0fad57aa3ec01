package dev.tuned.samples;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.sum;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * One night of a lakehouse. Changes to orders arrive as CSV, and are deduplicated, joined to their
 * customers and merged into a Delta table. The months that changed are summed up again, two reports
 * are written, and the table is compacted and vacuumed.
 *
 * <p>Most steps are plain SQL, which Tuned's rules see with no call.
 */
public final class Lakehouse {
  private static final String ORDERS_AS_GENERATED =
      """
      SELECT id AS order_id, bigint(pow(rand(1), 3) * %2$d) AS customer_id,
        date_add(date'2026-01-01', int(id * 340 div %1$d)) AS day,
        elt(1 + int(rand(2) * 3), 'web', 'app', 'shop') AS channel,
        elt(1 + int(pow(rand(3), 3) * 3), 'paid', 'open', 'returned') AS status,
        cast(rand(4) * 500 AS decimal(12, 2)) AS amount, 0 AS version
      FROM range(%3$d, %4$d, 1, %5$d)\
      """;

  private final SparkSession spark;
  private final String folder;

  /** Opens the lakehouse that {@link #generate} has written to the folder. */
  public Lakehouse(SparkSession spark, String folder) {
    this.spark = spark;
    this.folder = folder;
    spark.read().parquet(folder + "/customers").createOrReplaceTempView("customers");
  }

  /**
   * Takes a folder that does not exist yet, generates a small lakehouse in it, and runs a night.
   */
  public static void main(String[] arguments) {
    SparkSession spark = TunedDelta.session().appName("lakehouse").getOrCreate();
    generate(spark, arguments[0], 1_000_000);
    new Lakehouse(spark, arguments[0]).run();
    spark.stop();
  }

  /** Runs the night, with Tuned's helpers where there is one for the step. */
  public void run() {
    Dataset<Row> changes = changes();
    merge(changes, "true");
    replaceDailySales(changes);
    reports().forEach((path, rows) -> Tuned.write(rows).parquet(path));
    maintain(spark, ordersPath());
  }

  /** Compacts and vacuums the table. */
  public static void maintain(SparkSession spark, String path) {
    var table = TunedDelta.forPath(spark, path);
    table.optimize().execute();
    table.vacuum().execute();
  }

  /** Returns where the Delta table of orders lies. */
  public String ordersPath() {
    return folder + "/orders";
  }

  /** Returns where the Delta table of sales by day lies. */
  public String dailySalesPath() {
    return folder + "/daily-sales";
  }

  /** Returns the latest version of each order in tonight's files, with its customer's country. */
  public Dataset<Row> changes() {
    spark
        .read()
        .option("header", true)
        .schema(
            "order_id LONG, customer_id LONG, day DATE, channel STRING, status STRING,"
                + " amount DECIMAL(12, 2), version INT")
        .csv(folder + "/incoming")
        .createOrReplaceTempView("incoming");
    return enriched(
        """
        (SELECT * FROM (
          SELECT *, row_number() OVER (PARTITION BY order_id ORDER BY version DESC) AS n FROM incoming)
        WHERE n = 1)\
        """);
  }

  /** Merges the changes into those orders that meet the condition, where the table is {@code t}. */
  public void merge(Dataset<Row> changes, String condition) {
    changes.createOrReplaceTempView("changes");
    spark.sql(
        """
        MERGE INTO delta.`%s` t USING changes s ON t.order_id = s.order_id AND %s
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *\
        """
            .formatted(ordersPath(), condition));
  }

  /** Sums up again the months that have a change, and overwrites their partitions. */
  public void replaceDailySales(Dataset<Row> changes) {
    Object[] months =
        changes.select("month").distinct().collectAsList().stream().map(it -> it.get(0)).toArray();
    writeDailySales(orders().filter(col("month").isin(months)));
  }

  /** Returns each report by the path that it is to be written to. */
  public Map<String, Dataset<Row>> reports() {
    orders().createOrReplaceTempView("orders");
    return Map.of(
        folder + "/reports/segments",
        spark.sql(
            """
            SELECT segment, channel, month, sum(amount) AS amount, count(*) AS orders
            FROM orders JOIN customers USING (customer_id) GROUP BY ROLLUP (segment, channel, month)\
            """),
        folder + "/reports/countries",
        spark.sql(
            """
            SELECT country, count(DISTINCT customer_id) AS buyers, avg(amount) AS basket
            FROM orders WHERE status = 'paid' GROUP BY country\
            """));
  }

  /**
   * Writes so many orders over 340 days, compacted as last night left them, and tonight's files.
   * Those have 1% new orders, a change to a third of the last 3% of the orders, and a second
   * version of a tenth of both.
   */
  public static void generate(SparkSession spark, String folder, long orders) {
    long customers = orders / 12;
    spark
        .range(0, customers, 1, 2)
        .selectExpr(
            "id AS customer_id",
            "md5(string(id)) AS name",
            "'country ' || int(rand(5) * 30) AS country",
            "'segment ' || int(rand(6) * 5) AS segment")
        .write()
        .parquet(folder + "/customers");
    Lakehouse house = new Lakehouse(spark, folder);
    house
        .enriched("(" + ORDERS_AS_GENERATED.formatted(orders, customers, 0, orders, 8) + ")")
        .repartition(col("month"))
        .sortWithinPartitions("month", "order_id")
        .write()
        .format("delta")
        .partitionBy("month")
        .save(house.ordersPath());
    house.writeDailySales(house.orders());
    spark
        .sql(
            ORDERS_AS_GENERATED.formatted(
                orders, customers, orders * 97 / 100, orders * 101 / 100, 8))
        .filter("order_id >= " + orders + " OR pmod(hash(order_id), 3) = 0")
        .selectExpr(
            "order_id",
            "customer_id",
            "day",
            "channel",
            "status",
            "amount",
            "explode(sequence(1, if(pmod(xxhash64(order_id), 10) = 0, 2, 1))) AS version")
        .write()
        .option("header", true)
        .csv(folder + "/incoming");
  }

  private Dataset<Row> enriched(String orders) {
    return spark.sql(
        """
        SELECT order_id, customer_id, country, day, month(day) AS month, channel, status, amount, version
        FROM %s LEFT JOIN customers USING (customer_id)\
        """
            .formatted(orders));
  }

  private Dataset<Row> orders() {
    return spark.read().format("delta").load(ordersPath());
  }

  private void writeDailySales(Dataset<Row> orders) {
    orders
        .groupBy("month", "day", "country", "channel")
        .agg(sum("amount").as("amount"), count("*").as("orders"))
        .write()
        .format("delta")
        .mode("overwrite")
        .option("partitionOverwriteMode", "dynamic")
        .partitionBy("month")
        .save(dailySalesPath());
  }
}
