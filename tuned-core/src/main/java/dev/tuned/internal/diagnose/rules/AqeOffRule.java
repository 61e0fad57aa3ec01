package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Step;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.Stage;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.QuerySettings;
import java.util.List;
import java.util.stream.Stream;

/** A query shuffles with adaptive execution off. Streams are left out: Spark turns it off there. */
final class AqeOffRule extends FindingRule {
  AqeOffRule() {
    super("aqe-off", Severity.WARNING);
  }

  @Override
  boolean judgesPlans() {
    return true;
  }

  @Override
  Stream<Finding> find(Facts facts) {
    return facts
        .usersActions()
        .filter(action -> !action.settings().adaptive() && !action.streaming())
        .filter(action -> facts.steps(action, Kind.SHUFFLE).anyMatch(AqeOffRule::couldAdapt))
        .filter(action -> !facts.ran() || action.stages().stream().anyMatch(Stage::isSubstantial))
        .map(this::finding);
  }

  private static boolean couldAdapt(Step shuffle) {
    return shuffle.operator().measure(Measure.PARTITIONS) > 1;
  }

  private Finding finding(RecordedAction action) {
    List<Stage> readers =
        action.stages().stream().filter(stage -> stage.traffic().shuffleRead() > 0).toList();
    return finding(
        action.codeLine(),
        readers,
        RecordedAction.millis(readers) / 2,
        "The query shuffles with adaptive execution off, so Spark cannot merge small partitions,"
            + " split skewed ones or switch to a broadcast join.",
        "Set " + QuerySettings.ADAPTIVE + "=true, as Tuned.session() does.");
  }
}
