package dev.tuned.internal.events;

import static dev.tuned.internal.plan.Expressions.all;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.PivotFirst;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Names the columns and functions of expressions, and leaves their literals out. */
public final class ExpressionNames {
  /** Stands for a column whose name may be a value. */
  public static final String COMPUTED = "a computed column";

  private static final int MOST_NAMES = 64;

  /**
   * Spark names a column without an alias after its expression, literals included. Such a name has
   * SQL's punctuation or keywords, or starts as a number does.
   */
  private static final Pattern GENERATED_NAME =
      Pattern.compile(
          ".*[()\\[\\]{}'\"=@:/].*|[\\d-].*|CASE .*|_groupingexpression|_w\\d+", Pattern.DOTALL);

  private ExpressionNames() {}

  /**
   * Returns the names in a plan that look like any other, but are values: those of a literal with
   * no alias, and of the columns that a pivot makes.
   */
  static Set<String> namesThatAreValues(LogicalPlan analyzed) {
    List<Expression> expressions =
        Plans.nodes(analyzed).stream().flatMap(node -> Plans.expressions(node).stream()).toList();
    List<String> pivoted =
        all(expressions, PivotFirst.class)
            .flatMap(pivot -> Getter.PIVOT_COLUMN_VALUES.of(pivot).stream())
            .map(String::valueOf)
            .toList();
    return all(expressions, Alias.class)
        .filter(
            alias ->
                Stream.concat(pivoted.stream(), valuesThatMayName(alias.child()))
                    .anyMatch(value -> (alias.name() + "_").startsWith(value + "_")))
        .map(Alias::name)
        .collect(Collectors.toSet());
  }

  /** A pivot of text becomes one aggregate for each value, under a null-safe comparison with it. */
  private static Stream<String> valuesThatMayName(Expression named) {
    List<Expression> holders =
        named instanceof Literal
            ? List.of(named)
            : all(List.of(named), EqualNullSafe.class).map(EqualNullSafe::right).toList();
    return all(holders, Literal.class).map(literal -> String.valueOf(literal.value()));
  }

  static List<String> keys(List<Expression> keys, Set<String> values) {
    return keys.stream().map(key -> key(key, values)).limit(MOST_NAMES).toList();
  }

  /** Returns the columns that the user filters by, without the filters that Spark infers. */
  static List<String> filteredColumns(List<Expression> filters) {
    return distinct(
        filters.stream()
            .flatMap(filter -> Expressions.conjuncts(filter).stream())
            .filter(part -> !(part instanceof IsNotNull || part instanceof BloomFilterMightContain))
            .flatMap(part -> columns(part, Set.of())));
  }

  static List<String> udfs(List<Expression> expressions) {
    return distinct(all(expressions, UserDefinedExpression.class).map(UserDefinedExpression::name));
  }

  static List<String> aggregateFunctions(List<Expression> expressions) {
    return distinct(all(expressions, AggregateExpression.class).map(ExpressionNames::function));
  }

  private static String key(Expression key, Set<String> values) {
    if (key instanceof Attribute column) {
      return name(column, values);
    }
    return expressionOf(distinct(columns(key, values)));
  }

  /** Describes an expression by the columns that it uses. */
  public static String expressionOf(List<String> columns) {
    return "an expression" + (columns.isEmpty() ? "" : " of " + String.join(" and ", columns));
  }

  private static String name(Attribute column, Set<String> values) {
    return values.contains(column.name()) || GENERATED_NAME.matcher(column.name()).matches()
        ? COMPUTED
        : column.name();
  }

  private static Stream<String> columns(Expression expression, Set<String> values) {
    return all(List.of(expression), Attribute.class).map(column -> name(column, values));
  }

  /** Spark rewrites several distinct counts as plain counts, each filtered by a group id. */
  private static String function(AggregateExpression call) {
    boolean distinct =
        call.isDistinct()
            || Scala.optional(call.filter()).stream()
                .flatMap(part -> columns(part, Set.of()))
                .anyMatch("gid"::equals);
    return distinct && call.aggregateFunction() instanceof Count
        ? Operator.COUNT_DISTINCT
        : call.aggregateFunction().prettyName();
  }

  private static List<String> distinct(Stream<String> names) {
    return names.distinct().limit(MOST_NAMES).toList();
  }
}
