package dev.tuned.internal.plan;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.functions;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import scala.Option;

/** Reads how a plan ends, and ends it in shuffles that the Dataset API cannot express. */
public final class Partitions {
  private static final int SPARKS_HASH_SEED = 42;

  private Partitions() {}

  /** Returns the count, if the plan ends in a round-robin {@code repartition}. */
  public static Optional<Integer> repartitionedTo(Dataset<?> dataset) {
    return last(dataset) instanceof Repartition repartition
            && (repartition.shuffle() || repartition.numPartitions() == 1)
        ? Optional.of(repartition.numPartitions())
        : Optional.empty();
  }

  /** Returns whether any of the user's own functions is part of the plan. */
  public static boolean runsUserCode(Dataset<?> dataset) {
    return Plans.nodes(Plans.analyzed(dataset)).stream()
        .flatMap(node -> Plans.expressions(node).stream())
        .anyMatch(Expressions::isOpaque);
  }

  /** Shuffles, and has AQE merge and split the partitions to so many shuffled bytes. */
  public static <T> Dataset<T> rebalanced(Dataset<T> dataset, List<Column> by, long bytes) {
    return shuffled(CaseClass.REBALANCE_PARTITIONS, dataset, by, bytes);
  }

  /** Shuffles by the columns, and has AQE merge the partitions, but never split a value. */
  public static <T> Dataset<T> grouped(Dataset<T> dataset, List<Column> by, long bytes) {
    return shuffled(CaseClass.REPARTITION_BY_EXPRESSION, dataset, by, bytes);
  }

  private static <T> Dataset<T> shuffled(
      CaseClass<? extends LogicalPlan> operator, Dataset<T> dataset, List<Column> by, long bytes) {
    List<Expression> keys = Keys.grouping(dataset, by).expressions();
    return Plans.datasetLike(
        dataset,
        operator.create(
            Scala.seq(keys),
            Plans.analyzed(dataset),
            Option.empty(),
            Option.apply(Math.max(1, bytes))));
  }

  /** Sends each row to the partition with its number, by way of a value that Spark hashes there. */
  public static <T> Dataset<T> assigned(Dataset<T> dataset, Column number, int count) {
    int[] hashingTo = new int[count];
    for (int value = 1, found = 0; found < count; value++) {
      int partition = Math.floorMod(Murmur3_x86_32.hashInt(value, SPARKS_HASH_SEED), count);
      if (hashingTo[partition] == 0) {
        hashingTo[partition] = value;
        found++;
      }
    }
    return dataset.repartition(count, functions.lit(hashingTo).apply(number.cast("int")));
  }

  private static LogicalPlan last(Dataset<?> dataset) {
    return Shapes.belowProjections(Plans.analyzed(dataset));
  }
}
