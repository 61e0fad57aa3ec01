package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.ExecutorSummary;
import dev.tuned.diagnose.Totals;
import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.JobObserver;
import dev.tuned.internal.events.JobObserver.Merged;
import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QuerySettings;
import dev.tuned.internal.events.ScanSource;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;

/**
 * Everything that the rules judge.
 *
 * @param ran false for a plan that has only been checked, and so has no stages
 * @param statementCount all the statements, also those that have been forgotten
 * @param driverHeap the driver's live heap after successive collections
 */
public record Facts(
    boolean ran,
    ClusterState cluster,
    Totals totals,
    long statementCount,
    List<RecordedStatement> statements,
    List<Repeats.Repeat> repeats,
    List<RecordedCache> caches,
    List<ExecutorSummary> executors,
    List<Long> driverHeap) {

  /** A stage in its action. */
  public record Run(RecordedAction action, Stage stage) {
    public List<Operator> operators() {
      return action.operatorsOf(stage);
    }
  }

  /** An operator in its action. */
  public record Step(RecordedAction action, Operator operator) {
    public List<Stage> stages() {
      return action.stagesOf(operator);
    }

    public long millis() {
      return RecordedAction.millis(stages());
    }

    /** Returns what a step from {@link Facts#scans} reads. */
    public ScanSource source() {
      return Objects.requireNonNull(operator.source());
    }
  }

  public static Facts planned(Dataset<?> dataset) {
    SparkSession spark = dataset.sparkSession();
    String line = CodeLines.ofCaller();
    QueryOutline outline = QueryOutline.planned(dataset);
    RecordedAction action =
        new RecordedAction(
            line,
            QuerySettings.from(spark.conf()::get),
            false,
            Owner.USER,
            outline,
            List.of(),
            Written.NOTHING,
            Merged.NOTHING,
            Set.of());
    List<String> tables = action.sources().map(ScanSource::name).distinct().toList();
    RecordedStatement statement =
        new RecordedStatement(
            JobObserver.NO_QUERY,
            line,
            "check",
            outline.statement(),
            tables,
            0,
            0,
            0,
            null,
            List.of(action),
            List.of());
    ClusterState cluster = ClusterState.of(spark.sparkContext());
    return new Facts(
        false,
        cluster,
        Totals.NONE,
        1,
        List.of(statement),
        List.of(),
        List.of(),
        List.of(),
        List.of());
  }

  public Stream<RecordedAction> actions() {
    return statements.stream().flatMap(statement -> statement.actions().stream());
  }

  /** Returns the actions whose plans the user wrote. */
  public Stream<RecordedAction> usersActions() {
    return actions().filter(action -> action.owner() == Owner.USER);
  }

  /** Returns the stages of {@link #usersActions}. */
  public Stream<Run> runs() {
    return runsOnUsersRows().filter(run -> run.action.owner() == Owner.USER);
  }

  /** Returns the stages on the user's rows: those of Delta's commands too, and no file listing. */
  public Stream<Run> runsOnUsersRows() {
    return actions()
        .filter(RecordedAction::isOnUsersRows)
        .flatMap(action -> action.stages().stream().map(stage -> new Run(action, stage)))
        .filter(run -> !run.stage.summary().description().equals(Labels.LISTING));
  }

  /** Returns the operators of these kinds that ran, or in a checked plan, that would. */
  public Stream<Step> steps(Kind... kinds) {
    return usersActions().flatMap(action -> steps(action, kinds));
  }

  public Stream<Step> steps(RecordedAction action, Kind... kinds) {
    return action.outline().operators().stream()
        .filter(operator -> operator.is(kinds) && (!ran || !operator.stages().isEmpty()))
        .map(operator -> new Step(action, operator));
  }

  /** Returns the reads of files and databases. */
  public Stream<Step> scans() {
    return steps(Kind.SCAN).filter(step -> step.operator().source() != null);
  }
}
