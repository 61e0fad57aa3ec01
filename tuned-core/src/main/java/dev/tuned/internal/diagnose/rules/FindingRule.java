package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** One kind of waste. A rule is a pure function of the facts. */
abstract class FindingRule {
  static final long MEGABYTE = 1L << 20;

  private static final Set<String> DELTAS_RULES = Set.of("mergeSkipping", "deltaLog");
  private static final Set<String> NEEDING_NO_SIZES = Set.of("orJoin", "hashJoin");

  private final String id;
  private final Severity severity;

  FindingRule(String id, Severity severity) {
    this.id = id;
    this.severity = severity;
  }

  final String id() {
    return id;
  }

  abstract Stream<Finding> find(Facts facts);

  /** Returns whether it can judge a plan that has not run. */
  boolean judgesPlans() {
    return false;
  }

  /** Adds the rule of Tuned's that could cure a finding, unless the action ran with those rules. */
  static Finding curedBy(String tunedRule, RecordedAction action, Finding finding) {
    if (tunedRule.isEmpty() || action.settings().tuned() || !reaches(tunedRule, action)) {
      return finding;
    }
    return new Finding(
        finding.rule(),
        finding.severity(),
        finding.cost(),
        finding.evidence(),
        finding.codeLine(),
        Words.format(
            "%s Or try %s.session(), whose %s rule is for this, with no change to the query.",
            finding.remedy(), DELTAS_RULES.contains(tunedRule) ? "TunedDelta" : "Tuned", tunedRule),
        finding.occurrences(),
        finding.stages(),
        finding.statement(),
        tunedRule);
  }

  /** Tuned's own rules leave streams alone, and most need to know the sizes of the sources. */
  private static boolean reaches(String tunedRule, RecordedAction action) {
    return DELTAS_RULES.contains(tunedRule)
        || (!action.streaming()
            && (NEEDING_NO_SIZES.contains(tunedRule)
                || action.outline().operators().stream().noneMatch(FindingRule::isOfUnknownSize)));
  }

  /** RDDs, databases and DataSource V2 tables have no files that Tuned can list. */
  private static boolean isOfUnknownSize(Operator scan) {
    return scan.name().matches("Scan|BatchScan")
        && (scan.source() == null || scan.source().identity() == 0);
  }

  final Finding finding(
      String codeLine, Collection<Stage> stages, long costMillis, String evidence, String remedy) {
    return new Finding(
        id,
        severity,
        Duration.ofMillis(Math.max(0, costMillis)),
        evidence,
        codeLine,
        remedy,
        1,
        stages.stream().map(Stage::id).toList());
  }

  final Finding finding(Facts.Run run, long costMillis, String evidence, String remedy) {
    return finding(run.action().codeLine(), List.of(run.stage()), costMillis, evidence, remedy);
  }

  final Finding finding(Facts.Step step, long costMillis, String evidence, String remedy) {
    return finding(step.action().codeLine(), step.stages(), costMillis, evidence, remedy);
  }
}
