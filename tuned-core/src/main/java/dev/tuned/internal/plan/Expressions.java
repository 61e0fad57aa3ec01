package dev.tuned.internal.plan;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.ObjectType;

/** Questions about Catalyst expressions. */
public final class Expressions {
  private Expressions() {}

  public static boolean any(Expression root, Predicate<Expression> test) {
    return Plans.nodes(root).stream().anyMatch(test);
  }

  /** Returns whether evaluating it runs the user's own code, or another query. */
  public static boolean isOpaque(Expression root) {
    return any(
        root,
        node ->
            node instanceof UserDefinedExpression
                || node instanceof PlanExpression
                || (node instanceof Invoke call
                    && call.targetObject().dataType() instanceof ObjectType
                    && !call.targetObject().foldable()));
  }

  /** Returns the columns that the expression reads. */
  public static Set<ExprId> inputs(Expression expression) {
    return ids(Getter.ATTRIBUTES.of(expression.references()));
  }

  public static Set<ExprId> outputs(LogicalPlan plan) {
    return ids(Plans.output(plan));
  }

  public static Set<ExprId> ids(List<? extends NamedExpression> columns) {
    return columns.stream().map(NamedExpression::exprId).collect(Collectors.toSet());
  }

  /** Returns where these columns stand in an operator's output. */
  public static Set<Integer> positions(List<Attribute> output, Set<ExprId> ids) {
    return IntStream.range(0, output.size())
        .filter(position -> ids.contains(output.get(position).exprId()))
        .boxed()
        .collect(Collectors.toSet());
  }

  public static List<Expression> conjuncts(Expression condition) {
    return condition instanceof And and
        ? Stream.of(and.left(), and.right()).flatMap(part -> conjuncts(part).stream()).toList()
        : List.of(condition);
  }

  /** Returns the nodes of one type within the expressions. */
  public static <T> Stream<T> all(List<Expression> expressions, Class<T> type) {
    return expressions.stream()
        .flatMap(expression -> Plans.nodes(expression).stream())
        .filter(type::isInstance)
        .map(type::cast);
  }

  public static Literal literal(Object value) {
    return CaseClass.LITERAL.create(value);
  }

  /** Returns the value as a new column. */
  public static Alias alias(Expression value, String name) {
    return (Alias)
        Plans.aliasedAs(
            value,
            CaseClass.ATTRIBUTE_REFERENCE.create(
                name,
                value.dataType(),
                true,
                Metadata.empty(),
                NamedExpression.newExprId(),
                Scala.seq(List.of())));
  }

  /** Returns a hash of the values, or zero if there are none. */
  public static Expression hash(List<? extends Expression> values) {
    return values.isEmpty() ? literal(0L) : CaseClass.XX_HASH64.create(Scala.seq(values), 42L);
  }

  /** Returns the expression with each column named by its position in the input. */
  public static Expression bound(Expression expression, List<Attribute> input) {
    List<ExprId> ids = input.stream().map(Attribute::exprId).toList();
    return Plans.rewrite(
        expression,
        node ->
            node instanceof Attribute column
                ? new BoundReference(ids.indexOf(column.exprId()), column.dataType(), true)
                : node);
  }
}
