package dev.tuned.internal.diagnose.render;

import static java.util.Map.entry;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Multiset;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.QuerySummary;
import dev.tuned.diagnose.QuerySummary.PlanStep;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.diagnose.Words;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The part of a report's page that shows each query with its plan and stages. */
final class QuerySection {
  private static final int MAX_QUERIES = 100;
  private static final int MAX_ALIKE = 3;
  private static final int MAX_STAGES = 30;
  private static final int OPEN_QUERIES = 3;
  private static final int MAX_INDENT = 24;

  private final Report report;
  private final ListMultimap<Integer, StageSummary> attempts;
  private final Function<StageSummary, Map<String, Object>> stageRow;

  QuerySection(Report report, Function<StageSummary, Map<String, Object>> stageRow) {
    this.report = report;
    this.stageRow = stageRow;
    attempts = Multimaps.index(report.stages(), StageSummary::id);
  }

  /**
   * Those that failed or have a finding come first, and then the longest. No loop fills the page.
   */
  Map<String, Object> model() {
    Multiset<List<Object>> alike = HashMultiset.create();
    List<QuerySummary> shown =
        report.queries().stream()
            .sorted(
                Comparator.comparing((QuerySummary query) -> query.failure().isEmpty())
                    .thenComparing(query -> rules(query).isEmpty())
                    .thenComparing(QuerySummary::time, Comparator.reverseOrder()))
            .filter(
                query ->
                    report.queries().size() <= MAX_QUERIES
                        || alike.add(List.of(query.codeLine(), query.sql(), query.tables()), 1)
                            < MAX_ALIKE)
            .limit(MAX_QUERIES)
            .toList();
    return Map.of(
        "any", !shown.isEmpty(),
        "selection",
            shown.size() < report.queryCount()
                ? Words.format("%d of %,d. ", shown.size(), report.queryCount())
                : "",
        "items",
            IntStream.range(0, shown.size())
                .mapToObj(rank -> query(shown.get(rank), rank < OPEN_QUERIES))
                .toList());
  }

  private List<String> rules(QuerySummary query) {
    return report.findings().stream()
        .filter(finding -> !Collections.disjoint(finding.stages(), query.stages()))
        .map(Finding::rule)
        .distinct()
        .toList();
  }

  private Map<String, Object> query(QuerySummary query, boolean open) {
    List<StageSummary> stages = ReportPage.longestInOrder(stages(query.stages()), MAX_STAGES);
    String call = query.call().isEmpty() ? "query" : query.call();
    return Map.ofEntries(
        entry("open", open),
        entry("number", query.id() < 0 ? "Job" : "Query " + query.id()),
        entry("line", query.codeLine()),
        entry("title", query.sql().isEmpty() ? call : Words.shorten(query.sql())),
        entry("sql", query.sql()),
        entry("reads", Words.names(query.tables())),
        entry("took", Words.time(query.time())),
        entry("failure", query.failure()),
        entry(
            "rules",
            rules(query).stream()
                .filter(rule -> query.failure().isEmpty() || !rule.equals("failure"))
                .toList()),
        entry("notes", notes(query)),
        entry("decided", query.decisions().stream().map(DecisionSummary::summary).toList()),
        entry("planned", !query.plan().isEmpty()),
        entry("plan", query.plan().stream().map(this::step).toList()),
        entry("staged", !stages.isEmpty()),
        entry("stages", stages.stream().map(stageRow).toList()));
  }

  private String notes(QuerySummary query) {
    List<String> notes = new ArrayList<>();
    if (query.driverTime().toSeconds() > 0) {
      notes.add("No job ran for " + Words.time(query.driverTime()) + " before and during it.");
    }
    if (!query.overheadStages().isEmpty()) {
      notes.add(
          Words.format(
              "Not shown: %s (%s) for Delta's log or Tuned's measurements.",
              Words.count(query.overheadStages().size(), "stage"), time(query.overheadStages())));
    }
    if (query.stages().size() > MAX_STAGES) {
      notes.add(
          Words.format(
              "The %d longest of its %,d stages are shown.", MAX_STAGES, query.stages().size()));
    }
    return String.join(" ", notes);
  }

  private Map<String, Object> step(PlanStep step) {
    List<String> ids = step.stages().stream().map(String::valueOf).toList();
    return Map.of(
        "indent",
        Math.min(MAX_INDENT, step.depth()),
        "fed",
        step.depth() > 0,
        "operator",
        step.operator(),
        "detail",
        step.detail(),
        "rows",
        step.rows() < 0 ? "" : Words.format("%,d", step.rows()),
        "own",
        step.time().isZero() ? "" : Words.time(step.time()),
        "stage",
        Words.names(ids),
        "stageTime",
        ids.isEmpty() ? "" : time(step.stages()));
  }

  private List<StageSummary> stages(List<Integer> ids) {
    return ids.stream().flatMap(id -> attempts.get(id).stream()).toList();
  }

  private String time(List<Integer> stages) {
    return Words.time(
        stages(stages).stream().map(StageSummary::time).reduce(Duration.ZERO, Duration::plus));
  }
}
