package dev.tuned.partition;

import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.RowOrder;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.stats.Distribution;
import dev.tuned.internal.stats.SizeEstimator;
import dev.tuned.internal.write.RepartitionPlanner;
import dev.tuned.internal.write.Runs;
import dev.tuned.internal.write.Step;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;

/** Brings partitions to a target size in memory. Only {@link #plan} runs jobs. */
public final class RepartitionBuilder<T> {
  /** AQE sizes partitions by shuffled bytes, which are usually about half of those in memory. */
  private static final double SHUFFLED_PER_DECODED_BYTE = 0.5;

  private final Dataset<T> dataset;
  private List<Column> by = List.of();
  private DataSize target = DataSize.ofMegabytes(128);
  private boolean targetChosen;

  private RepartitionBuilder(Dataset<T> dataset) {
    this.dataset = dataset;
  }

  /** Starts a builder. {@code Tuned.repartition(dataset)} is the usual way here. */
  public static <T> RepartitionBuilder<T> of(Dataset<T> dataset) {
    return new RepartitionBuilder<>(dataset);
  }

  /**
   * Keeps rows with equal values in these columns in one partition, however large that makes it.
   *
   * @throws IllegalArgumentException if there is no such column
   */
  public RepartitionBuilder<T> by(String... columns) {
    by = Columns.named(dataset, List.of(columns));
    return this;
  }

  /**
   * Sets the size of a partition in memory, such as {@code 256MB}. The default is 128 MB, with
   * leeway for the splits of a large columnar table.
   *
   * @throws IllegalArgumentException if this is no size, or under 1 KB
   */
  public RepartitionBuilder<T> targetSize(String size) {
    return targetSize(DataSize.parse(size));
  }

  /** Sets the size of a partition in memory, as {@link #targetSize(String)} does. */
  public RepartitionBuilder<T> targetSize(DataSize size) {
    target = size.asTarget();
    targetChosen = true;
    return this;
  }

  /** Estimates, decides and logs the decision. It may run small sampling jobs. */
  public RepartitionPlan<T> plan() {
    Optional<String> obstacle = Obstacles.in(dataset);
    if (obstacle.isPresent()) {
      Action action = by.isEmpty() || dataset.isStreaming() ? Action.LEAVE : Action.SHUFFLE;
      return apply(Step.of(action, obstacle.get()), SizeEstimate.UNKNOWN);
    }
    if (by.isEmpty() && RowOrder.mayBeSorted(dataset)) {
      return apply(Step.KEEP_ORDER, SizeEstimate.UNKNOWN);
    }
    Distribution input = SizeEstimator.distribution(dataset);
    RepartitionPlanner planner =
        new RepartitionPlanner(
            input,
            target,
            targetChosen,
            Sessions.cores(dataset.sparkSession()),
            !by.isEmpty(),
            input.plainRead() && !Partitions.runsUserCode(dataset),
            Sessions.isAdaptive(dataset.sparkSession()));
    return apply(planner.plan(), input.estimate());
  }

  private RepartitionPlan<T> apply(Step step, SizeEstimate estimate) {
    Column[] columns = by.toArray(Column[]::new);
    long shuffled = target.times(SHUFFLED_PER_DECODED_BYTE).bytes();
    Dataset<T> result =
        switch (step.action()) {
          case LEAVE -> dataset;
          case COALESCE -> dataset.coalesce(step.count());
          case SHUFFLE ->
              step.partitions().isEmpty()
                  ? dataset.repartition(columns)
                  : by.isEmpty()
                      ? evenly(step.count(), estimate)
                      : dataset.repartition(step.count(), columns);
          case REBALANCE ->
              by.isEmpty()
                  ? Partitions.rebalanced(dataset, by, shuffled)
                  : Partitions.grouped(dataset, by, shuffled);
        };
    return Decisions.announce(
        new RepartitionPlan<>(step.action(), step.partitions(), estimate, step.reason(), result));
  }

  private Dataset<T> evenly(int count, SizeEstimate estimate) {
    return Runs.spread(dataset, estimate.rows().orElse(0), count)
        .orElseGet(() -> dataset.repartition(count));
  }
}
