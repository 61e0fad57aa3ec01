package dev.tuned.samples;

import dev.tuned.delta.MaintenanceResult;
import dev.tuned.delta.OptimizePlan;
import dev.tuned.delta.OptimizeResult;
import dev.tuned.delta.TableHealth;
import dev.tuned.delta.TunedDatabase;
import dev.tuned.delta.TunedDelta;
import dev.tuned.delta.TunedTable;
import dev.tuned.delta.VacuumPlan;
import dev.tuned.delta.VacuumResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;

/** Looks after a small Delta table in a temporary folder. */
public final class DeltaExamples {
  private DeltaExamples() {}

  /** Runs each example once. */
  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createTempDirectory("orders");
    try {
      run(folder.toString());
    } finally {
      FileUtils.deleteDirectory(folder.toFile());
    }
  }

  private static void run(String path) {
    SparkSession spark = TunedDelta.session().appName("orders").getOrCreate();
    writeOrders(spark, path);

    TunedTable orders = TunedDelta.forPath(spark, path);
    OptimizeResult result = orders.optimize().zOrderBy("customer_id", "product_id").execute();
    System.out.println(result);

    writeOrders(spark, path);
    TableHealth health = orders.health();
    System.out.println(health);
    for (TableHealth.Advice advice : health.advice()) {
      orders.run(advice);
    }
    writeOrders(spark, path);

    OptimizePlan plan = orders.optimize().where("day >= 1").targetFileSize("64MB").plan();
    plan.partitions().forEach(each -> System.out.println(each.values() + ": " + each.files()));

    VacuumPlan dryRun = orders.vacuum().retain(Duration.ofDays(30)).plan();
    VacuumResult vacuumed = orders.vacuum().retain(Duration.ofDays(30)).execute();
    System.out.println(dryRun + "\n" + vacuumed);
    maintain(spark, path);
    spark.stop();
  }

  private static void maintain(SparkSession spark, String path) {
    spark.sql("CREATE DATABASE sales LOCATION '" + path + "/_sales'");
    spark.sql("CREATE TABLE sales.orders USING delta LOCATION '" + path + "'");

    TunedDatabase sales = TunedDelta.forDatabase(spark, "sales");
    System.out.println(sales.health());
    MaintenanceResult nightly = sales.maintain().within(Duration.ofHours(1)).vacuum().execute();
    nightly.failures().forEach((table, cause) -> System.err.println(table + ": " + cause));
  }

  private static void writeOrders(SparkSession spark, String path) {
    spark
        .range(0, 30_000, 1, 4)
        .selectExpr("id % 3 AS day", "hash(id) AS customer_id", "id % 101 AS product_id")
        .write()
        .format("delta")
        .mode("append")
        .partitionBy("day")
        .save(path);
  }
}
