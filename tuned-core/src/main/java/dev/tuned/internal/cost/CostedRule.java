package dev.tuned.internal.cost;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.IcebergTables;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.WholeQueries;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedRule;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Enumeration;

/**
 * The base of the rules that rewrite any query of Tuned's session, where estimates say that it
 * pays. It passes over what {@link WholeQueries} rules out, and prunes columns after a change.
 */
public abstract class CostedRule extends TunedRule<LogicalPlan> {
  private final List<Enumeration.Value> patterns;

  /**
   * Names the rule.
   *
   * @param patterns a plan that has none of these {@code TreePattern}s is of no interest
   */
  protected CostedRule(SparkSession spark, RuleName name, Enumeration.Value... patterns) {
    super(spark, name);
    this.patterns = List.of(patterns);
  }

  /** Returns the same rows as the operator, whose children have been rewritten already. */
  protected abstract Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs);

  /** Rewrites each operator, from the leaves up. */
  protected LogicalPlan rewriteAll(LogicalPlan query, Costs costs) {
    return Plans.rewrite(query, operator -> rewrite(operator, costs).orElse(operator));
  }

  @Override
  protected final boolean mayApplyTo(LogicalPlan query) {
    return patterns.stream().anyMatch(query::containsPattern)
        && WholeQueries.mayBeRewritten(spark, query);
  }

  @Override
  protected final LogicalPlan rewrite(LogicalPlan query) {
    LogicalPlan rewritten = rewriteAll(query, new Costs(spark, new Estimates(spark, query)));
    return rewritten.fastEquals(query)
        ? query
        : IcebergTables.onOneSnapshot(query, Rewrites.tidy(rewritten));
  }

  /** Returns a number of rows as a decision's reason gives it. */
  public static String about(double rows) {
    return Double.isNaN(rows)
        ? "an unknown number of"
        : String.format(Locale.ROOT, "about %,.0f", rows);
  }
}
