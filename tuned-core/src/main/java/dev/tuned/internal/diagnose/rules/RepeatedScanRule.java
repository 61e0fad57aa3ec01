package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator.Kind;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One query scans the same files again and again, as a union in a loop or many subqueries do. */
final class RepeatedScanRule extends FindingRule {
  /** Planning and scheduling this many scans is costly however small the files are. */
  private static final int MANY_SCANS = 20;

  private static final int SEVERAL_SCANS = 4;

  RepeatedScanRule() {
    super("repeated-scan", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .usersActions()
        .flatMap(
            action ->
                facts
                    .steps(action, Kind.SCAN)
                    .filter(
                        scan -> scan.operator().source() != null && scan.source().identity() != 0)
                    .collect(
                        Collectors.groupingBy(
                            scan -> List.of(scan.source().identity(), scan.source().bytes()),
                            LinkedHashMap::new,
                            Collectors.toList()))
                    .values()
                    .stream())
        .filter(RepeatedScanRule::isWasteful)
        .map(this::finding);
  }

  /** Tuned's own rewrites may scan a side more than once. */
  private static boolean isWasteful(List<Step> scans) {
    return scans.size() >= MANY_SCANS
        || (scans.get(0).action().helpers().isEmpty()
            && scans.stream().filter(scan -> scan.operator().rows() >= 2 * Stage.MANY_ROWS).count()
                >= SEVERAL_SCANS);
  }

  private Finding finding(List<Step> scans) {
    RecordedAction action = scans.get(0).action();
    List<Stage> stages = scans.stream().flatMap(scan -> scan.stages().stream()).distinct().toList();
    // Sharing changes the order of a union's rows, so it needs an aggregate above them.
    boolean aggregated =
        action.outline().operators().stream().anyMatch(step -> step.is(Kind.AGGREGATE));
    return curedBy(
        aggregated ? "sharedScan" : "",
        action,
        finding(
            action.codeLine(),
            stages,
            RecordedAction.millis(stages) / 2,
            Words.format(
                "The query scans %s %d times.", scans.get(0).source().name(), scans.size()),
            "Read it once: replace a union of filters by one filter with isin, a union of projections by explode,"
                + " and subqueries by aggregates with FILTER (WHERE ..)."));
  }
}
