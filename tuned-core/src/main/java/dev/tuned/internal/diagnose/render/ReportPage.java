package dev.tuned.internal.diagnose.render;

import static dev.tuned.internal.diagnose.render.Page.figure;
import static dev.tuned.internal.diagnose.render.Page.percent;
import static java.util.Map.entry;

import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.Spread;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.diagnose.Totals;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.size.DataSize;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A report as one HTML page. */
public final class ReportPage {
  private static final int OPEN_FINDINGS = 10;
  private static final int TIMELINE_STAGES = 200;
  private static final int CHARTED_STAGES = 8;
  private static final Page PAGE = new Page("report");

  private final Report report;
  private final Set<Integer> flagged;

  /** Without those in which Delta read its log or Tuned measured. */
  private final List<StageSummary> stages;

  private ReportPage(Report report) {
    this.report = report;
    flagged =
        report.findings().stream()
            .flatMap(finding -> finding.stages().stream())
            .collect(Collectors.toSet());
    Set<Integer> overhead =
        report.queries().stream()
            .flatMap(query -> query.overheadStages().stream())
            .collect(Collectors.toSet());
    stages = report.stages().stream().filter(stage -> !overhead.contains(stage.id())).toList();
  }

  public static String render(Report report) {
    return PAGE.render(new ReportPage(report).model());
  }

  private Map<String, Object> model() {
    List<Finding> folded = report.findings().stream().skip(OPEN_FINDINGS).toList();
    List<StageSummary> shown = longestInOrder(stages, TIMELINE_STAGES);
    return Map.ofEntries(
        entry("headline", ReportText.headline(report)),
        entry("name", Words.shorten(report.application().name())),
        entry("about", about(report.application())),
        entry("incomplete", !report.complete()),
        entry("gaps", report.gaps()),
        entry("applied", report.skippedRules().isEmpty() ? "" : String.join(", ", report.rules())),
        entry("queries", new QuerySection(report, this::stage).model()),
        entry(
            "findings",
            report.findings().stream().limit(OPEN_FINDINGS).map(ReportPage::finding).toList()),
        entry("folded", folded.isEmpty() ? "" : Words.count(folded.size(), "more finding")),
        entry("others", folded.stream().map(ReportPage::finding).toList()),
        entry("ran", !shown.isEmpty()),
        entry("totals", totals(report.totals())),
        entry("time", Words.time(report.totals().time())),
        entry("selection", selection(shown.size())),
        entry("stages", shown.stream().map(this::stage).toList()),
        entry("charts", longest(stages, CHARTED_STAGES).map(this::charts).toList()),
        entry("tables", List.of(executors(), caches(), decisions())));
  }

  private static String about(ApplicationSummary application) {
    return application.equals(ApplicationSummary.UNKNOWN)
        ? ""
        : String.join(
            ", ",
            Words.date(application.start()),
            Words.shorten(application.id()),
            "Spark " + application.sparkVersion());
  }

  private static Stream<StageSummary> longest(List<StageSummary> stages, int count) {
    return stages.stream().sorted(Comparator.comparing(StageSummary::time).reversed()).limit(count);
  }

  static List<StageSummary> longestInOrder(List<StageSummary> stages, int count) {
    return longest(stages, count).sorted(Comparator.comparing(StageSummary::start)).toList();
  }

  private String selection(int shown) {
    long all = report.totals().stages() - (report.stages().size() - stages.size());
    return shown < all ? Words.format("The %d longest of %,d stages. ", shown, all) : "";
  }

  private static List<Map<String, Object>> totals(Totals totals) {
    return List.of(
        figure("Time", Words.time(totals.time())),
        figure("Stages", Words.format("%,d", totals.stages())),
        figure("Tasks", Words.format("%,d", totals.tasks())),
        figure("Shuffled", totals.shuffled()),
        figure("Spilled", totals.spilled()),
        figure("GC", Words.time(totals.gc())));
  }

