package dev.tuned.internal.write;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedRule;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import scala.Option;

/**
 * Keeps AQE from cutting a write into files that are too small.
 *
 * <p>AQE takes the size of a rebalance only as a ceiling, and gives every core a partition of down
 * to 1 MB. The setting against that would slow the whole query.
 */
public final class FullFiles {
  private static final TreeNodeTag<Long> LEAST_BYTES = new TreeNodeTag<>("tuned.leastBytes");

  private FullFiles() {}

  /**
   * Shuffles the rows evenly, into partitions between the two sizes where there are enough.
   *
   * @param salt what spreads the rows, or nothing for a round robin
   */
  public static <T> Dataset<T> rebalanced(
      Dataset<T> dataset, List<Column> salt, long leastBytes, long mostBytes) {
    Dataset<T> rebalanced = Partitions.rebalanced(dataset, salt, mostBytes);
    Shapes.belowProjections(Plans.analyzed(rebalanced))
        .setTagValue(LEAST_BYTES, Math.max(1, leastBytes));
    return rebalanced;
  }

  /** The rule, which touches only the shuffles that {@link #rebalanced} has marked. */
  public static final class Rule extends TunedRule<SparkPlan> {
    public Rule(SparkSession spark) {
      super(spark, RuleName.FULL_FILES);
    }

    @Override
    protected SparkPlan rewrite(SparkPlan plan) {
      SparkPlan source = plan instanceof AQEShuffleReadExec read ? read.child() : plan;
      if (!(source instanceof ShuffleQueryStageExec stage)) {
        return plan.mapChildren(this::rewrite);
      }
      Optional<SparkPlan> merged =
          Scala.optional(stage.logicalLink())
              .flatMap(logical -> Scala.optional(logical.getTagValue(LEAST_BYTES)))
              .filter(least -> conf().coalesceShufflePartitionsEnabled())
              .flatMap(least -> merged(stage, least, plan.outputPartitioning().numPartitions()));
      merged.ifPresent(
          read -> announce("merge partitions", "they would make files below the target size"));
      return merged.orElse(plan);
    }
  }

  /** The rows were spread evenly, so equal runs of partitions have equal sizes. */
  private static Optional<SparkPlan> merged(ShuffleQueryStageExec stage, long least, int present) {
    long[] bytes = Plans.partitionBytes(stage).orElse(new long[0]);
    long files = Math.max(1, Arrays.stream(bytes).sum() / least);
    if (files >= present || files > bytes.length) {
      return Optional.empty();
    }
    List<CoalescedPartitionSpec> runs =
        IntStream.range(0, (int) files)
            .mapToObj(
                file -> run(bytes, startOf(file, files, bytes), startOf(file + 1, files, bytes)))
            .toList();
    return Optional.of(CaseClass.AQE_SHUFFLE_READ_EXEC.create(stage, Scala.seq(runs)));
  }

  private static int startOf(long file, long files, long[] partitions) {
    return (int) (file * partitions.length / files);
  }

  private static CoalescedPartitionSpec run(long[] bytes, int from, int until) {
    return new CoalescedPartitionSpec(
        from, until, Option.apply(Arrays.stream(bytes, from, until).sum()));
  }
}
