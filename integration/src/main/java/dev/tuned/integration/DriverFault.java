package dev.tuned.integration;

import dev.tuned.Tuned;
import dev.tuned.delta.OptimizeResult;
import dev.tuned.delta.TunedDelta;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** Z-orders a table in three commits. The run that creates the table halts after the first. */
public final class DriverFault {
  private DriverFault() {}

  public static void main(String[] arguments) {
    Path table = Path.of(arguments[0], "table");
    SparkSession spark =
        TunedDelta.session()
            .config("spark.databricks.delta.optimize.batchSize", "1m")
            .getOrCreate();
    if (Files.notExists(table)) {
      Tuned.write(Facts.orders(spark)).format("delta").partitionBy("year").save(table.toString());
      haltInTheSecondBatch(spark, table);
    }
    OptimizeResult result =
        TunedDelta.forPath(spark, table.toString()).optimize().zOrderBy("day").execute();
    Facts.tell("rewritten", result.partitionsRewritten());
    Facts.tellIds("table", spark.read().format("delta").load(table.toString()));
    spark.stop();
  }

  /** Halts once files of a second batch are on disk, with one batch committed. */
  private static void haltInTheSecondBatch(SparkSession spark, Path table) {
    Path firstBatch = table.resolve("_delta_log/00000000000000000001.json");
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd task) {
                if (Files.exists(firstBatch)
                    && task.taskMetrics().outputMetrics().recordsWritten() > 0) {
                  Runtime.getRuntime().halt(137);
                }
              }
            });
  }
}
