package dev.tuned.spark;

import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.Pmod;
import org.apache.spark.sql.catalyst.expressions.Remainder;
import org.apache.spark.sql.catalyst.expressions.StringPredicate;

/**
 * A reader's condition on the shared plan's columns, which it names by position. Only conditions
 * that are cheap and cannot fail qualify, as they are tested on other readers' rows too.
 */
final class RowFilter {
  private static final List<Class<?>> HARMLESS =
      List.of(
          AttributeReference.class,
          Literal.class,
          BinaryComparison.class,
          StringPredicate.class,
          In.class,
          IsNull.class,
          IsNotNull.class,
          And.class,
          Or.class,
          Not.class);

  private final Expression condition;

  private RowFilter(Expression condition) {
    this.condition = condition;
  }

  static Optional<RowFilter> of(Expression condition, List<Attribute> columns) {
    List<ExprId> ids = columns.stream().map(Attribute::exprId).toList();
    boolean qualifies =
        Plans.nodes(condition).stream().allMatch(RowFilter::isHarmless)
            && ColumnNeeds.references(condition).stream().allMatch(it -> ids.contains(it.exprId()));
    if (!qualifies) {
      return Optional.empty();
    }
    Expression bound =
        Plans.rewrite(
            condition,
            node ->
                node instanceof Attribute column
                    ? new BoundReference(ids.indexOf(column.exprId()), column.dataType(), true)
                    : node);
    return Optional.of(new RowFilter(bound));
  }

  /** Returns the condition that a row passes one of the sets, or none if every row does. */
  static Optional<Expression> anyOf(Collection<Set<RowFilter>> sets, List<Attribute> columns) {
    return sets.stream().anyMatch(Set::isEmpty)
        ? Optional.empty()
        : sets.stream().distinct().flatMap(set -> allOf(set, columns).stream()).reduce(Or::new);
  }

  static Optional<Expression> allOf(Set<RowFilter> filters, List<Attribute> columns) {
    return filters.stream().map(filter -> filter.over(columns)).reduce(And::new);
  }

  /** Returns a guess at the share of rows that pass one of the sets. */
  static double shareOf(Collection<Set<RowFilter>> sets) {
    double rejected = 1;
    for (Set<RowFilter> set : Set.copyOf(sets)) {
      if (sets.stream().noneMatch(wider -> wider.size() < set.size() && set.containsAll(wider))) {
        rejected *= 1 - set.stream().mapToDouble(RowFilter::share).reduce(1, (a, b) -> a * b);
      }
    }
    return 1 - rejected;
  }

  List<Integer> columns() {
    return Plans.nodes(condition).stream()
        .filter(BoundReference.class::isInstance)
        .map(node -> ((BoundReference) node).ordinal())
        .toList();
  }

  private double share() {
    if (condition instanceof IsNotNull || condition instanceof Not) {
      return 0.9;
    }
    return condition instanceof EqualTo ? 0.1 : 0.5;
  }

  private Expression over(List<Attribute> columns) {
    return Plans.rewrite(
        condition, node -> node instanceof BoundReference at ? columns.get(at.ordinal()) : node);
  }

  private static boolean isHarmless(Expression node) {
    if (node instanceof Cast cast) {
      return Cast.canUpCast(cast.child().dataType(), cast.dataType()) || constant(cast).isPresent();
    }
    if (node instanceof Remainder || node instanceof Pmod) {
      return constant(((BinaryArithmetic) node).right())
          .filter(divisor -> divisor instanceof Number number && number.longValue() > 0)
          .isPresent();
    }
    return HARMLESS.stream().anyMatch(type -> type.isInstance(node));
  }

  private static Optional<Object> constant(Expression expression) {
    try {
      return expression.foldable() ? Optional.ofNullable(expression.eval(null)) : Optional.empty();
    } catch (Exception malformed) {
      return Optional.empty(); // The reader that holds the value fails alone, when it runs.
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof RowFilter that && condition.semanticEquals(that.condition);
  }

  @Override
  public int hashCode() {
    return condition.semanticHash();
  }
}
