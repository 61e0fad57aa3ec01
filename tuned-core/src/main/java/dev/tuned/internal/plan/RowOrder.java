package dev.tuned.internal.plan;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.OwnQueries;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.Dependency;
import org.apache.spark.RangePartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ReliableCheckpointRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.SQLExecutionRDD;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;

/**
 * Tells whether the order of a sort may reach a Dataset's output, where a shuffle would undo it.
 *
 * <p>Spark keeps the order of rows through far more operators than promise it: limits, typed maps,
 * caches, the streamed side of a broadcast join. So this class lists what is known to destroy an
 * order, which is a shuffle into several partitions or a broadcast. All else keeps it.
 */
public final class RowOrder {
  private RowOrder() {}

  /** Returns true also where there is no telling. It plans only a query that has a sort. */
  public static boolean mayBeSorted(Dataset<?> dataset) {
    return Jobs.measure(
            dataset.sparkSession(),
            "looking for a sort",
            () -> hasSort(Plans.analyzed(dataset)) && keepsSort(withExchanges(dataset)))
        .orElse(true);
  }

  /** Returns whether the plan may sort anywhere, whatever becomes of that order. */
  public static boolean hasSort(LogicalPlan plan) {
    return Plans.nodes(plan).stream()
        .anyMatch(
            node ->
                node instanceof Sort
                    || (node instanceof LogicalRDD rows
                        && mayBeSorted(rows.rdd(), new HashSet<>())));
  }

  private static SparkPlan withExchanges(Dataset<?> dataset) {
    return CaseClass.ENSURE_REQUIREMENTS
        .create()
        .apply(OwnQueries.run(() -> Plans.freshQuery(dataset).sparkPlan()));
  }

  private static boolean keepsSort(SparkPlan operator) {
    // The sorts that Spark adds for a join or a window stand for no Sort of the logical plan.
    if (operator instanceof TakeOrderedAndProjectExec
        || Scala.optional(operator.logicalLink()).filter(Sort.class::isInstance).isPresent()) {
      return true;
    }
    if (operator instanceof BroadcastExchangeLike
        || (operator instanceof ShuffleExchangeLike
            && operator.outputPartitioning().numPartitions() > 1)) {
      return false;
    }
    List<SparkPlan> children = Plans.children(operator);
    // A cache or an RDD may hold the sort, and a database or a range may have made it needless.
    return children.isEmpty()
        ? !(operator instanceof FileSourceScanExec)
        : children.stream().anyMatch(RowOrder::keepsSort);
  }

  /** Neither a checkpoint nor the RDD of another query shows how its rows were made. */
  private static boolean mayBeSorted(RDD<?> rdd, Set<Integer> visited) {
    if (!visited.add(rdd.id())) {
      return false;
    }
    if (rdd.isCheckpointed()
        || rdd instanceof ReliableCheckpointRDD
        || rdd instanceof SQLExecutionRDD) {
      return true;
    }
    return Getter.DEPENDENCIES.of(rdd).stream()
        .anyMatch(
            parent ->
                parent instanceof ShuffleDependency<?, ?, ?> shuffle
                    ? shuffle.keyOrdering().isDefined()
                        || shuffle.partitioner() instanceof RangePartitioner
                    : mayBeSorted(((Dependency<?>) parent).rdd(), visited));
  }
}
