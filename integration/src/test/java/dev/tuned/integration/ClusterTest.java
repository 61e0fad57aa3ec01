package dev.tuned.integration;

import static dev.tuned.integration.Outcome.ALL_IDS;
import static dev.tuned.integration.SparkHome.LOOPBACK;
import static dev.tuned.integration.SparkHome.PLUGIN;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** A standalone master and two workers, each a process of its own. */
class ClusterTest {
  private static final String SAMPLE = "dev.tuned.samples.OrdersJob";

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  static Path shared;

  private static SparkHome spark;
  private static String master;
  private static Outcome switchedOff;
  @TempDir private Path folder;

  @BeforeAll
  static void startCluster() throws IOException, InterruptedException {
    spark = new SparkHome(shared.resolve("spark"));
    String port = Integer.toString(SparkHome.freePort());
    master = "spark://" + LOOPBACK + ":" + port;
    spark.daemon(
        spark.path(),
        "New state: ALIVE",
        "org.apache.spark.deploy.master.Master",
        "--host",
        LOOPBACK,
        "--port",
        port,
        "--webui-port",
        "0");
    for (String name : List.of("first", "second")) {
      spark.daemon(
          spark.path(),
          "Successfully registered with master",
          "org.apache.spark.deploy.worker.Worker",
          "--host",
          LOOPBACK,
          "--cores",
          "1",
          "--memory",
          "3g",
          "--webui-port",
          "0",
          "--work-dir",
          name,
          master);
    }
    switchedOff =
        spark.submit(
            master, SwitchedOff.class.getName(), List.of("spark.tuned.enabled=false"), shared);
  }

  @AfterAll
  static void stopCluster() throws IOException {
    spark.close();
  }

  @Test
  void theSwitchGivesPlainPlansAndNoTemplate() {
    assertThat(switchedOff.facts())
        .containsEntry("plain plan", "true")
        .containsEntry("serializer", "unset");
  }

  @Test
  void theSampleRuns() throws IOException, InterruptedException {
    assertThat(runSample(List.of())).anyMatch(line -> line.contains("a Z-order by"));
  }

  @Test
  @Tag("spark-4.1")
  void theSampleRunsOnTheNativeEngine() throws IOException, InterruptedException {
    assertThat(runSample(List.of("spark.tuned.native=true")))
        .anyMatch(line -> line.contains("CometDriverPlugin"))
        .noneMatch(line -> line.contains("No effect from"));
  }

  @Test
  void thePluginGivesAnUnchangedJobTheTemplateAndTheRules()
      throws IOException, InterruptedException {
    Outcome job = spark.submit(master, Unchanged.class.getName(), List.of(PLUGIN), folder);

    assertThat(job.facts())
        .containsEntry("total", "499500.00")
        .containsEntry("rewritten", "true")
        .containsEntry("partitions", "5")
        .containsEntry("catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog");
    assertThat(job.log())
        .filteredOn(line -> line.contains("WARN TunedPlugin"))
        .singleElement()
        .asString()
        .contains("--conf spark.serializer=");
  }

  @Test
  @Tag("spark-4.1")
  void thePluginStartsTheNativeEngineOnRequest() throws IOException, InterruptedException {
    List<String> settings = List.of(PLUGIN, "spark.tuned.native=true");

    assertThat(spark.submit(master, Unchanged.class.getName(), settings, folder).facts())
        .containsEntry("total", "499500.00")
        .containsEntry("native", "true");
  }

  private List<String> runSample(List<String> settings) throws IOException, InterruptedException {
    Outcome sample = spark.submit(master, SAMPLE, settings, shared, folder);
    assertThat(sample.exitCode()).as(sample::end).isZero();
    assertThat(spark.submit("local", SampleOutput.class.getName(), List.of(), folder).facts())
        .containsEntry("orders", ALL_IDS)
        .containsEntry("amount", Long.toString(LongStream.range(0, Facts.ORDERS).sum()));
    return sample.log();
  }

  @Test
  void settingsArriveAndALostExecutorLosesNoRow() throws IOException, InterruptedException {
    List<String> settings =
        List.of(
            "spark.sql.shuffle.partitions=7",
            "spark.io.compression.codec=zstd",
            "spark.sql.adaptive.coalescePartitions.enabled=false",
            "spark.sql.autoBroadcastJoinThreshold=1",
            "spark.shuffle.io.maxRetries=0",
            "spark.plugins=" + Saboteur.class.getName());

    Map<String, String> facts =
        spark.submit(master, ExecutorFaults.class.getName(), settings, folder).facts();

    assertThat(facts)
        .containsEntry("partitions", "7")
        .containsEntry("codec", "zstd")
        .containsEntry("shuffled with", "ExactKryoSerializer")
        .containsEntry("parcels", "[Parcel[number=3, contents=[book]]]")
        .containsEntry("in effect", "true")
        .containsEntry("stored", "true");
    for (String helper : List.of("SALT", "ISOLATE", "cache", "write", "rules")) {
      assertThat(facts).containsEntry(helper + " killed", "true").containsEntry(helper, ALL_IDS);
    }
    assertThat(facts).containsEntry("rules give plain rows", "true");
    assertThat(facts.get("fired"))
        .contains(
            "sharedScan",
            "joinOrder",
            "earlyDistinct",
            "earlyAggregate",
            "skewJoin",
            "runtimeFilter");
  }

  @Test
  void anOptimizeWhoseDriverDiesKeepsItsFinishedWork() throws IOException, InterruptedException {
    List<String> settings = List.of("spark.databricks.delta.snapshotPartitions=2");
    Outcome killed = spark.submit(master, DriverFault.class.getName(), settings, folder);
    assertThat(killed.exitCode()).as(killed::end).isEqualTo(137);

    Map<String, String> resumed =
        spark.submit(master, DriverFault.class.getName(), settings, folder).facts();

    assertThat(resumed).containsEntry("table", ALL_IDS);
    assertThat(resumed.get("rewritten")).isIn("1", "2");
  }
}
