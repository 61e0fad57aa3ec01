package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;

/**
 * A reader's condition on the shared plan's columns, which it names by position. Only a condition
 * that cannot fail qualifies, as it is tested on other readers' rows too.
 */
public final class RowFilter {
  private final Expression condition;

  private RowFilter(Expression condition) {
    this.condition = condition;
  }

  public static Optional<RowFilter> of(Expression condition, List<Attribute> columns) {
    if (Failures.canFail(condition) || Expressions.any(condition, Clock::isHidden)) {
      return Optional.empty();
    }
    List<ExprId> ids = columns.stream().map(Attribute::exprId).toList();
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
  public static Optional<Expression> anyOf(
      Collection<Set<RowFilter>> sets, List<Attribute> columns) {
    return sets.stream().anyMatch(Set::isEmpty)
        ? Optional.empty()
        : sets.stream()
            .flatMap(set -> set.stream().map(it -> it.over(columns)).reduce(And::new).stream())
            .reduce(Or::new);
  }

  /** Returns a guess at the share of rows that pass one of the sets. */
  static double shareOf(Collection<Set<RowFilter>> sets) {
    double rejected = 1;
    for (Set<RowFilter> set : sets) {
      rejected *= 1 - set.stream().mapToDouble(RowFilter::share).reduce(1, (a, b) -> a * b);
    }
    return 1 - rejected;
  }

  public List<Integer> columns() {
    return Plans.nodes(condition).stream()
        .filter(BoundReference.class::isInstance)
        .map(node -> ((BoundReference) node).ordinal())
        .toList();
  }

  private double share() {
    if (condition instanceof IsNotNull) {
      return 1; // The optimizer adds one beside most comparisons.
    }
    if (condition instanceof Not) {
      return 0.9;
    }
    return condition instanceof EqualTo ? 0.1 : 0.5;
  }

  private Expression over(List<Attribute> columns) {
    return Plans.rewrite(
        condition, node -> node instanceof BoundReference at ? columns.get(at.ordinal()) : node);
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
