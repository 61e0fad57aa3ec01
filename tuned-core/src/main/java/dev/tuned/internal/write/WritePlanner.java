package dev.tuned.internal.write;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.RowOrder;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.write.FilePlanner.Directories;
import dev.tuned.partition.Action;
import java.util.Optional;
import java.util.OptionalDouble;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;

/**
 * Decides whether the rows of a write move: first whether that is right, and then whether it pays.
 * Every write of a job comes here, so each test is cheaper than the next.
 */
final class WritePlanner {
  private final Write write;

  WritePlanner(Write write) {
    this.write = write;
  }

  /** Returns {@code LEAVE}, {@code COALESCE} or {@code SHUFFLE}. */
  Step plan() {
    if (!write.asked
        && (hasAny(RepartitionOperation.class)
            || hasAny(RebalancePartitions.class)
            || write.limitsRows())) {
      return leave("the job has chosen its layout");
    }
    if (!write.strict && (isSmallDeltaRead() || hasFewTasks())) {
      return leave("it makes few files as it is");
    }
    return obstacle().orElseGet(this::compare);
  }

  private boolean hasAny(Class<? extends LogicalPlan> operator) {
    return Plans.nodes(write.sink.query()).stream().anyMatch(operator::isInstance);
  }

  /** To optimize a query of a Delta table runs a job, which would be much of a small write. */
  private boolean isSmallDeltaRead() {
    return !write.asked
        && DeltaScans.hasUnpinnedScan(write.sink.query())
        && Shapes.fileBytes(write.query) < LayoutCosts.PIECE_BYTES;
  }

  private boolean hasFewTasks() {
    int tasks = write.survey().tasks();

    return tasks <= LayoutCosts.MIN_REDUCTION
        || (!write.asked
            && (tasks - 1) * LayoutCosts.PIECE_BYTES <= LayoutCosts.STAGE_BYTES
            && write.directory().isEmpty());
  }

  private Optional<Step> obstacle() {
    if (keepsOrder()) {
      return Optional.of(Step.KEEP_ORDER);
    }
    if (hasAny(CollectMetrics.class)) {
      return Optional.of(leave("AQE drops the observed metrics of a shuffle that turns out empty"));
    }
    if (write.sink.laysOutItself()) {
      return Optional.of(leave("the table lays out its own writes"));
    }
    if (write.directory().size() < write.sink.partitionColumns().size()) {
      return Optional.of(leave("the table computes a partition column itself"));
    }
    return write.asked || hasStableDirectories()
        ? Optional.empty()
        : Optional.of(leave("a retried task might send a row to another directory"));
  }

  boolean keepsOrder() {
    return write.options.sortBy().isEmpty()
        && StreamBatches.traced(write.spark, Plans.analyzed(write.query))
            .map(RowOrder::hasSort)
            .orElseGet(() -> RowOrder.mayBeSorted(write.query));
  }

  private boolean hasStableDirectories() {
    LogicalPlan query = write.sink.query();
    return write.directory().isEmpty()
        || Expressions.ids(
                Stability.of(write.spark, StreamBatches.traced(write.spark, query).orElse(query))
                    .stableColumns())
            .containsAll(Expressions.ids(write.directory()));
  }

  private Step compare() {
    WriteSurvey survey = write.survey();
    boolean eager = write.asked || write.strict;
    OptionalDouble read = survey.sourceRows();
    if (read.isEmpty()
        || (!eager && survey.explodes() && !survey.countsRows())
        || (write.asked && survey.aggregates())
        || (write.strict && survey.shuffles())) {
      return Step.of(eager ? Action.SHUFFLE : Action.LEAVE, "the size is known only at run time");
    }
    // A sample would cost as much as to shuffle so few rows, and could only add to the gain.
    if (!write.strict
        && !survey.explodes()
        && read.getAsDouble() * survey.rowBytes() < LayoutCosts.STAGE_BYTES) {
      Step step = compare(read.getAsDouble(), write.guessedSizes(), Directories.ONE);
      if (step.action() != Action.LEAVE) {
        String reason = survey.tasks() + " tasks would each write files of a few rows";
        return new Step(step.action(), step.partitions(), step.rowsPerFile(), reason);
      }
    }
    double rows = survey.rows().orElseThrow();
    Directories directories = survey.directories(write.directory());
    Step rough = compare(rows, write.guessedSizes(), directories);
    return rough.action() == Action.LEAVE && !write.strict
        ? rough
        : compare(rows, write.sizes(), directories);
  }

  private Step compare(double rows, RowSizes sizes, Directories directories) {
    WriteSurvey survey = write.survey();
    LayoutCosts costs =
        new LayoutCosts(rows * survey.rowBytes(), Sessions.cores(write.spark), write.strict);
    return new FilePlanner(survey.tasks(), rows, write.fileRows(sizes), directories, costs)
        .plan(write.directory().isEmpty() && survey.isPlainRead());
  }

  private static Step leave(String reason) {
    return Step.of(Action.LEAVE, reason);
  }
}
