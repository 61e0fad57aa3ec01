package dev.tuned.internal.diagnose.record;

import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.events.JobObserver.Merged;
import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QuerySettings;
import dev.tuned.internal.events.ScanSource;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What the rules know of one query, or of one job that belongs to no query.
 *
 * @param helpers the helpers and rules of Tuned's that made a decision for its statement
 */
public record RecordedAction(
    String codeLine,
    QuerySettings settings,
    boolean streaming,
    Owner owner,
    QueryOutline outline,
    List<Stage> stages,
    Written written,
    Merged merged,
    Set<String> helpers)
    implements History.Item {
  private static final int STAGE_WEIGHT = 12;

  @Override
  public long worth() {
    return millis(stages);
  }

  @Override
  public long weight() {
    return 1L
        + outline.parts().size()
        + outline.operators().stream().mapToLong(step -> 1 + step.keys().size() / 8).sum()
        + stages.stream()
            .mapToLong(stage -> STAGE_WEIGHT + stage.lineage().steps().size() / 8)
            .sum();
  }

  /** Returns a copy that knows what was not known of its statement when it ended. */
  RecordedAction within(String line, Set<String> decided) {
    List<Stage> placed = stages.stream().map(stage -> stage.at(line)).toList();
    return new RecordedAction(
        line, settings, streaming, owner, outline, placed, written, merged, decided);
  }

  /** Returns whether Tuned chose how its rows are partitioned. */
  public boolean isPartitionedByTuned() {
    return !Collections.disjoint(helpers, Set.of(TunedsShuffles.HELPER, "write", "sizedWrite"));
  }

  /** Returns whether it works on the user's rows, and not on Delta's log or for Tuned. */
  public boolean isOnUsersRows() {
    return owner == Owner.USER || owner == Owner.DELTA_COMMAND;
  }

  public Stream<ScanSource> sources() {
    return outline.operators().stream().map(Operator::source).flatMap(Stream::ofNullable);
  }

  /** Returns the time for which any of the stages ran. */
  public static long millis(Collection<Stage> stages) {
    long total = 0;
    long reached = 0;
    for (Stage stage :
        stages.stream().sorted(Comparator.comparing(it -> it.summary().start())).toList()) {
      long start = stage.summary().start().toMillis();
      long end = Math.max(reached, start + stage.millis());
      total += end - Math.max(reached, start);
      reached = end;
    }
    return total;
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
