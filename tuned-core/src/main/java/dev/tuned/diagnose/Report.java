package dev.tuned.diagnose;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.render.ReportJson;
import dev.tuned.internal.diagnose.render.ReportPage;
import dev.tuned.internal.diagnose.render.ReportText;
import dev.tuned.internal.diagnose.report.LogReports;
import dev.tuned.internal.diagnose.report.Reports;
import dev.tuned.internal.diagnose.rules.FindingRules;
import dev.tuned.internal.runtime.Obstacles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;

/**
 * What a piece of Spark code did, and what would make it faster. A report is immutable, and holds
 * names and figures but no row values and no secrets.
 *
 * @param findings failures and then the costliest first, at most 100
 * @param stages in the order in which they started; in a long scope, those of the costliest queries
 * @param decisions the latest 200
 * @param gaps a sentence for each way in which the report is incomplete
 * @param queries in the order in which they started; in a long scope, the costliest
 * @param queryCount how many there were, also those that are no longer listed
 * @param skippedRules the rules that {@link #check} could not apply, because they need a run
 */
public record Report(
    List<Finding> findings,
    Totals totals,
    List<StageSummary> stages,
    List<ExecutorSummary> executors,
    List<CacheSummary> caches,
    List<DecisionSummary> decisions,
    List<String> gaps,
    ApplicationSummary application,
    List<QuerySummary> queries,
    long queryCount,
    List<String> skippedRules) {

  /** Copies the lists. */
  public Report {
    findings = List.copyOf(findings);
    stages = List.copyOf(stages);
    executors = List.copyOf(executors);
    caches = List.copyOf(caches);
    decisions = List.copyOf(decisions);
    gaps = List.copyOf(gaps);
    queries = List.copyOf(queries);
    skippedRules = List.copyOf(skippedRules);
  }

  /** Makes a report that names no application and no queries. */
  public Report(
      List<Finding> findings,
      Totals totals,
      List<StageSummary> stages,
      List<ExecutorSummary> executors,
      List<CacheSummary> caches,
      List<DecisionSummary> decisions,
      List<String> gaps) {
    this(
        findings,
        totals,
        stages,
        executors,
        caches,
        decisions,
        gaps,
        ApplicationSummary.UNKNOWN,
        List.of(),
        0,
        List.of());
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
        .orElseGet(
            () ->
                Reports.of(
                    Facts.planned(dataset), ApplicationSummary.UNKNOWN, List.of(), List.of()));
  }

  /**
   * Reads an application's event log, with no need of a running Spark. What the log cannot tell is
   * in {@link #gaps}.
   *
   * @param path a file or a rolling log's folder, on any of Hadoop's file systems
   * @throws IllegalArgumentException if there is no event log at the path
   * @throws UncheckedIOException if it cannot be read
   */
  public static Report fromEventLog(String path) {
    return LogReports.read(path, bytes -> {});
  }

  /**
   * Reads what {@link #toJson} wrote.
   *
   * @throws IllegalArgumentException if the text is no report, or of a later version of the format
   */
  public static Report fromJson(String json) {
    return ReportJson.read(json);
  }

  static Report unavailable(String reason) {
    List<String> gaps = List.of("Nothing was examined, because " + reason + ".");
    return new Report(List.of(), Totals.NONE, List.of(), List.of(), List.of(), List.of(), gaps);
  }

  /** Returns the ids of the rules that were applied. */
  public List<String> rules() {
    return FindingRules.ids().stream().filter(id -> !skippedRules.contains(id)).toList();
  }

  /**
   * Returns the findings of one rule.
   *
   * @throws IllegalArgumentException if there is no such rule, or {@link #check} cannot apply it
   */
  public List<Finding> findings(String rule) {
    String id = FindingRules.requireKnown(rule);
    checkArgument(
        !skippedRules.contains(id),
        "check cannot apply the rule '%s', which needs a run. Use Tuned.diagnose(spark), or one of %s.",
        id,
        rules());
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
