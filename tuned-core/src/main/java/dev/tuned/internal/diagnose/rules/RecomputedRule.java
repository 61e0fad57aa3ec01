package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.QueryOutline.Part;
import dev.tuned.internal.events.ScanSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Several actions each computed the same costly Dataset or RDD. */
final class RecomputedRule extends FindingRule {
  private static final long LEAST_TASK_MILLIS = 1_000;

  /** One computation of the shared work, and the stages that it took. */
  private record Use(RecordedAction action, List<Stage> stages, String work, String remedy) {
    long millis() {
      return RecordedAction.millis(stages);
    }

    boolean isCostly() {
      return stages.stream().mapToLong(Stage::taskMillis).sum() >= LEAST_TASK_MILLIS;
    }
  }

  RecomputedRule() {
    super("recomputed", Severity.WARNING);
  }

  @Override
  Stream<Finding> find(Facts facts) {
    Map<List<Object>, List<Use>> uses = new LinkedHashMap<>();
    facts.usersActions().forEach(action -> addDatasets(action, facts, uses));
    facts.usersActions().forEach(action -> addRdds(action, uses));
    // A shared Dataset's own inputs are shared too. The first group to claim a stage reports it.
    Set<Integer> claimed = new HashSet<>();
    List<Finding> findings = new ArrayList<>();
    for (List<Use> group : uses.values()) {
      List<Integer> stages =
          group.stream().flatMap(use -> use.stages.stream()).map(Stage::id).toList();
      if (group.size() > 1 && Collections.disjoint(claimed, stages)) {
        claimed.addAll(stages);
        findings.add(finding(group));
      }
    }
    return findings.stream();
  }

  private static void addDatasets(
      RecordedAction action, Facts facts, Map<List<Object>, List<Use>> uses) {
    List<Operator> scans = facts.steps(action, Kind.SCAN).map(Step::operator).toList();
    List<Part> largestFirst = new ArrayList<>(action.outline().parts());
    Collections.reverse(largestFirst);
    largestFirst.stream()
        .distinct()
        .filter(part -> readsMostRows(part, scans))
        .forEach(
            part ->
                add(
                    uses,
                    List.of("Dataset", part.identity()),
                    new Use(
                        action,
                        action.stages(),
                        "Dataset (" + Words.names(part.work()) + ")",
                        "Run the actions inside Tuned.cacheIfReused(shared, consumers).")));
  }

  /** A small shared input of otherwise different queries is not where their time goes. */
  private static boolean readsMostRows(Part part, List<Operator> scans) {
    long all = 0;
    long shared = 0;
    for (Operator scan : scans) {
      int source = Optional.ofNullable(scan.source()).map(ScanSource::identity).orElse(0);
      all += Math.max(0, scan.rows());
      shared += part.sources().contains(source) ? Math.max(0, scan.rows()) : 0;
    }
    return shared > 0 && 2 * shared >= all;
  }

  private static void addRdds(RecordedAction action, Map<List<Object>, List<Use>> uses) {
    Set<Integer> seen = new HashSet<>();
    for (Stage stage : action.stages()) {
      stage.lineage().steps().stream()
          .filter(step -> step.derived() && !stage.isPartial() && seen.add(step.rdd()))
          .forEach(
              step ->
                  add(
                      uses,
                      List.of("RDD", step.rdd()),
                      new Use(
                          action,
                          List.of(stage),
                          "RDD" + (step.codeLine().isEmpty() ? "" : " (" + step.codeLine() + ")"),
                          "Persist the RDD and unpersist it afterwards. For a Dataset, such as a"
                              + " stream's batch, use Tuned.cache(shared).uses(n).open().")));
    }
  }

  private static void add(Map<List<Object>, List<Use>> uses, List<Object> work, Use use) {
    if (use.isCostly()) {
      uses.computeIfAbsent(work, key -> new ArrayList<>()).add(use);
    }
  }

  /** The shared work cannot have taken longer than the quickest of the actions. */
  private Finding finding(List<Use> uses) {
    long once = uses.stream().mapToLong(Use::millis).min().orElse(0);
    List<String> lines =
        uses.stream()
            .map(use -> use.action.codeLine())
            .filter(line -> !line.isEmpty())
            .distinct()
            .toList();
    Use repeat = uses.get(1);
    return finding(
        repeat.action.codeLine(),
        uses.stream().flatMap(use -> use.stages.stream()).toList(),
        once * (uses.size() - 1),
        Words.format(
            "The same %s was computed by %d actions%s, in up to %s each.",
            repeat.work,
            uses.size(),
            lines.isEmpty() ? "" : " (" + Words.names(lines) + ")",
            Words.time(once)),
        repeat.remedy);
  }
}
