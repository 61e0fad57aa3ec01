package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Plans;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/** Follows values down a plan, to the child that they come from. */
public final class Origins {
  /** Some values, said in the columns of a plan. */
  public record Origin(LogicalPlan plan, List<Expression> values) {}

  private Origins() {}

  /**
   * Returns the values in each child that has them all: one for most operators, every branch of a
   * union, and none where the operator computes them from several rows or children.
   */
  public static List<Origin> below(LogicalPlan operator, List<Expression> values) {
    if (operator instanceof Union) {
      return Plans.children(operator).stream()
          .map(
              branch ->
                  in(
                      branch,
                      values,
                      Expressions.byPosition(Plans.output(operator), Plans.output(branch))))
          .toList();
    }
    Map<ExprId, Expression> aliases = new HashMap<>();
    if (operator instanceof Project || operator instanceof Aggregate) {
      Expressions.all(Plans.expressions(operator), Alias.class)
          .forEach(alias -> aliases.put(alias.exprId(), alias.child()));
    }
    return Plans.children(operator).stream()
        .map(child -> in(child, values, aliases))
        .filter(origin -> origin.values.stream().allMatch(it -> isOfOneRow(it, origin.plan)))
        .limit(1)
        .toList();
  }

  private static Origin in(
      LogicalPlan child, List<Expression> values, Map<ExprId, Expression> columns) {
    return new Origin(child, values.stream().map(it -> Expressions.replace(it, columns)).toList());
  }

  private static boolean isOfOneRow(Expression value, LogicalPlan child) {
    return Expressions.isWithin(value, child)
        && !Expressions.any(value, AggregateExpression.class::isInstance)
        && Plans.nodes(value).size() <= Pipeline.MAX_NODES;
  }
}
