package dev.tuned.diagnose;

import static dev.tuned.diagnose.Script.MEGABYTE;
import static dev.tuned.diagnose.Script.task;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.tuned.size.DataSize;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReportTest {
  private final Report skewed =
      new Script().query(List.of(task(100, 10, 10), task(9_900, 900_000, MEGABYTE))).report();
  private final Report even =
      new Script().query(Collections.nCopies(8, task(990, 100_000, MEGABYTE))).report();

  private static Finding finding(String rule, String line) {
    return new Finding(rule, Severity.WARNING, Duration.ZERO, "e", line, "r", 1, List.of());
  }

  private Report reportOf(Finding... findings) {
    return new Report(
        List.of(findings), Totals.NONE, List.of(), List.of(), List.of(), List.of(), List.of());
  }

  @Test
  void textIsShortAndTheSameInEveryLocale() {
    Locale original = Locale.getDefault();
    Locale.setDefault(Locale.GERMANY);
    try {
      assertThat(skewed.toString().lines())
          .startsWith(
              "1 finding in 9.9 s: 1 stage, 2 tasks, 0 B shuffled, 0 B spilled.",
              "1. skew (warning, about 4.9 s) at Job.java:7")
          .hasSize(4);
      assertThat(skewed.toHtml()).contains("width: 100.00%");
    } finally {
      Locale.setDefault(original);
    }
    Finding[] many = Collections.nCopies(50, finding("gc", "A\nB")).toArray(Finding[]::new);
    assertThat(reportOf(many).toString().lines())
        .hasSize(32)
        .endsWith("And 40 more: see findings().");
    assertThat(reportOf(many).toHtml()).contains("40 more findings");
  }

  @Test
  void firstJsonOfVersionOneIsReadAndWrittenWhole() throws IOException {
    String stored;
    try (var file = ReportTest.class.getResourceAsStream("report-version-1.json")) {
      stored = new String(file.readAllBytes(), UTF_8);
    }

    Report report = Report.fromJson(stored);

    assertThat(report.findings().get(0).cost()).isEqualTo(Duration.ofMillis(4_900));
    assertThat(report.caches().get(0).size()).isEqualTo(DataSize.ofBytes(2_048));
    var mapper = new ObjectMapper();
    ObjectNode written = (ObjectNode) mapper.readTree(report.toJson());
    written.remove(List.of("application", "queries", "queryCount", "skippedRules"));
    written
        .path("findings")
        .forEach(it -> ((ObjectNode) it).remove(List.of("statement", "tunedRule")));
    assertThat(written).isEqualTo(mapper.readTree(stored));
    assertThat(report.toHtml())
        .contains("Salt it.", "Stage timeline", "saltedJoin")
        .doesNotContain("1970");
  }

  @Test
  void jsonMayGainFields() {
    String json = skewed.toJson().replaceFirst("\\{", "\uFEFF{\"later\": [1], ");

    assertThat(Report.fromJson(json)).isEqualTo(skewed);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "null", "[]", "report.json", "{}", "{\"version\": 1}", "{\"version\": 1"})
  void otherTextIsRefused(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Report.fromJson(text))
        .withMessageStartingWith("Not a report")
        .withMessageContaining("toJson()");
  }

  @Test
  void laterVersionIsRefusedByName() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Report.fromJson(even.toJson().replace("\"version\":1", "\"version\":2")))
        .withMessageContaining("version 2");
  }

  @Test
  void comparisonShowsFiguresAndFindings() {
    Comparison comparison = skewed.compareWith(even);

    assertThat(comparison.timeRatio()).isEqualTo(0.1);
    assertThat(comparison.toString().lines())
        .containsExactly(
            "Time: 9.9 s -> 990 ms (-90%)",
            "Shuffle: 0 B -> 0 B",
            "Spill: 0 B -> 0 B",
            "Skew: 2.0 -> 1.0 (-49%)",
            "Cleared: skew (warning, about 4.9 s) at Job.java:7");
    assertThat(even.compareWith(skewed).gained()).isEqualTo(skewed.findings());
  }

  @Test
  void findingThatMovedIsNeitherGainedNorCleared() {
    Report before = reportOf(finding("skew", "A:1"), finding("skew", "A:2"), finding("gc", "A:3"));
    Report after = reportOf(finding("skew", "A:2"), finding("gc", "A:9"), finding("udf", "A:1"));

    assertThat(before.compareWith(after).cleared()).containsExactly(finding("skew", "A:1"));
    assertThat(before.compareWith(after).gained()).containsExactly(finding("udf", "A:1"));
  }

  @Test
  void misspeltRuleIsRefused() {
    assertThat(skewed.findings(" SKEW ")).hasSize(1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> skewed.findings("skewed"))
        .withMessageContainingAll("'skewed'", "aqe-off");
  }

  @Test
  void pagePutsFindingsFirstAndLoadsNothing() {
    assertThat(skewed.toHtml())
        .containsSubsequence(
            "<h3>skew</h3>", "Stage timeline", "Task time", "Partition size", "Executors")
        .doesNotContain("<script", "<link", "src=", "href=", "url(", "://");
  }

  @Test
  void everyTextOnThePageIsEscaped() {
    String text = "\"><img src=x>{{headline}}";
    Report report =
        new Report(
            List.of(
                new Finding(text, Severity.INFO, Duration.ZERO, text, text, text, 1, List.of())),
            Totals.NONE,
            List.of(),
            List.of(),
            List.of(new CacheSummary(1, text, text, DataSize.ZERO, 1, 0, 1, true, true)),
            List.of(new DecisionSummary(text, text, text, text)),
            List.of(text));

    assertThat(report.toHtml()).doesNotContain("<img").contains("&lt;img", "{{headline}}");
  }

  @Test
  void unwritableFileIsNamed(@TempDir Path folder) {
    assertThatThrownBy(() -> even.writeHtml(folder))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining(folder.toString());
  }
}
