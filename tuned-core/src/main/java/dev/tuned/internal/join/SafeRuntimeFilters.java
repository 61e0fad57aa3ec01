package dev.tuned.internal.join;

import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Sources;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Switches;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;

/**
 * Drops the runtime Bloom filters that could fail a query or lose a row. The template lowers
 * Spark's thresholds for these filters, so it answers for them.
 *
 * <pre>
 * Join on cast(ref as bigint) = id
 *   Join that keeps only the numeric refs
 *     Filter might_contain(bloom, cast(ref as bigint))    dropped: it would cast 'n/a'
 *       Scan
 * </pre>
 *
 * <p>Spark pushes such a filter below the joins that guard its key. It also builds the filter from
 * a second read of the other side, which meets that side's rows before its joins, and must give
 * every key that the first read gives. In a stream it would hide events from the watermark.
 *
 * <p>No extension point of the optimizer comes after Spark adds them, so this is a planner
 * strategy.
 */
public final class SafeRuntimeFilters extends SparkStrategy {
  private final SparkSession spark;

  public SafeRuntimeFilters(SparkSession spark) {
    this.spark = spark;
  }

  /** The immutable {@code Seq} is what Scala 2.13 declares, and a subtype of what 2.12 does. */
  @Override
  public scala.collection.immutable.Seq<SparkPlan> apply(LogicalPlan plan) {
    LogicalPlan safe = withoutUnsafeFilters(plan);
    return Scala.seq(safe.fastEquals(plan) ? List.of() : List.of(planLater(safe)));
  }

  /** Spark plans a scan together with the filters and projections above it. */
  private LogicalPlan withoutUnsafeFilters(LogicalPlan plan) {
    if (!(plan instanceof Filter || plan instanceof Project)
        || !plan.containsPattern(TreePattern.PLAN_EXPRESSION())
        || !Switches.appliesToEveryQuery(spark)) {
      return plan;
    }
    LogicalPlan rebuilt = plan.mapChildren(this::withoutUnsafeFilters);
    if (!(rebuilt instanceof Filter filter)) {
      return rebuilt;
    }
    List<Expression> all = Expressions.conjuncts(filter.condition());
    List<Expression> kept = all.stream().filter(part -> !isUnsafe(part, filter)).toList();
    return kept.size() == all.size()
        ? filter
        : kept.stream()
            .reduce(And::new)
            .<LogicalPlan>map(condition -> new Filter(condition, filter.child()))
            .orElse(filter.child());
  }

  private boolean isUnsafe(Expression condition, Filter within) {
    return condition instanceof BloomFilterMightContain filter
        && (within.isStreaming()
            || !Guard.attempt("checking a runtime filter", () -> isSafe(filter)).orElse(false));
  }

  private boolean isSafe(BloomFilterMightContain filter) {
    return !Failures.canFail(filter.valueExpression())
        && creationSides(filter)
            .allMatch(side -> !Failures.canFail(side) && Sources.giveSameRows(spark, side));
  }

  private static Stream<LogicalPlan> creationSides(BloomFilterMightContain filter) {
    return Expressions.all(List.of(filter.bloomFilterExpression()), SubqueryExpression.class)
        .map(SubqueryExpression::plan);
  }
}
