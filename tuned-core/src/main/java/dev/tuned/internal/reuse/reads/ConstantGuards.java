package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryOperator;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Finds what a query is spared by a constant column, such as the tag on each branch of a union.
 *
 * <p>Spark folds {@code int(s) > 0 AND tag = 'a'} to false on the other branches, so the cast never
 * runs there, and it drops a subquery that a constant rules out. In a copy the tag is a column like
 * any other. A test that comes before what it guards needs no folding.
 */
final class ConstantGuards {
  private ConstantGuards() {}

  /** Returns whether folding these columns might remove something that can fail. */
  static boolean existIn(LogicalPlan query, Set<ExprId> constants) {
    if (constants.isEmpty()) {
      return false;
    }
    Dependents folded =
        new Dependents(
            query, it -> it instanceof Attribute column && constants.contains(column.exprId()));
    return Plans.nodes(query).stream()
        .flatMap(operator -> Plans.expressions(operator).stream())
        .anyMatch(root -> Expressions.any(root, node -> mayBeSpared(node, folded)));
  }

  private static boolean mayBeSpared(Expression node, Dependents folded) {
    if (node instanceof And || node instanceof Or) {
      BinaryOperator both = (BinaryOperator) node;
      if (folded.feed(both.right()) && Failures.canFail(both.left())) {
        return true;
      }
    }
    return folded.feed(node) && Expressions.any(node, SubqueryExpression.class::isInstance);
  }
}
