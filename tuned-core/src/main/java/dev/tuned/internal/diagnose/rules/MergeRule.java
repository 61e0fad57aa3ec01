package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.events.JobObserver.Merged;
import java.util.Optional;
import java.util.stream.Stream;

/** A rule that judges each of Delta's MERGEs by the rows that all its steps counted. */
abstract class MergeRule extends FindingRule {
  MergeRule(String id) {
    super(id, Severity.WARNING);
  }

  abstract Optional<Finding> judge(RecordedAction step, Merged rows);

  @Override
  final Stream<Finding> find(Facts facts) {
    return facts.statements().stream()
        .flatMap(
            statement -> {
              Merged rows =
                  statement.actions().stream()
                      .map(RecordedAction::merged)
                      .reduce(Merged.NOTHING, Merged::max);
              return statement
                  .actionsOf(Owner.DELTA_COMMAND)
                  .flatMap(step -> judge(step, rows).stream());
            });
  }
}
