package dev.tuned.diagnose.planted;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.testing.ChildJvm;
import dev.tuned.testing.TestSpark;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec$;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One application in a JVM of its own, which writes an event log and a report and then crashes. */
@Tag("slow")
class WholeApplicationTest {
  @TempDir static Path folder;

  private static Report written;
  private static Path rolled;
  private static byte[] events;

  static final class Nightly {
    public static void main(String[] arguments) throws Exception {
      ExecutorService older = Executors.newSingleThreadExecutor();
      older.submit(() -> {}).get();
      String folder = System.getProperty("folder");
      SparkSession spark =
          SparkSession.builder()
              .master("local[2]")
              .appName("nightly <b>")
              .config("spark.plugins", "dev.tuned.TunedPlugin")
              .config("spark.tuned.rules.enabled", false)
              .config("spark.tuned.report.dir", "file:" + folder + "/new reports")
              .config("spark.eventLog.enabled", true)
              .config("spark.eventLog.dir", folder)
              .config("spark.eventLog.rolling.enabled", true)
              .config("spark.eventLog.compress", true)
              .getOrCreate();
      Dataset<Row> pairs =
          spark
              .range(4_000)
              .toDF("a")
              .join(spark.range(4_000).toDF("b"), expr("a = b or a = b + 1"));
      older.submit(pairs::count).get();
      older.shutdown();
      spark.range(0, 1, 1, 1).selectExpr("raise_error('classified')").collect();
    }
  }

  @BeforeAll
  static void runTheApplication() throws IOException {
    List<String> flags = ChildJvm.flagsWithHeap("1g");
    flags.add("-Dfolder=" + folder);
    assertThat(ChildJvm.run(flags, Nightly.class)).contains("Exception in thread \"main\"");
    written = Report.fromJson(Files.readString(only(folder.resolve("new reports"), ".json")));
    rolled = only(folder, "eventlog_v2_");
    try (InputStream input =
        codec("zstd")
            .compressedContinuousInputStream(Files.newInputStream(only(rolled, "events_")))) {
      events = input.readAllBytes();
    }
  }

  private static Path only(Path parent, String part) throws IOException {
    try (Stream<Path> files = Files.list(parent)) {
      List<Path> found =
          files
              .filter(file -> file.getFileName().toString().matches("(?!\\.).*" + part + ".*"))
              .toList();
      assertThat(found).hasSize(1);
      return found.get(0);
    }
  }

  private static org.apache.spark.io.CompressionCodec codec(String name) {
    return CompressionCodec$.MODULE$.createCodec(new SparkConf(), name);
  }

  /** The findings that no slow machine adds to. */
  private static List<String> findings(Report report) {
    return Stream.of("failure", "cartesian-join")
        .flatMap(rule -> report.findings(rule).stream())
        .map(finding -> finding.rule() + " " + finding.codeLine() + " " + finding.remedy())
        .toList();
  }

  private static Report diagnose(Path file) {
    return Tuned.diagnoseEventLog(file.toString());
  }

  @Test
  void theReportIsWrittenAfterACrashAndCoversEveryThread() throws IOException {
    assertThat(findings(written)).hasSize(2);
    assertThat(written.findings().get(0).rule()).isEqualTo("failure");
    assertThat(written.gaps()).isEmpty();
    assertThat(Files.readString(only(folder.resolve("new reports"), ".html")))
        .contains(
            "nightly &lt;b&gt;",
            written.application().id(),
            Words.date(written.application().start()))
        .doesNotContain("classified");
  }

  @Test
  void theRollingLogGivesTheSameReport() {
    Report logged = Tuned.diagnoseEventLog(" " + rolled.toUri());

    assertThat(findings(logged)).isEqualTo(findings(written));
    assertThat(logged.stages())
        .usingRecursiveFieldByFieldElementComparatorIgnoringFields("start")
        .isEqualTo(written.stages());
    assertThat(logged.application().id()).isEqualTo(written.application().id());
    assertThat(logged.gaps())
        .anyMatch(gap -> gap.contains("driver-memory"))
        .noneMatch(gap -> gap.contains("ends before"));
    assertThat(logged.toJson()).doesNotContain("classified");
  }

  @ParameterizedTest
  @ValueSource(strings = {"lz4", "lzf", "snappy", "zstd", "gz", "json"})
  void anyCodecWholeOrCutShort(String suffix, @TempDir Path copies) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream output =
        switch (suffix) {
          case "json" -> bytes;
          case "gz" -> new GZIPOutputStream(bytes);
          default -> codec(suffix).compressedOutputStream(bytes);
        }) {
      output.write(events);
    }
    Path whole = Files.write(copies.resolve("é 100%." + suffix), bytes.toByteArray());
    Path cut =
        Files.write(
            copies.resolve("cut." + suffix),
            Arrays.copyOf(bytes.toByteArray(), bytes.size() - 300));

    assertThat(findings(diagnose(whole))).isEqualTo(findings(written));
    assertThat(diagnose(cut).stages()).isNotEmpty();
    assertThat(diagnose(cut).gaps()).anyMatch(gap -> gap.contains("ends before the application"));
  }

  @Test
  void aDamagedLineAndAQueryThatNeverEndsAreGaps(@TempDir Path copies) throws IOException {
    String text =
        new String(events, StandardCharsets.UTF_8)
            .replaceFirst("\\{\"Event\":\"SparkListenerJobStart", "{\"Event\":damaged\n$0");
    Path unfinished =
        Files.writeString(
            copies.resolve("app.inprogress"),
            text.substring(0, text.lastIndexOf('{', text.indexOf("SQLExecutionEnd"))));

    Report report = diagnose(unfinished);

    assertThat(report.findings("cartesian-join")).hasSize(1);
    assertThat(String.join(" ", report.gaps()))
        .contains("1 could not be read", "the end of 1 of its queries");
  }

  @Test
  void whatIsNoEventLogIsRefusedWithTheReason(@TempDir Path files) throws IOException {
    Map.of(
            Files.writeString(files.resolve("notes.txt"), "classified"),
            "does not begin with one of Spark's events",
            Files.writeString(files.resolve("notes.zstd"), "classified"),
            "does not begin with one of Spark's events",
            Files.createFile(files.resolve("empty")),
            "it is empty",
            Files.writeString(files.resolve("logs.zip"), "PK"),
            "unpack it",
            files,
            "it is a folder",
            files.resolve("missing"),
            "nothing that can be opened")
        .forEach(
            (file, reason) ->
                assertThatThrownBy(() -> diagnose(file))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContainingAll(file.toString(), reason)
                    .hasMessageNotContaining("classified"));
  }

  @Test
  void aFolderThatCannotBeWrittenFailsNoJob(@TempDir Path files) throws IOException {
    Path blocked = Files.createFile(files.resolve("a file"));
    TestSpark.stop();
    for (Path reports : List.of(blocked.resolve("reports"), files.resolve("reports"))) {
      SparkSession spark =
          Tuned.session()
              .master("local[1]")
              .config("spark.tuned.report.dir", reports.toString())
              .getOrCreate();
      assertThat(spark.range(3).javaRDD().count()).isEqualTo(3);
      spark.stop();
    }

    assertThat(Report.fromJson(Files.readString(only(files.resolve("reports"), ".json"))).stages())
        .hasSize(1);
  }
}
