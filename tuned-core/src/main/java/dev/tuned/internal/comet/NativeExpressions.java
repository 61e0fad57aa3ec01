package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.DivModLike;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Generator;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MakeDecimal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SpecialFrameBoundary;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.WindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowFunction;
import org.apache.spark.sql.catalyst.expressions.WindowSpecDefinition;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.types.CalendarIntervalType;

/**
 * Rewrites the expressions of one plan so that Comet gives Spark's values and errors.
 *
 * <p>Comet computes every operand for a whole batch of rows. Spark computes one row at a time, and
 * skips an operand once the result is known: after a false in {@code AND}, or after a null in
 * {@code +}. An expression that skips an operand which can fail goes to {@link SparkCode}, as does
 * one that {@link NativeSupport} does not list.
 */
final class NativeExpressions {
  private final IdentityHashMap<Expression, Boolean> failing = new IdentityHashMap<>();

  /** Returns the expression, rewritten where it must be. */
  Expression guard(Expression root) {
    return guard(root, false);
  }

  private Expression guard(Expression root, boolean isCondition) {
    if (root instanceof AggregateExpression call
        && (skipsFailingArgument(call) || !NativeSupport.isExactAggregate(call))) {
      return leftToSpark(call);
    }
    if (isStructure(root)) {
      return root.mapChildren(this::guard);
    }
    return needsSparksOperator(root) ? leftToSpark(root) : withSparkCode(root, isCondition);
  }

  /** As {@link #guard}, for the condition of a filter or a join. */
  Expression guardCondition(Expression condition) {
    return guard(condition, true);
  }

  /** Returns whether Comet may compute the expression natively, and for any row. */
  boolean isExactForAnyRow(Expression root) {
    return !canFail(root) && guard(root).fastEquals(root);
  }

  /** Returns the same expression in a form that keeps its operator in Spark. */
  Expression leftToSpark(Expression root) {
    if (isStructure(root)) {
      // The constant arguments of an aggregate or a generator must stay constants.
      return root.mapChildren(
          child -> child.foldable() && !canFail(child) ? child : leftToSpark(child));
    }
    return root instanceof LeftToSpark ? root : new LeftToSpark(root);
  }

  /**
   * A subquery runs before the rows come, so whether it fails does not depend on them. Spark makes
   * a decimal of a sum of longs only where ten billion rows cannot overflow it.
   */
  boolean canFail(Expression node) {
    Boolean known = failing.get(node);
    if (known == null) {
      if (node instanceof PlanExpression || isSumOfLongs(node)) {
        known = false;
      } else if (node.foldable() && !isStructure(node)) {
        known = Failures.canFail(node);
      } else {
        known =
            (!isStructure(node) && Failures.canFailItself(node))
                || Plans.children(node).stream().anyMatch(this::canFail);
      }
      failing.put(node, known);
    }
    return known;
  }

  private static boolean isSumOfLongs(Expression node) {
    return node instanceof MakeDecimal sum && sum.child() instanceof Attribute;
  }

  /** These tell an operator what to do with their children, and have no value of their own. */
  private static boolean isStructure(Expression node) {
    return node instanceof Alias
        || node instanceof SortOrder
        || node instanceof Partitioning
        || node instanceof Generator
        || node instanceof AggregateExpression
        || node instanceof AggregateFunction
        || node instanceof WindowExpression
        || node instanceof WindowFunction
        || node instanceof WindowSpecDefinition
        || node instanceof WindowFrame
        || node instanceof SpecialFrameBoundary;
  }

  private boolean skipsFailingArgument(AggregateExpression call) {
    List<Expression> arguments = Plans.<Expression>children(call.aggregateFunction());
    return arguments.stream().anyMatch(this::canFail)
        && (call.filter().isDefined()
            || call.aggregateFunction() instanceof First
            || arguments.stream().filter(argument -> !argument.foldable()).count() > 1);
  }

  private boolean needsSparksOperator(Expression root) {
    return Expressions.any(root, NativeSupport::canMakeInvalidText) || resistsSparkCode(root);
  }

  /**
   * Comet copies what it hands to Spark's code while it plans. A subquery has no result yet then,
   * and a copy does not share the state of a nondeterministic expression. A long calendar interval
   * overflows on its way back.
   */
  private boolean resistsSparkCode(Expression node) {
    if (isSettled(node)) {
      return false;
    }
    return needsSparkCode(node)
        ? !node.deterministic()
            || NativeSupport.holds(node.dataType(), CalendarIntervalType.class)
            || Expressions.any(node, PlanExpression.class::isInstance)
        : Plans.children(node).stream().anyMatch(this::resistsSparkCode);
  }

  private Expression withSparkCode(Expression node, boolean isCondition) {
    if (isSettled(node)) {
      return node;
    }
    if (!needsSparkCode(node)) {
      return node.mapChildren(child -> withSparkCode(child, isCondition));
    }
    return SparkCode.computing(isCondition && canFail(node) ? withoutSharing(node) : node);
  }

  /**
   * Generated code computes a repeated subexpression once, ahead of its guard, unless it is in a
   * branch. Spark does not do so in a condition, but Comet's call of that code would.
   */
  private static Expression withoutSharing(Expression node) {
    return new If(Literal.TrueLiteral(), node, new Literal(null, node.dataType()));
  }

  /** An adaptive re-plan meets expressions that have been guarded already. */
  private static boolean isSettled(Expression node) {
    return node instanceof LeftToSpark || SparkCode.isCall(node) || node instanceof PlanExpression;
  }

  private boolean needsSparkCode(Expression node) {
    return !NativeSupport.isExact(node) || skipsFailingOperand(node);
  }

  private boolean skipsFailingOperand(Expression node) {
    if (node instanceof If || node instanceof CaseWhen || node instanceof Coalesce) {
      // Comet, too, computes a branch only for the rows that take it.
      return false;
    }
    List<Expression> operands = Plans.children(node);
    if (node instanceof DivModLike) {
      // Spark computes the divisor first.
      return canFail(operands.get(0)) && !operands.get(1).foldable();
    }
    boolean decidesByValue = node instanceof And || node instanceof Or || node instanceof In;
    boolean maySkip = false;
    for (Expression operand : operands) {
      if (maySkip && canFail(operand)) {
        return true;
      }
      maySkip = maySkip || decidesByValue || operand.nullable();
    }
    return false;
  }
}
