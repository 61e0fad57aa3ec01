package dev.tuned.diagnose;

import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedCache;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.diagnose.render.ReportJson;
import dev.tuned.internal.diagnose.render.ReportPage;
import dev.tuned.internal.diagnose.render.ReportText;
import dev.tuned.internal.diagnose.rules.FindingRules;
import dev.tuned.internal.runtime.Obstacles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import org.apache.spark.sql.Dataset;

/**
 * What a piece of Spark code did, and what would make it faster. A report is immutable, and holds
 * names and figures but no row values and no secrets.
 *
 * @param findings the costliest first, at most 100
 * @param stages in the order in which they started; in a long scope, those of the costliest queries
 * @param decisions the latest 200
 * @param gaps a sentence for each way in which the report is incomplete
 */
public record Report(
    List<Finding> findings,
    Totals totals,
    List<StageSummary> stages,
    List<ExecutorSummary> executors,
    List<CacheSummary> caches,
    List<DecisionSummary> decisions,
    List<String> gaps) {

  /** Copies the lists. */
  public Report {
    findings = List.copyOf(findings);
    stages = List.copyOf(stages);
    executors = List.copyOf(executors);
    caches = List.copyOf(caches);
    decisions = List.copyOf(decisions);
    gaps = List.copyOf(gaps);
  }

  /**
   * Applies the rules that need only the plan and the settings. The query is planned, as by {@code
   * explain}, and not run. Sizes are mostly unknown then, so a plan is judged by its shape, and a
   * unit test on a few rows draws the findings of the real job.
   *
   * <p>For a stream, a Spark Connect client, or with Tuned switched off, the report has no findings
   * and its {@link #gaps} say why.
   */
  public static Report check(Dataset<?> dataset) {
    return Obstacles.in(dataset)
        .map(Report::unavailable)
        .orElseGet(() -> of(Facts.planned(dataset), List.of(), List.of()));
  }

  /**
   * Reads what {@link #toJson} wrote.
   *
   * @throws IllegalArgumentException if the text is no report, or of a later version of the format
   */
  public static Report fromJson(String json) {
    return ReportJson.read(json);
  }

  static Report of(Facts facts, List<DecisionSummary> decisions, List<String> gaps) {
    List<StageSummary> stages =
        facts.actions().stream()
            .flatMap(action -> action.stages().stream())
            .map(Stage::summary)
            .sorted(Comparator.comparing(StageSummary::start).thenComparing(StageSummary::id))
            .toList();
    List<CacheSummary> caches = facts.caches().stream().map(RecordedCache::summary).toList();
    return new Report(
        FindingRules.apply(facts),
        facts.totals(),
        stages,
        facts.executors(),
        caches,
        decisions,
        gaps);
  }

  static Report unavailable(String reason) {
    List<String> gaps = List.of("Nothing was examined, because " + reason + ".");
    return new Report(List.of(), Totals.NONE, List.of(), List.of(), List.of(), List.of(), gaps);
  }

  /** Returns the findings of one rule. */
  public List<Finding> findings(String rule) {
    String id = FindingRules.requireKnown(rule);
    return findings.stream().filter(finding -> finding.rule().equals(id)).toList();
  }

  /** Returns whether nothing was missed. If not, {@link #gaps} says what. */
  public boolean complete() {
    return gaps.isEmpty();
  }

  /** Returns what changed from this report to a later one. */
  public Comparison compareWith(Report after) {
    return new Comparison(this, after);
  }

  /** Returns the whole report as versioned JSON. */
  public String toJson() {
    return ReportJson.write(this);
  }

  /** Returns the report as one HTML page that has no script and loads nothing. */
  public String toHtml() {
    return ReportPage.render(this);
  }

  /**
   * Writes {@link #toHtml} to a file on the driver, replacing it and creating its folders.
   *
   * @throws UncheckedIOException if the file cannot be written
   */
  public void writeHtml(Path file) {
    try {
      Path folder = file.toAbsolutePath().getParent();
      if (folder != null && !Files.isDirectory(folder)) {
        Files.createDirectories(folder);
      }
      Files.write(file, toHtml().getBytes(StandardCharsets.UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot write the report to '" + file + "'. Give a file in a writable local folder.", e);
    }
  }

  /** Returns a short summary: the totals, the gaps and the ten costliest findings. */
  @Override
  public String toString() {
    return ReportText.render(this);
  }
}
