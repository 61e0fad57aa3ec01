package dev.tuned.diagnose;

import dev.tuned.spark.ClusterState;
import dev.tuned.spark.JobObserver.Written;
import dev.tuned.spark.Operator;
import dev.tuned.spark.Operator.Kind;
import dev.tuned.spark.QueryOutline;
import dev.tuned.spark.QuerySettings;
import dev.tuned.spark.ScanSource;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;

/**
 * Everything that the rules judge.
 *
 * @param ran false for a plan that has only been checked, and so has no stages
 * @param driverHeap the driver's live heap after successive collections
 */
record Facts(
    boolean ran,
    ClusterState cluster,
    Totals totals,
    List<Action> actions,
    List<Cache> caches,
    List<ExecutorSummary> executors,
    List<Long> driverHeap) {

  /** A stage in its action. */
  record Run(Action action, Stage stage) {
    List<Operator> operators() {
      return action.operatorsOf(stage);
    }
  }

  /** An operator in its action. */
  record Step(Action action, Operator operator) {
    List<Stage> stages() {
      return action.stagesOf(operator);
    }

    long millis() {
      return Action.millis(stages());
    }

    /** Returns what a step from {@link Facts#scans} reads. */
    ScanSource source() {
      return Objects.requireNonNull(operator.source());
    }
  }

  static Facts planned(Dataset<?> dataset) {
    SparkSession spark = dataset.sparkSession();
    Action action =
        new Action(
            CodeLines.ofCaller(),
            QuerySettings.from(spark.conf()::get),
            false,
            false,
            QueryOutline.planned(dataset),
            List.of(),
            Written.NOTHING);
    ClusterState cluster = ClusterState.of(spark.sparkContext());
    return new Facts(false, cluster, Totals.NONE, List.of(action), List.of(), List.of(), List.of());
  }

  /** Returns the actions that the user can do something about. */
  Stream<Action> usersActions() {
    return actions.stream().filter(action -> !action.internal());
  }

  Stream<Run> runs() {
    return usersActions()
        .flatMap(action -> action.stages().stream().map(stage -> new Run(action, stage)));
  }

  /** Returns the operators of these kinds that ran, or in a checked plan, that would. */
  Stream<Step> steps(Kind... kinds) {
    return usersActions().flatMap(action -> steps(action, kinds));
  }

  Stream<Step> steps(Action action, Kind... kinds) {
    return action.outline().operators().stream()
        .filter(operator -> operator.is(kinds) && (!ran || !operator.stages().isEmpty()))
        .map(operator -> new Step(action, operator));
  }

  /** Returns the reads of files and databases. */
  Stream<Step> scans() {
    return steps(Kind.SCAN).filter(step -> step.operator().source() != null);
  }
}
