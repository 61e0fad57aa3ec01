package dev.tuned.internal.write;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.Shapes;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.InMemoryFileIndex;
import org.apache.spark.sql.functions;

/**
 * Spreads the rows of one file over partitions in runs of neighbours. A round robin would sort them
 * by a hash first, and a file that was in order would take nearly twice the space when written.
 */
public final class Runs {
  private static final int RUNS_OF_A_PARTITION = 32;

  private Runs() {}

  /**
   * Returns nothing for any other input: Spark pushes no later filter below a row's position, and a
   * table of many files has more to gain from that.
   */
  public static <T> Optional<Dataset<T>> spread(Dataset<T> dataset, long rows, int count) {
    LogicalPlan source = Shapes.belowProjections(Plans.analyzed(dataset));
    if (Plans.filesOf(source)
            .filter(it -> it.location() instanceof InMemoryFileIndex && it.inputFiles().length == 1)
            .isEmpty()
        || count == 1) {
      return Optional.empty();
    }
    long run = Math.max(1, rows / count / RUNS_OF_A_PARTITION);
    Column number = functions.floor(functions.monotonically_increasing_id().divide(run)).mod(count);
    return Optional.of(Partitions.assigned(dataset, number, count));
  }
}
