package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator.Kind;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Every row was shuffled to be grouped, with no aggregation before the shuffle. */
final class GroupByKeyRule extends FindingRule {
  GroupByKeyRule() {
    super("group-by-key", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return Stream.concat(
        facts.runs().flatMap(run -> ofRdd(run).stream()),
        facts.steps(Kind.MAP_GROUPS).flatMap(step -> ofDataset(step, facts.ran()).stream()));
  }

  private Optional<Finding> ofRdd(Run run) {
    Stage stage = run.stage();
    return stage
        .lineage()
        .find("groupByKey", "groupBy")
        .filter(step -> stage.rows() >= Stage.MANY_ROWS && stage.traffic().shuffleRead() > 0)
        .map(
            step ->
                finding(
                    step.codeLine().isEmpty() ? run.action().codeLine() : step.codeLine(),
                    List.of(stage),
                    stage.millis(),
                    Words.format(
                        "%s shuffled %s (%s) with no aggregation first.",
                        step.operation(),
                        Words.count(stage.rows(), "row"),
                        Words.size(stage.traffic().shuffleRead())),
                    "Use reduceByKey or aggregateByKey, which combine rows before the shuffle."));
  }

  private Optional<Finding> ofDataset(Step step, boolean ran) {
    return step.operator()
        .pipeline()
        .filter(input -> input.is(Kind.SHUFFLE) && (!ran || input.rows() >= Stage.MANY_ROWS))
        .findFirst()
        .map(
            shuffle ->
                finding(
                    step,
                    step.millis(),
                    "groupByKey with mapGroups shuffles "
                        + (ran ? Words.count(shuffle.rows(), "row") : "every row")
                        + " with no aggregation first.",
                    "If the function reduces each group, use groupBy(..).agg(..) or reduceGroups,"
                        + " which combine rows before the shuffle."));
  }
}
