package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.IcebergTables;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.plan.TableScans;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** A join with a table so small and so cheap to read that a sample of the other side can try it. */
record LookupJoin(Join join, boolean tableOnTheRight) {
  /** Every sample broadcasts the table anew. */
  private static final long MOST_STORED_BYTES = 2 << 20;

  private static final long MAX_DECODED_BYTES = 32 << 20;

  static Optional<LookupJoin> of(SparkSession spark, LogicalPlan plan) {
    if (!(plan instanceof Join join)
        || join.joinType().equals(FullOuter$.MODULE$)
        || EquiJoin.of(join).isEmpty()
        || Expressions.isOpaque(join.condition().get())) {
      return Optional.empty();
    }
    boolean rightOuter = join.joinType().equals(RightOuter$.MODULE$);
    if (!rightOuter && isSmallTable(spark, join.right())) {
      return Optional.of(new LookupJoin(join, true));
    }
    return (rightOuter || join.joinType() instanceof InnerLike) && isSmallTable(spark, join.left())
        ? Optional.of(new LookupJoin(join, false))
        : Optional.empty();
  }

  private static boolean isSmallTable(SparkSession spark, LogicalPlan side) {
    LogicalPlan source = Shapes.belowRowByRow(side);
    return Plans.children(source).isEmpty()
        && Broadcasts.isSmall(side, spark.sessionState().conf())
        && TableScans.withSizes(side).stats().sizeInBytes().doubleValue() <= MOST_STORED_BYTES
        && Plans.nodes(side).stream()
            .flatMap(node -> Plans.expressions(node).stream())
            .noneMatch(Expressions::isOpaque)
        && !(source instanceof HiveTableRelation)
        && isSmallInMemory(new Scan(spark, source, List.of()));
  }

  /**
   * Spark's size may be a stale one from the metastore, and Iceberg's guesses the width of text.
   */
  private static boolean isSmallInMemory(Scan table) {
    double leastRowBytes = Shapes.leastRowBytes(table.sourceSchema());
    return !IcebergTables.isRead(table.leaf())
        && table.storage().isPresent()
        && (!table.catalog().hasTable()
            || TaskCounts.storedBytes(table) + table.sourceRows().orElse(0) * leastRowBytes
                <= MAX_DECODED_BYTES)
        && table.footers().filter(it -> it.decodedBytes() > MAX_DECODED_BYTES).isEmpty();
  }

  LogicalPlan streamed() {
    return tableOnTheRight ? join.left() : join.right();
  }

  /** Returns the same join, with other rows in place of the large side. */
  Join over(LogicalPlan rows) {
    List<LogicalPlan> sides =
        tableOnTheRight ? List.of(rows, join.right()) : List.of(join.left(), rows);
    Join unhinted =
        new Join(sides.get(0), sides.get(1), join.joinType(), join.condition(), JoinHint.NONE());
    return JoinHints.with(unhinted, !tableOnTheRight, JoinHints.of(BROADCAST$.MODULE$));
  }
}
