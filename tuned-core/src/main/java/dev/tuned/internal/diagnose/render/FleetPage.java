package dev.tuned.internal.diagnose.render;

import static dev.tuned.internal.diagnose.render.Page.figure;
import static java.util.Map.entry;

import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;

/** One page that ranks applications by the core-hours that their findings cost. */
public final class FleetPage {
  private static final Page PAGE = new Page("fleet");
  private static final int MAX_RULES = 3;

  /**
   * An application's line.
   *
   * @param wastedMillis the core time that its findings cost
   * @param curableMillis the part of that which a rule of Tuned's could cure
   */
  public record Entry(
      String link,
      ApplicationSummary application,
      Duration time,
      boolean failed,
      long wastedMillis,
      long curableMillis,
      List<String> rules,
      List<String> tunedRules) {

    public static Entry of(String link, Report report) {
      List<Finding> curable =
          report.findings().stream().filter(finding -> !finding.tunedRule().isEmpty()).toList();
      return new Entry(
          link,
          report.application(),
          report.totals().time(),
          report.queries().stream().anyMatch(query -> !query.failure().isEmpty()),
          coreMillis(report.findings(), report),
          coreMillis(curable, report),
          report.findings().stream().map(Finding::rule).distinct().limit(MAX_RULES).toList(),
          curable.stream().map(Finding::tunedRule).distinct().toList());
    }

    /**
     * A delay holds all the application's cores. A stage's time is lost only once, so a finding
     * adds nothing if a costlier one has all its stages.
     */
    private static long coreMillis(List<Finding> findings, Report report) {
      Set<Integer> counted = new HashSet<>();
      long delay = 0;
      for (Finding finding : findings) {
        if (finding.stages().isEmpty() || counted.addAll(finding.stages())) {
          delay += finding.cost().toMillis();
        }
      }
      double share = Math.min(1, (double) delay / Math.max(1, report.totals().time().toMillis()));
      return Math.round(share * report.application().coreTime().toMillis());
    }
  }

  private FleetPage() {}

  /** Renders the applications, and a sentence for each log that could not be read. */
  public static String render(List<Entry> entries, List<String> problems) {
    List<Entry> ranked =
        entries.stream().sorted(Comparator.comparingLong(Entry::wastedMillis).reversed()).toList();
    long worst = ranked.isEmpty() ? 0 : ranked.get(0).wastedMillis;
    return PAGE.render(
        Map.of(
            "headline", Words.count(entries.size(), "application"),
            "totals",
                List.of(
                    total(
                        "Core-hours held",
                        entries,
                        entry -> entry.application.coreTime().toMillis()),
                    total("Lost to findings", entries, Entry::wastedMillis),
                    total("Where Tuned's session can help", entries, Entry::curableMillis)),
            "rows", ranked.stream().map(entry -> row(entry, worst)).toList(),
            "skipped",
                problems.isEmpty()
                    ? ""
                    : Words.count(problems.size(), "file") + " could not be read",
            "problems", problems));
  }

  private static Map<String, Object> total(
      String label, List<Entry> entries, ToLongFunction<Entry> millis) {
    return figure(label, hours(entries.stream().mapToLong(millis).sum()));
  }

  private static Map<String, Object> row(Entry line, long worst) {
    return Map.ofEntries(
        entry("link", line.link),
        entry(
            "name",
            Words.shorten(line.application.name().isBlank() ? line.link : line.application.name())),
        entry("id", Words.shorten(line.application.id())),
        entry("date", Words.date(line.application.start())),
        entry("failed", line.failed),
        entry("time", Words.time(line.time)),
        entry("held", hours(line.application.coreTime().toMillis())),
        entry("wasted", hours(line.wastedMillis)),
        entry("width", Page.percent(line.wastedMillis, worst)),
        entry("rules", String.join(", ", line.rules)),
        entry("cure", String.join(", ", line.tunedRules)),
        entry("curable", hours(line.curableMillis)));
  }

  private static String hours(long millis) {
    return Words.format(millis > 0 && millis < 360_000 ? "%.3f" : "%,.1f", millis / 3_600e3);
  }
}
