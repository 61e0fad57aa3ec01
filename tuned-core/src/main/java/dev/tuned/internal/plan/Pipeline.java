package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Plans;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/**
 * The filters and projections at the top of a plan, said in the columns of what lies below them.
 *
 * @param source the first operator that is neither
 * @param filters the conjuncts, in the order in which a row meets them
 * @param aliases the value of each column that a projection computes
 */
public record Pipeline(
    LogicalPlan source, List<Expression> filters, Map<ExprId, Expression> aliases) {
  /** Columns that each use the one before twice would double in size with every projection. */
  static final int MAX_NODES = 300;

  public static Pipeline of(LogicalPlan plan) {
    if (plan instanceof Filter filter) {
      Pipeline below = of(filter.child());
      List<Expression> filters = new ArrayList<>(below.filters);
      filters.addAll(Expressions.conjuncts(below.inline(filter.condition())));
      return new Pipeline(below.source, filters, below.aliases);
    }
    if (plan instanceof Project project) {
      Pipeline below = of(project.child());
      Map<ExprId, Expression> aliases = new HashMap<>(below.aliases);
      for (Expression column : Plans.expressions(project)) {
        if (column instanceof Alias alias) {
          Expression value = below.inline(alias.child());
          if (isTooLarge(value)) {
            return new Pipeline(plan, List.of(), Map.of());
          }
          aliases.put(alias.exprId(), value);
        }
      }
      return new Pipeline(below.source, below.filters, aliases);
    }
    return new Pipeline(plan, List.of(), Map.of());
  }

  /** Returns whether an inlined expression has grown too large to take any further down. */
  public static boolean isTooLarge(Expression value) {
    return Plans.nodes(value).size() > MAX_NODES;
  }

  /** Returns an expression over the plan's columns as one over those of the source. */
  public Expression inline(Expression expression) {
    return aliases.isEmpty() ? expression : Expressions.replace(expression, aliases);
  }

  public List<Expression> inline(List<? extends Expression> expressions) {
    return expressions.stream().map(this::inline).toList();
  }

  public boolean readsLeaf() {
    return Plans.children(source).isEmpty();
  }
}
