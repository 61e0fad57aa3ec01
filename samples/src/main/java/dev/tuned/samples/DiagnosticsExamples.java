package dev.tuned.samples;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Report;
import org.apache.spark.sql.SparkSession;

/** The manual's examples of diagnosing whole applications. */
final class DiagnosticsExamples {
  private DiagnosticsExamples() {}

  static void lastNight() {
    Report report = Tuned.diagnoseEventLog("hdfs:///spark-logs/application_1700000000000_0042");
    System.out.println(report);
  }

  static SparkSession reporting() {
    SparkSession spark =
        Tuned.session().config("spark.tuned.report.dir", "s3a://ops/spark-reports").getOrCreate();
    return spark;
  }
}
