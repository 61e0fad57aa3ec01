package dev.tuned.spark;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;

/** Names the columns and functions of expressions, and leaves their literals out. */
final class ExpressionNames {
  private static final int MOST_NAMES = 64;

  /** Spark names a column without an alias after its expression, literals included. */
  private static final Pattern GENERATED_NAME =
      Pattern.compile("[\\w.]*\\(.*|CASE .*|_groupingexpression|_w\\d+", Pattern.DOTALL);

  private ExpressionNames() {}

  static List<String> keys(List<Expression> keys) {
    return keys.stream().map(ExpressionNames::key).limit(MOST_NAMES).toList();
  }

  /** Returns the columns that the user filters by, without the filters that Spark infers. */
  static List<String> filteredColumns(List<Expression> filters) {
    return distinct(
        filters.stream()
            .flatMap(filter -> Expressions.conjuncts(filter).stream())
            .filter(part -> !(part instanceof IsNotNull || part instanceof BloomFilterMightContain))
            .flatMap(ExpressionNames::columns));
  }

  static List<String> udfs(List<Expression> expressions) {
    return distinct(all(expressions, UserDefinedExpression.class).map(UserDefinedExpression::name));
  }

  static List<String> aggregateFunctions(List<Expression> expressions) {
    return distinct(all(expressions, AggregateExpression.class).map(ExpressionNames::function));
  }

  static <T> Stream<T> all(List<Expression> expressions, Class<T> type) {
    return expressions.stream()
        .flatMap(expression -> Plans.nodes(expression).stream())
        .filter(type::isInstance)
        .map(type::cast);
  }

  private static String key(Expression key) {
    if (key instanceof Attribute column) {
      return name(column);
    }
    List<String> columns = distinct(columns(key));
    return "an expression" + (columns.isEmpty() ? "" : " of " + String.join(" and ", columns));
  }

  private static String name(Attribute column) {
    return GENERATED_NAME.matcher(column.name()).matches() ? "a computed column" : column.name();
  }

  private static Stream<String> columns(Expression expression) {
    return all(List.of(expression), Attribute.class).map(ExpressionNames::name);
  }

  /** Spark rewrites several distinct counts as plain counts, each filtered by a group id. */
  private static String function(AggregateExpression call) {
    boolean distinct =
        call.isDistinct()
            || Scala.optional(call.filter()).stream()
                .flatMap(ExpressionNames::columns)
                .anyMatch("gid"::equals);
    return distinct && call.aggregateFunction() instanceof Count
        ? Operator.COUNT_DISTINCT
        : call.aggregateFunction().prettyName();
  }

  private static List<String> distinct(Stream<String> names) {
    return names.distinct().limit(MOST_NAMES).toList();
  }
}
