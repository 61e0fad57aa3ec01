package dev.tuned.integration;

import static dev.tuned.integration.Outcome.ALL_IDS;
import static dev.tuned.integration.SparkHome.LOOPBACK;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** Jobs that reach an S3 server through {@code s3a}. It runs on loopback, and stores in memory. */
@Tag("spark-3.5")
class S3Test {
  /** The files of each table whose requests are counted. */
  private static final int FILES = 400;

  /** What a step may add to plain Spark's requests: fewer than there are files. */
  private static final long MAX_EXTRA_REQUESTS = 300;

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  static Path folder;

  private static SparkHome spark;
  private static String endpoint;

  @BeforeAll
  static void startServer() throws IOException, InterruptedException {
    Path jars = Path.of("s3").toAbsolutePath();
    spark = new SparkHome(folder.resolve("spark"));
    spark.install(jars.resolve("hadoop-aws.jar"));
    spark.install(jars.resolve("aws-java-sdk-bundle.jar"));
    spark.export("AWS_EC2_METADATA_DISABLED", true);
    endpoint = "http://" + LOOPBACK + ":" + SparkHome.freePort();
    Path properties =
        Files.writeString(
            folder.resolve("s3proxy.properties"),
            """
            s3proxy.endpoint=%s
            s3proxy.authorization=none
            jclouds.provider=transient
            jclouds.identity=test
            jclouds.credential=test
            """
                .formatted(endpoint));
    spark.daemon(
        jars.resolve("s3proxy.jar").toString(),
        "Started Server",
        "org.gaul.s3proxy.Main",
        "--properties",
        properties.toString());
  }

  @AfterAll
  static void stopServer() throws IOException {
    spark.close();
  }

  /** Makes a bucket, or the marker of a folder if the name ends in a slash. */
  private static String create(String name) throws IOException, InterruptedException {
    HttpRequest create =
        HttpRequest.newBuilder(URI.create(endpoint + "/" + name))
            .version(HttpClient.Version.HTTP_1_1)
            .PUT(BodyPublishers.noBody())
            .build();
    assertThat(HttpClient.newHttpClient().send(create, BodyHandlers.discarding()).statusCode())
        .isEqualTo(200);
    return "s3a://" + name;
  }

  /** The endpoint, region and keys are all given, so that the client looks for none of them. */
  private static Outcome submit(Class<?> job, List<String> settings, Object... arguments)
      throws IOException, InterruptedException {
    Stream<String> s3a =
        Stream.of(
                "endpoint=" + endpoint,
                "endpoint.region=us-east-1",
                "aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
                "access.key=test",
                "secret.key=test",
                "path.style.access=true",
                "directory.marker.retention=keep")
            .map(setting -> "spark.hadoop.fs.s3a." + setting);
    List<String> all = new ArrayList<>(s3a.toList());
    all.add("spark.databricks.delta.snapshotPartitions=2");
    all.addAll(settings);
    return spark.submit("local[2]", job.getName(), all, arguments);
  }

  @Test
  void theHelpersAndTheReportsWork() throws IOException, InterruptedException {
    String operations = create("operations");
    List<String> settings =
        List.of(
            "spark.eventLog.enabled=true",
            "spark.eventLog.dir=" + create("operations/logs/"),
            "spark.tuned.report.dir=" + operations + "/reports");

    Map<String, String> facts = submit(StoredHelpers.class, settings, create("data") + "/").facts();

    for (String rows : List.of("write", "checkpoint", "table")) {
      assertThat(facts).containsEntry(rows, ALL_IDS);
    }
    assertThat(facts)
        .containsEntry("files of the plain write", "18")
        .containsEntry("files of the sized write", "3")
        .containsEntry("estimated rows", Integer.toString(Facts.ORDERS))
        .containsEntry("checkpoint has files", "true")
        .containsEntry("files after the checkpoint", "0")
        .containsEntry("files before the Z-order", "6")
        .containsEntry("deleted within the retention", "0")
        .containsEntry("deleted after it", "6")
        .containsEntry("only the table's files are left", "true")
        .containsEntry("the report has the write", "true")
        .containsEntry("the event log has the write", "true");
  }

  @Test
  void measuringMakesNoRequestForEachFile() throws IOException, InterruptedException {
    Map<String, String> facts =
        submit(Requests.class, List.of(), create("many") + "/", FILES).facts();

    assertThat(facts)
        .containsEntry("stored", "true")
        .containsEntry("served", "true")
        .containsEntry("served once a file is gone", "false");
    for (String format : List.of("parquet", "delta")) {
      assertThat(facts)
          .containsEntry("same " + format + " rows", "true")
          .containsEntry(format + " rows", Long.toString(FILES * Requests.FILE_ROWS));
    }
    List<Map.Entry<String, Long>> extra =
        facts.entrySet().stream()
            .filter(fact -> fact.getKey().startsWith(Requests.EXTRA))
            .map(fact -> Map.entry(fact.getKey(), Long.valueOf(fact.getValue())))
            .toList();
    assertThat(extra).allMatch(count -> count.getValue() < MAX_EXTRA_REQUESTS);
    assertThat(extra).as("The rules measure").anyMatch(count -> count.getValue() > 0);
  }
}
