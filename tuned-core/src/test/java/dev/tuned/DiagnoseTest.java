package dev.tuned;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The command line, on logs that are made up here. */
class DiagnoseTest {
  private static final String PLAN =
      """
      {"nodeName":"BatchScan lake.shop.orders","simpleString":"BatchScan lake.shop.orders[id#1L]","children":[],"metadata":{},
      "metrics":[{"name":"number of output rows","accumulatorId":1,"metricType":"sum"},
      {"name":"number of result data files","accumulatorId":2,"metricType":"v2Custom"},
      {"name":"total data file size (bytes)","accumulatorId":3,"metricType":"v2Custom"}]}""";
  private static final String STAGE =
      """
      {"Stage ID":0,"Stage Attempt ID":0,"Stage Name":"collect at /jobs/load.py:12","Number of Tasks":0,"RDD Info":[],
      "Details":"","Submission Time":1000,"Completion Time":3601000,
      "Accumulables":[{"ID":1,"Name":"number of output rows","Value":"9","Internal":true,"Metadata":"sql"}]}""";

  @TempDir Path folder;

  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final ByteArrayOutputStream err = new ByteArrayOutputStream();

  /** Writes the log of an hour's scan of an Iceberg table with this many files of a kilobyte. */
  private Path log(String name, int cores, int files) throws IOException {
    String sql = "{\"Event\":\"org.apache.spark.sql.execution.ui.SparkListener";
    String event = "{\"Event\":\"SparkListener";
    List<String> lines =
        List.of(
            event
                + "ApplicationStart\",\"App Name\":\""
                + name
                + "\",\"App ID\":\"../app\",\"Timestamp\":1000,\"User\":\"u\"}",
            event
                + "ExecutorAdded\",\"Timestamp\":1000,\"Executor ID\":\"1\",\"Executor Info\":{\"Host\":\"h\",\"Total Cores\":"
                + cores
                + ",\"Log Urls\":{}}}",
            sql
                + "SQLExecutionStart\",\"executionId\":0,\"description\":\"select id from orders where owner = 'ann'\",\"details\":\"\",\"physicalPlanDescription\":\"\",\"sparkPlanInfo\":"
                + PLAN
                + ",\"time\":1000}",
            sql
                + "DriverAccumUpdates\",\"executionId\":0,\"accumUpdates\":[[2,"
                + files
                + "],[3,"
                + 1024 * files
                + "]]}",
            event
                + "JobStart\",\"Job ID\":0,\"Submission Time\":1000,\"Stage Infos\":["
                + STAGE
                + "],\"Stage IDs\":[0],\"Properties\":{\"spark.sql.execution.id\":\"0\"}}",
            event + "StageSubmitted\",\"Stage Info\":" + STAGE + "}",
            event + "StageCompleted\",\"Stage Info\":" + STAGE + "}",
            event
                + "JobEnd\",\"Job ID\":0,\"Completion Time\":3601000,\"Job Result\":{\"Result\":\"JobSucceeded\"}}",
            sql + "SQLExecutionEnd\",\"executionId\":0,\"time\":3601000}",
            event + "ApplicationEnd\",\"Timestamp\":3601000}");
    return Files.write(
        folder.resolve(name), lines.stream().map(line -> line.replace("\n", "")).toList());
  }

  private int run(Object... arguments) {
    return Diagnose.run(
        Stream.of(arguments).map(String::valueOf).toList(),
        new PrintStream(out, true, StandardCharsets.UTF_8),
        new PrintStream(err, true, StandardCharsets.UTF_8));
  }

  private static String text(ByteArrayOutputStream stream) {
    return stream.toString(StandardCharsets.UTF_8);
  }