  private static Map<String, Object> finding(Finding finding) {
    return Map.of(
        "rule",
        finding.rule(),
        "severity",
        finding.severity().name().toLowerCase(Locale.ROOT),
        "cost",
        finding.cost().isZero() ? "" : "about " + Words.time(finding.cost()),
        "repeats",
        finding.occurrences() > 1 ? finding.occurrences() + " times" : "",
        "line",
        finding.codeLine(),
        "statement",
        Words.shorten(finding.statement()),
        "evidence",
        finding.evidence(),
        "remedy",
        finding.remedy());
  }

  private Map<String, Object> stage(StageSummary stage) {
    long span = report.totals().time().toMillis();
    return Map.of(
        "id", name(stage),
        "line", stage.codeLine(),
        "description", stage.description(),
        "flagged", flagged.contains(stage.id()),
        "left", percent(stage.start().toMillis(), span),
        "width", percent(stage.time().toMillis(), span),
        "figures",
            List.of(
                Words.time(stage.time()),
                Words.format("%,d", stage.tasks())
                    + (stage.failedTasks() > 0 ? " (" + stage.failedTasks() + " failed)" : ""),
                blankIfZero(stage.shuffleRead()),
                blankIfZero(stage.shuffleWritten()),
                blankIfZero(stage.spilled()),
                stage.gc().isZero() ? "" : Words.time(stage.gc())));
  }

  private Map<String, Object> charts(StageSummary stage) {
    boolean hasBytes = stage.taskBytes().max() > 0;
    return Map.of(
        "id", name(stage),
        "tasks", Words.count(stage.tasks(), "task"),
        "flagged", flagged.contains(stage.id()),
        "plots",
            List.of(
                plot("Task time", stage.taskMillis(), Words::time),
                hasBytes
                    ? plot("Partition size", stage.taskBytes(), Words::size)
                    : plot("Partition size", stage.taskRows(), rows -> Words.count(rows, "row"))));
  }

  private static Map<String, Object> plot(String title, Spread spread, LongFunction<String> unit) {
    return Map.of(
        "title", title,
        "median", unit.apply(spread.median()),
        "max", unit.apply(spread.max()),
        "bars",
            spread.profile().stream()
                .map(value -> figure(unit.apply(value), percent(value, spread.max())))
                .toList());
  }

  private Map<String, Object> executors() {
    return table(
        "Executors",
        List.of("Executor", "Tasks", "Heap", "Peak heap", "Peak task memory", "Storage memory"),
        report.executors().stream()
            .map(
                executor ->
                    List.<Object>of(
                        executor.id(),
                        executor.tasks(),
                        executor.heap(),
                        blankIfZero(executor.peakHeap()),
                        executor.peakTaskMemory(),
                        executor.storage()))
            .toList());
  }

  private Map<String, Object> caches() {
    return table(
        "Caches",
        List.of("RDD", "Name", "First used at", "Size", "Partitions", "Evicted", "Reads", "State"),
        report.caches().stream()
            .map(
                cache ->
                    List.<Object>of(
                        cache.id(),
                        cache.name(),
                        cache.codeLine(),
                        cache.size(),
                        cache.partitions(),
                        cache.lostPartitions(),
                        cache.reads(),
                        cache.held() ? "held" : "released"))
            .toList());
  }

  private Map<String, Object> decisions() {
    return table(
        "Tuned's decisions",
        List.of("Helper", "At", "Choice", "Reason"),
        report.decisions().stream()
            .map(
                made ->
                    List.<Object>of(made.helper(), made.codeLine(), made.choice(), made.reason()))
            .toList());
  }

  private static Map<String, Object> table(
      String title, List<String> headings, List<List<Object>> rows) {
    return Map.of(
        "title",
        title,
        "filled",
        !rows.isEmpty(),
        "headings",
        headings,
        "rows",
        rows.stream().map(cells -> Map.of("cells", cells)).toList());
  }

  private static String name(StageSummary stage) {
    return stage.id() + (stage.attempt() > 0 ? "." + stage.attempt() : "");
  }

  private static String blankIfZero(DataSize size) {
    return size.bytes() == 0 ? "" : size.toString();
  }
}
