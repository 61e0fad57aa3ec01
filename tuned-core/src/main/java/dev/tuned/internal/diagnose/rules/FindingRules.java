package dev.tuned.internal.diagnose.rules;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.diagnose.Totals;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedStatement;
import dev.tuned.internal.events.Failure;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Applies every rule, merges what one statement drew several times, and ranks the findings. */
public final class FindingRules {
  private static final List<FindingRule> ALL =
      List.of(
          new FailureRule(),
          new SkewRule(),
          new LargeGroupRule(),
          new AqeOffRule(),
          new TooFewPartitionsRule(),
          new TooManyPartitionsRule(),
          new SmallFilesRule(),
          new GroupByKeyRule(),
          new MissedBroadcastRule(),
          new LargeBroadcastRule(),
          new CartesianJoinRule(),
          new ExplodingJoinRule(),
          new RepeatedScanRule(),
          new RepeatedActionRule(),
          new RepeatedShuffleRule(),
          new RecomputedRule(),
          new CacheUnusedRule(),
          new CacheEvictedRule(),
          new CacheLeakRule(),
          new SpillRule(),
          new GcRule(),
          new ExecutorMemoryRule(),
          new DriverMemoryRule(),
          new LargeCollectRule(),
          new NoPushdownRule(),
          new UdfRule(),
          new ExactDistinctRule(),
          new DriverTimeRule(),
          new SchemaInferenceRule(),
          new MergeScanRule(),
          new MergeCopyRule(),
          new DeltaLogRule());
  private static final int MOST_FINDINGS = 100;
  private static final Duration CRITICAL_COST = Duration.ofSeconds(10);

  private FindingRules() {}

  public static List<String> ids() {
    return ALL.stream().map(FindingRule::id).toList();
  }

  public static List<String> needingARun() {
    return ALL.stream().filter(rule -> !rule.judgesPlans()).map(FindingRule::id).toList();
  }

  /** Returns a failure in a few words. */
  public static String describe(Failure failure) {
    return FailureRule.describe(failure);
  }

  /** A misspelt id would make a test that expects no findings pass for ever. */
  public static String requireKnown(String rule) {
    String id = rule.strip().toLowerCase(Locale.ROOT).replace('_', '-');
    checkArgument(ids().contains(id), "There is no rule '%s'. Use one of %s.", rule, ids());
    return id;
  }

  public static List<Finding> apply(Facts facts) {
    Map<Integer, RecordedStatement> statementOfStage = new HashMap<>();
    facts
        .statements()
        .forEach(
            statement ->
                statement.stages().forEach(stage -> statementOfStage.put(stage.id(), statement)));
    return ALL.stream()
        .filter(rule -> facts.ran() || rule.judgesPlans())
        .flatMap(rule -> rule.find(facts))
        .map(
            finding ->
                facts.ran()
                    ? inItsStatement(finding, statementOfStage)
                    : finding.in(facts.statements().get(0).label()))
        .collect(Collectors.groupingBy(FindingRules::kind, LinkedHashMap::new, Collectors.toList()))
        .values()
        .stream()
        .map(FindingRules::merge)
        .map(finding -> escalate(finding, facts.totals()))
        .sorted(
            Comparator.comparing(FailureRule::isFatal)
                .thenComparing(Finding::cost)
                .thenComparing(Finding::severity)
                .reversed())
        .limit(MOST_FINDINGS)
        .toList();
  }

  private static Finding inItsStatement(
      Finding finding, Map<Integer, RecordedStatement> statementOfStage) {
    return finding.stages().stream()
        .flatMap(stage -> Stream.ofNullable(statementOfStage.get(stage)))
        .filter(
            statement ->
                statement.codeLine().equals(finding.codeLine())
                    && !finding.rule().equals(DeltaLogRule.ID))
        .findFirst()
        .map(statement -> finding.in(statement.label()))
        .orElse(finding);
  }

  /** Remedies that differ only in a figure are the same remedy. */
  private static List<String> kind(Finding finding) {
    String remedy = finding.remedy().replaceAll("\\b\\d[\\d,.]*[a-z]?\\b", "");
    return List.of(finding.rule(), finding.codeLine(), finding.statement(), remedy);
  }

  private static Finding merge(List<Finding> alike) {
    Finding costliest = Collections.max(alike, Comparator.comparing(Finding::cost));
    return new Finding(
        costliest.rule(),
        Collections.max(alike.stream().map(Finding::severity).toList()),
        alike.stream().map(Finding::cost).reduce(Duration.ZERO, Duration::plus),
        costliest.evidence(),
        costliest.codeLine(),
        costliest.remedy(),
        alike.size(),
        alike.stream().flatMap(finding -> finding.stages().stream()).toList(),
        costliest.statement(),
        costliest.tunedRule());
  }

  private static Finding escalate(Finding finding, Totals totals) {
    boolean dominant =
        finding.cost().compareTo(CRITICAL_COST) >= 0
            && finding.cost().multipliedBy(4).compareTo(totals.stageTime()) >= 0;
    return dominant && finding.severity() == Severity.WARNING
        ? finding.with(Severity.CRITICAL)
        : finding;
  }
}