  @Test
  void oneLogIsPrintedAndWritten() throws IOException {
    Path log = log("load", 4, 500);
    Path reports = folder.resolve("new reports");

    assertThat(run("--out=" + reports, log)).isZero();
    assertThat(run(log, "--out", reports, "--fail-on", "Warning")).isEqualTo(4);

    assertThat(text(out))
        .contains(
            "small-files",
            "load.py:12",
            "select id from orders where owner = ?",
            "rewrite_data_files");
    assertThat(reports.toFile().list()).containsExactlyInAnyOrder("_._app.html", "_._app.json");
  }

  @Test
  void aFolderIsRankedByCoreHoursAndABadLogDoesNotStopIt() throws IOException {
    log("healthy", 100, 1);
    log("narrow", 4, 500);
    log("wide", 40, 500);
    Files.writeString(folder.resolve("a <bad> one"), "text");
    Path reports = folder.resolve("reports");

    assertThat(run(folder, "--out", reports)).isEqualTo(3);
    assertThat(run(folder, "--out", reports)).isEqualTo(3);

    assertThat(text(err)).contains("[4/4]", "is not a Spark event log").doesNotContain("[5/");
    String index = Files.readString(reports.resolve("index.html"));
    assertThat(index)
        .containsSubsequence(
            ">wide<",
            "<b>40.0</b>",
            ">narrow<",
            "<b>4.0</b>",
            ">healthy<",
            "<b>0.0</b>",
            "a &lt;bad&gt; one");
    assertThat(
            Pattern.compile("href=\"(.*?)\"")
                .matcher(index)
                .results()
                .map(link -> reports.resolve(link.group(1))))
        .hasSize(3)
        .doesNotHaveDuplicates()
        .allMatch(Files::exists);
  }

  @Test
  void reportsBesideTheLogsReplaceNoLogAndAreNotTakenForOne() throws IOException {
    Path log = log("_._app.json", 4, 1);
    String events = Files.readString(log);
    log("other", 4, 1);

    assertThat(List.of(run(log, "--out", folder), run(folder, "--out", folder))).containsOnly(0);
    Files.copy(folder.resolve("_._app-2.json"), folder.resolve("earlier.json"));

    assertThat(run(folder, "--out", folder)).isZero();
    assertThat(log).hasContent(events);
  }

  @Test
  void patternsAndSeveralPathsAreAFleet() throws IOException {
    Path bracketed = log("day [1]", 4, 1);
    log("day 2", 4, 1);
    Path night = log("night 10:30", 4, 1);
    Path reports = folder.resolve("reports");

    assertThat(run(bracketed, night, "--out", reports)).isZero();
    Files.delete(night);
    assertThat(run(folder + "/day*", "--out", reports)).isZero();
    assertThat(run("missing-10:30")).isEqualTo(1);

    assertThat(text(out).lines()).hasSize(2).allMatch(line -> line.startsWith("Diagnosed 2 "));
    assertThat(text(err)).contains("nothing at 'missing-10:30'");
  }

  @Test
  void aRollingLogMayLackItsStatusOrHaveJustRolled() throws IOException {
    Path rolling = Files.createDirectory(folder.resolve("eventlog_v2_a"));
    Files.move(log("a", 4, 1), rolling.resolve("events_1_a"));
    Files.createFile(rolling.resolve("events_2_a.snappy"));

    assertThat(run(rolling, "--out", folder)).isEqualTo(1);
    assertThat(text(err)).contains("appstatus");
    Files.createFile(rolling.resolve("appstatus_a.inprogress"));
    assertThat(run(rolling, "--out", folder)).isZero();
  }

  @Test
  void wrongArgumentsAndMissingLogsHaveTheirOwnCodes() {
    assertThat(run("--help")).isZero();
    assertThat(text(out)).contains("--out", "Exit codes");
    assertThat(
            List.of(
                run(), run("--output", "a"), run("a", "--out"), run("a", "--fail-on", "severe")))
        .containsOnly(2);
    assertThat(text(err))
        .contains("no option --output", "--out needs a value", "'severe' is no severity");
    assertThat(run(folder.resolve("missing"))).isEqualTo(1);
    assertThat(run(folder, "--out", folder.resolve("reports"))).isEqualTo(1);
  }
}
