package dev.tuned.internal.plan;

import com.google.common.collect.Streams;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThan;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.objects.Invoke;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.ObjectType;
import scala.Option;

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

  public static List<Expression> disjuncts(Expression condition) {
    return condition instanceof Or or
        ? Stream.of(or.left(), or.right()).flatMap(part -> disjuncts(part).stream()).toList()
        : List.of(condition);
  }

  /** Returns whether this is a comparison by less or greater. */
  public static boolean isInequality(Expression condition) {
    return condition instanceof LessThan
        || condition instanceof LessThanOrEqual
        || condition instanceof GreaterThan
        || condition instanceof GreaterThanOrEqual;
  }

  public static Expression allOf(List<? extends Expression> conditions) {
    return List.<Expression>copyOf(conditions).stream().reduce(And::new).orElse(literal(true));
  }

  public static Expression anyOf(List<? extends Expression> conditions) {
    return List.<Expression>copyOf(conditions).stream().reduce(Or::new).orElse(literal(false));
  }

  /** Returns the columns that the expressions read, each once. */
  public static List<Attribute> columnsOf(List<? extends Expression> expressions) {
    return List.copyOf(
        all(List.copyOf(expressions), Attribute.class)
            .collect(
                Collectors.toMap(
                    Attribute::exprId, it -> it, (one, same) -> one, LinkedHashMap::new))
            .values());
  }

  /** Returns those columns of the plan that the expressions read. */
  public static List<Attribute> columnsOf(
      List<? extends Expression> expressions, LogicalPlan plan) {
    Set<ExprId> read = ids(columnsOf(expressions));
    return Plans.output(plan).stream().filter(it -> read.contains(it.exprId())).distinct().toList();
  }

  /** Returns whether the expression reads some of the plan's columns, and no others. */
  public static boolean isFrom(Expression expression, LogicalPlan plan) {
    return !expression.references().isEmpty() && isWithin(expression, plan);
  }

  /** Returns whether the plan has all the columns that the expression reads, if it reads any. */
  public static boolean isWithin(Expression expression, LogicalPlan plan) {
    return expression.references().subsetOf(plan.outputSet());
  }

  /** Returns the expression with values in the place of these columns. */
  public static Expression replace(
      Expression expression, Map<ExprId, ? extends Expression> values) {
    return Plans.rewrite(
        expression,
        node ->
            node instanceof Attribute column && values.containsKey(column.exprId())
                ? values.get(column.exprId())
                : node);
  }

  /** Pairs each column with the value at the same position, for {@link #replace}. */
  public static Map<ExprId, Expression> byPosition(
      List<Attribute> columns, List<? extends Expression> values) {
    Map<ExprId, Expression> pairs = new HashMap<>();
    Streams.forEachPair(
        columns.stream(), values.stream(), (column, value) -> pairs.put(column.exprId(), value));
    return pairs;
  }

  /** Returns the column that an alias defines. A column is its own. */
  public static Attribute column(Expression named) {
    return ((NamedExpression) named).toAttribute();
  }

  public static Expression withoutAlias(Expression named) {
    return named instanceof Alias alias ? alias.child() : named;
  }

  public static Expression coalesce(Expression value, Expression otherwise) {
    return CaseClass.COALESCE.create(Scala.seq(List.of(value, otherwise)));
  }

  /** Returns a cast that never throws, also under ANSI mode, for a value that is known to fit. */
  public static Expression cast(Expression value, DataType type) {
    return value.dataType().equals(type)
        ? value
        : new Cast(value, type, Option.apply("UTC"), EvalMode.LEGACY());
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
    return (Alias) Plans.aliasedAs(value, newColumn(name, value.dataType()));
  }

  /** Returns a nullable column that no operator has yet. */
  public static Attribute newColumn(String name, DataType type) {
    return CaseClass.ATTRIBUTE_REFERENCE.create(
        name, type, true, Metadata.empty(), NamedExpression.newExprId(), Scala.seq(List.of()));
  }

  /** Returns the value where the condition holds, and null elsewhere. */
  public static Expression onlyIf(Expression condition, Expression value) {
    return new If(condition, value, new Literal(null, value.dataType()));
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
