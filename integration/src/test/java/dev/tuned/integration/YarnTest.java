package dev.tuned.integration;

import static dev.tuned.integration.SparkHome.LOOPBACK;
import static dev.tuned.integration.SparkHome.PLUGIN;
import static dev.tuned.integration.SparkHome.QUICK_START;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.diagnose.Report;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** YARN in cluster mode, where the driver runs in a container and the files are on HDFS. */
@Tag("spark-4.1")
class YarnTest {
  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  private Path folder;

  @Test
  void flagsAloneGiveAnUnchangedJobTheRulesAndAReport() throws IOException, InterruptedException {
    try (SparkHome spark = new SparkHome(folder.resolve("spark"))) {
      Hadoop hadoop = new Hadoop(spark, folder.resolve("hadoop"));
      List<String> settings =
          List.of(
              PLUGIN,
              "spark.tuned.report.dir=hdfs:///reports",
              "spark.serializer=dev.tuned.internal.kryo.ExactKryoSerializer",
              "spark.submit.deployMode=cluster",
              "spark.dynamicAllocation.enabled=true",
              "spark.dynamicAllocation.maxExecutors=1",
              "spark.yarn.jars=local:" + spark.path() + "/jars/*",
              "spark.yarn.appMasterEnv.SPARK_LOCAL_IP=" + LOOPBACK,
              "spark.yarn.appMasterEnv.SPARK_LOCAL_HOSTNAME=" + LOOPBACK,
              "spark.driver.extraLibraryPath=" + folder,
              "spark.yarn.am.waitTime=5min",
              "spark.driver.extraJavaOptions=" + QUICK_START);

      Outcome job =
          hadoop.ofDriver(
              spark.submit("yarn", Unchanged.class.getName(), settings, "hdfs:///data"));

      Map<String, String> facts = job.facts();
      assertThat(facts)
          .containsEntry("total", "499500.00")
          .containsEntry("rewritten", "true")
          .containsEntry("shuffled with", "[ExactKryoSerializer]")
          .containsEntry("partitions", "5")
          .containsEntry("catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog");
      assertThat(job.log())
          .anyMatch(line -> line.contains("ExecutorAllocationManager: Requesting 1 new executor"))
          .noneMatch(line -> line.contains("No effect from"));
      String report = "/reports/" + facts.get("application") + "_1"; // The attempt.
      assertThat(read(hadoop, report + ".html")).contains("decimalSums");
      assertThat(Report.fromJson(read(hadoop, report + ".json")).decisions())
          .anyMatch(decision -> decision.helper().equals("decimalSums"));
    }
  }

  private static String read(Hadoop hadoop, String file) throws IOException {
    try (FileSystem hdfs = hadoop.hdfs();
        InputStream input = hdfs.open(new org.apache.hadoop.fs.Path(file))) {
      return new String(input.readAllBytes(), UTF_8);
    }
  }
}
