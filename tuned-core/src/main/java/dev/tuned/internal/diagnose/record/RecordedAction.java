package dev.tuned.internal.diagnose.record;

import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QuerySettings;
import java.util.Collection;
import java.util.List;

/**
 * What the rules know of one query, or of one job that belongs to no query.
 *
 * @param internal whether Tuned or Delta ran it for its own purposes
 */
public record RecordedAction(
    String codeLine,
    QuerySettings settings,
    boolean streaming,
    boolean internal,
    QueryOutline outline,
    List<Stage> stages,
    Written written) {

  long millis() {
    return millis(stages);
  }

  public static long millis(Collection<Stage> stages) {
    return stages.stream().mapToLong(Stage::millis).sum();
  }

  /** Returns the operators that a stage ran, in the order in which rows flow. */
  List<Operator> operatorsOf(Stage stage) {
    return outline.operators().stream()
        .filter(operator -> operator.stages().contains(stage.id()))
        .toList();
  }

  /** Returns the stages that ran an operator: none if it was skipped, reused or only planned. */
  public List<Stage> stagesOf(Operator operator) {
    return stages.stream().filter(stage -> operator.stages().contains(stage.id())).toList();
  }
}
