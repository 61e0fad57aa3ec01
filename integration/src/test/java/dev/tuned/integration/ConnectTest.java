package dev.tuned.integration;

import static dev.tuned.integration.Outcome.ALL_IDS;
import static dev.tuned.integration.SparkHome.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.api.io.TempDir;

/** The server comes from a distribution of Spark 4.1, whose folder the environment names. */
@Tag("spark-4.1")
@EnabledIfEnvironmentVariable(named = "CONNECT_SPARK_HOME", matches = ".+")
class ConnectTest {
  @Test
  void eachHelperMakesThePlainCallOrSaysWhyItCannot(@TempDir Path folder)
      throws IOException, InterruptedException {
    try (SparkHome spark = new SparkHome(folder.resolve("spark"))) {
      int port = SparkHome.freePort();
      spark.daemon(
          Path.of(System.getenv("CONNECT_SPARK_HOME")),
          "Spark Connect server started",
          "-Dspark.master=local[2]",
          "-Dspark.checkpoint.dir=" + folder.resolve("checkpoints"),
          "-Dspark.connect.grpc.binding.address=" + LOOPBACK,
          "-Dspark.connect.grpc.binding.port=" + port,
          "org.apache.spark.sql.connect.service.SparkConnectServer");

      Map<String, String> facts =
          spark.runClient("sc://" + LOOPBACK + ":" + port, ConnectClient.class, folder).facts();

      assertThat(facts).containsEntry("groups", "3").containsEntry("estimate", "unknown");
      assertThat(Stream.of("join", "repartition", "write", "checkpoint").map(facts::get))
          .containsOnly(ALL_IDS);
      assertThat(Stream.of("cache", "diagnose", "check", "skew", "delta").map(facts::get))
          .allSatisfy(line -> assertThat(line).contains("Spark Connect"));
    }
  }
}
