package dev.tuned.internal.join.filter;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.BloomFilterAggregate;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
import org.apache.spark.sql.catalyst.optimizer.NormalizeFloatingNumbers;
import org.apache.spark.sql.catalyst.optimizer.PushDownPredicates;
import org.apache.spark.sql.catalyst.optimizer.RewriteDistinctAggregates;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Spark's run-time Bloom filter, which its optimizer adds only beside a selective filter. */
public final class BloomFilters {
  /** Spark caps a filter at this many items. */
  public static final long MOST_ITEMS = 4_000_000;

  private BloomFilters() {}

  /** Returns a test that the key may occur among the other rows, built within the same query. */
  public static Expression mayOccur(
      Keys key, LogicalPlan others, Keys otherKey, long expectedItems) {
    Expression filter =
        new BloomFilterAggregate(otherKey.hash(), Math.max(1000, expectedItems))
            .toAggregateExpression();
    LogicalPlan built =
        CaseClass.AGGREGATE.create(
            Scala.seq(List.of()),
            Scala.seq(List.of(Expressions.alias(filter, "bloomFilter"))),
            others);
    // Spark has optimized its subqueries by now, and does not come back to this one.
    LogicalPlan pruned = ColumnPruning.apply(PushDownPredicates.apply(built));
    LogicalPlan runnable = NormalizeFloatingNumbers.apply(RewriteDistinctAggregates.apply(pruned));
    return new BloomFilterMightContain(CaseClass.SCALAR_SUBQUERY.create(runnable), key.hash());
  }
}
