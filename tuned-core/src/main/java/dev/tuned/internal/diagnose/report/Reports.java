package dev.tuned.internal.diagnose.report;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.DecisionSummary;
import dev.tuned.diagnose.QuerySummary;
import dev.tuned.diagnose.QuerySummary.PlanStep;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.StageSummary;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.RecordedCache;
import dev.tuned.internal.diagnose.record.RecordedStatement;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.diagnose.rules.FindingRules;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.ScanSource;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Makes a report from facts. */
public final class Reports {
  private static final int MAX_PLAN_STEPS = 200;

  private Reports() {}

  public static Report of(
      Facts facts,
      ApplicationSummary application,
      List<DecisionSummary> decisions,
      List<String> gaps) {
    return new Report(
        FindingRules.apply(facts),
        facts.totals(),
        facts
            .actions()
            .flatMap(action -> action.stages().stream())
            .map(Stage::summary)
            .sorted(Comparator.comparing(StageSummary::start).thenComparing(StageSummary::id))
            .toList(),
        facts.executors(),
        facts.caches().stream().map(RecordedCache::summary).toList(),
        decisions,
        gaps,
        application,
        facts.statements().stream()
            .map(Reports::query)
            .sorted(Comparator.comparing(QuerySummary::start))
            .toList(),
        facts.statementCount(),
        facts.ran() ? List.of() : FindingRules.needingARun());
  }

  private static QuerySummary query(RecordedStatement statement) {
    Map<Boolean, List<RecordedAction>> byOverhead =
        statement.actions().stream()
            .collect(
                Collectors.partitioningBy(
                    action -> action.owner() == Owner.DELTA_LOG || action.owner() == Owner.TUNED));
    List<RecordedAction> work = byOverhead.getOrDefault(false, List.of());
    List<PlanStep> plan = new ArrayList<>();
    work.forEach(action -> addPlan(action, plan));
    return new QuerySummary(
        statement.id(),
        statement.codeLine(),
        statement.call(),
        statement.sql(),
        statement.tables(),
        Duration.ofMillis(statement.start()),
        Duration.ofMillis(statement.millis()),
        Duration.ofMillis(statement.driverMillis()),
        statement.failure() == null ? "" : FindingRules.describe(statement.failure()),
        stageIds(work),
        stageIds(byOverhead.getOrDefault(true, List.of())),
        plan.stream().limit(MAX_PLAN_STEPS).toList(),
        statement.decisions());
  }

  private static List<Integer> stageIds(List<RecordedAction> actions) {
    return actions.stream()
        .flatMap(action -> action.stages().stream())
        .map(Stage::id)
        .distinct()
        .sorted()
        .toList();
  }

  /** Each step of one of Delta's commands has a plan of its own, under the step's name. */
  private static void addPlan(RecordedAction action, List<PlanStep> plan) {
    boolean named = action.owner() != Owner.USER && !action.stages().isEmpty();
    if (named) {
      String label = action.stages().get(0).summary().description();
      plan.add(new PlanStep(0, label, "", -1, Duration.ZERO, List.of()));
    }
    Lists.reverse(action.outline().roots())
        .forEach(root -> addStep(root, named ? 1 : 0, Set.of(), plan));
  }

  private static void addStep(
      Operator operator, int depth, Set<Integer> stagesAbove, List<PlanStep> plan) {
    plan.add(
        new PlanStep(
            depth,
            operator.name(),
            detail(operator),
            operator.rows(),
            Duration.ofMillis(Math.max(0, operator.measure(Measure.MILLIS))),
            Sets.difference(operator.stages(), stagesAbove).stream().sorted().toList()));
    operator.children().forEach(child -> addStep(child, depth + 1, operator.stages(), plan));
  }

  private static String detail(Operator operator) {
    ScanSource source = operator.source();
    if (source != null) {
      return source.bytes() < 0
          ? source.name()
          : Words.format(
              "%s, %s, %s",
              source.name(), Words.count(source.pieces(), "file"), Words.size(source.bytes()));
    }
    boolean join = operator.name().endsWith("Join");
    long bytes = operator.measure(Measure.BYTES);
    return Stream.of(
            join ? operator.variant() : Words.names(operator.functions()),
            operator.keys().isEmpty() || operator.is(Kind.SCAN)
                ? ""
                : (join ? "on " : "by ") + Words.names(operator.keys()),
            operator.udfs().isEmpty() ? "" : "calls " + Words.names(operator.udfs()),
            bytes > 0 ? "(" + Words.size(bytes) + ")" : "")
        .filter(part -> !part.isEmpty())
        .collect(Collectors.joining(" "));
  }
}
