package dev.tuned.internal.join;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.stats.Stats;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;

/** One side of a join in an optimized plan, and what is known of it with nothing run. */
final class JoinInput {
  private final EquiJoin join;
  private final Side side;
  private final SparkSession spark;
  private final Supplier<Stability> stability;
  private final Supplier<Stats> stats;

  JoinInput(SparkSession spark, EquiJoin join, Side side) {
    this.spark = spark;
    this.join = join;
    this.side = side;
    stability = Suppliers.memoize(() -> Stability.of(spark, plan()));
    stats = Suppliers.memoize(() -> Stats.of(spark, plan()));
  }

  LogicalPlan plan() {
    return side == Side.LEFT ? join.join().left() : join.join().right();
  }

  Keys keys() {
    return side == Side.LEFT ? join.leftKey() : join.rightKey();
  }

  Stats stats() {
    return stats.get();
  }

  /** Returns whether two reads of this side must give the join the same rows. */
  boolean isRepeatable() {
    return Stability.canReadTwice(spark, plan(), join.condition());
  }

  /**
   * Returns whether computing the key can fail. A filter on such a key would either hide a failure,
   * or be pushed below the filter or join that guards it.
   */
  boolean keyCanFail() {
    return keys().expressions().stream().anyMatch(stability.get()::canFail);
  }

  boolean isBroadcastBySpark() {
    return Broadcasts.isChosen(join.join(), side == Side.LEFT, spark.sessionState().conf());
  }

  /** Returns whether the rows already lie by the key, so that Spark need not shuffle them. */
  boolean isPartitionedByKey() {
    LogicalPlan source = Shapes.belowRowByRow(plan());
    if (source instanceof RepartitionByExpression moved) {
      return join.isPartitionedBy(Getter.PARTITION_EXPRESSIONS.of(moved));
    }
    if (source instanceof InMemoryRelation cache) {
      return Plans.queryOf(cache).map(Shapes::belowRowByRow).orElse(cache)
          instanceof RepartitionByExpression;
    }
    if (source instanceof Join below && !Broadcasts.isChosen(below, spark.sessionState().conf())) {
      return EquiJoin.of(below).filter(it -> it.isPartitionedBy(keys().expressions())).isPresent();
    }
    List<String> names =
        keys().expressions().stream()
            .map(key -> key instanceof Attribute column ? column.name() : "")
            .toList();
    return Plans.filesOf(source)
        .flatMap(files -> Scala.optional(files.bucketSpec()))
        .filter(buckets -> names.containsAll(Getter.BUCKET_COLUMN_NAMES.of(buckets)))
        .isPresent();
  }

  /** Returns whether this side is an aggregate by the key, and so has one row for each. */
  boolean isGroupedByKey() {
    return Shapes.belowRowByRow(plan()) instanceof Aggregate aggregate
        && Getter.GROUPING_EXPRESSIONS.of(aggregate).stream()
            .allMatch(group -> keys().expressions().stream().anyMatch(group::semanticEquals));
  }
}
