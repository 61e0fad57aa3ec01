package dev.tuned.integration;

import dev.tuned.Tuned;
import dev.tuned.cache.Checkpoint;
import dev.tuned.delta.TunedDelta;
import dev.tuned.delta.TunedTable;
import dev.tuned.diagnose.Report;
import java.io.IOException;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Runs each helper that touches storage, and then reads the application's report and event log. */
public final class StoredHelpers {
  private StoredHelpers() {}

  public static void main(String[] arguments) throws IOException {
    String root = arguments[0];
    SparkSession spark = TunedDelta.session().getOrCreate();
    Stored stored = new Stored(spark.sparkContext().hadoopConfiguration());
    Dataset<Row> orders = Facts.orders(spark);

    spark.conf().set("spark.tuned.enabled", false);
    orders.write().partitionBy("year").parquet(root + "plain");
    orders.write().format("delta").save(root + "table");
    spark.conf().set("spark.tuned.enabled", true);
    Facts.tell("files of the plain write", stored.files(root + "plain").size());

    Tuned.write(orders).partitionBy("year").parquet(root + "sized");
    Dataset<Row> sized = spark.read().parquet(root + "sized");
    Facts.tellIds("write", sized);
    Facts.tell("files of the sized write", stored.files(root + "sized").size());
    Facts.tell("estimated rows", Tuned.estimateSize(sized).rows().orElseThrow());

    try (Checkpoint<Row> checkpoint = Tuned.checkpoint(sized, root + "checkpoints")) {
      Facts.tellIds("checkpoint", checkpoint.dataset());
      Facts.tell("checkpoint has files", !stored.files(root + "checkpoints").isEmpty());
    }
    Facts.tell("files after the checkpoint", stored.files(root + "checkpoints").size());

    maintain(spark, stored, root + "table");

    String application = "/" + spark.sparkContext().applicationId();
    String json = spark.conf().get("spark.tuned.report.dir") + application + ".json";
    String log = spark.conf().get("spark.eventLog.dir") + application;
    spark.stop();
    Facts.tell("the report has the write", hasTheWrite(Report.fromJson(stored.text(json))));
    Facts.tell("the event log has the write", hasTheWrite(Tuned.diagnoseEventLog(log)));
  }

  private static void maintain(SparkSession spark, Stored stored, String path) throws IOException {
    TunedTable table = TunedDelta.forPath(spark, path);
    Facts.tell(
        "files before the Z-order",
        table.optimize().zOrderBy("day", "id").execute().before().files());
    Facts.tell("deleted within the retention", table.vacuum().execute().deleted().files());
    spark.sql(
        "ALTER TABLE delta.`%s` SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '0 hours')"
            .formatted(path));
    Facts.tell("deleted after it", table.vacuum().execute().deleted().files());
    Dataset<Row> rows = spark.read().format("delta").load(path);
    Facts.tellIds("table", rows);
    Facts.tell(
        "only the table's files are left", stored.files(path).equals(Set.of(rows.inputFiles())));
  }

  private static boolean hasTheWrite(Report report) {
    return report.stages().stream().anyMatch(stage -> stage.output().bytes() > 0);
  }
}
