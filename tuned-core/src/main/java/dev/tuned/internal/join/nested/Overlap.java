package dev.tuned.internal.join.nested;

import com.google.common.collect.Lists;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Numbers;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;

/**
 * Two conjuncts of a join that hold only if an interval of the left side meets one of the right. A
 * point is an interval too, so this covers {@code time BETWEEN start AND end}.
 */
record Overlap(Interval left, Interval right) {
  /**
   * The ends of an interval, as {@link Numbers} gives them.
   *
   * @param isPoint whether they are one value that cannot fail, and that matches nothing if null
   */
  record Interval(Expression low, Expression high, boolean isPoint) {}

  /**
   * A conjunct that fails if a value of one side is above a value of the other.
   *
   * @param open the columns for which it holds when they are null
   */
  private record AtMost(
      Expression low, Expression high, boolean lowIsLeft, List<Expression> open) {}

  Interval of(boolean isLeft) {
    return isLeft ? left : right;
  }

  /** A point is preferred, as it needs no copies. */
  static Optional<Overlap> in(Join join) {
    List<AtMost> bounds = new ArrayList<>();
    for (Expression conjunct : Rewrites.conjunctsOf(join)) {
      Optional<AtMost> bound = boundIn(conjunct, join);
      if (bound.isEmpty() && Failures.canFail(conjunct)) {
        break;
      }
      bound.ifPresent(bounds::add);
    }
    return Lists.cartesianProduct(bounds, bounds).stream()
        .filter(pair -> pair.get(0).lowIsLeft && !pair.get(1).lowIsLeft)
        .filter(pair -> isOneScale(pair.get(0).low.dataType(), pair.get(1).low.dataType()))
        .map(
            pair ->
                new Overlap(interval(pair.get(0), pair.get(1)), interval(pair.get(1), pair.get(0))))
        .max(Comparator.comparing(it -> it.left.isPoint || it.right.isPoint));
  }

  private static boolean isOneScale(DataType one, DataType other) {
    return one.equals(other) || (one instanceof NumericType && other instanceof NumericType);
  }

  private static Optional<AtMost> boundIn(Expression conjunct, Join join) {
    Map<Boolean, List<Expression>> parts =
        Expressions.disjuncts(conjunct).stream()
            .collect(Collectors.partitioningBy(IsNull.class::isInstance));
    List<Expression> comparisons = Objects.requireNonNull(parts.get(false));
    if (comparisons.size() != 1
        || !Expressions.isInequality(comparisons.get(0))
        || Expressions.isOpaque(conjunct)) {
      return Optional.empty();
    }
    Expression comparison = comparisons.get(0);
    List<Expression> values =
        comparison instanceof LessThan || comparison instanceof LessThanOrEqual
            ? Plans.children(comparison)
            : Lists.reverse(Plans.children(comparison));
    List<Expression> open =
        Objects.requireNonNull(parts.get(true)).stream().map(it -> ((IsNull) it).child()).toList();
    boolean lowIsLeft = Expressions.isFrom(values.get(0), join.left());
    boolean isBound =
        Expressions.isFrom(values.get(0), JoinTypes.side(join, lowIsLeft))
            && Expressions.isFrom(values.get(1), JoinTypes.side(join, !lowIsLeft))
            && Numbers.of(values.get(0)).isPresent()
            && open.stream()
                .allMatch(it -> values.stream().anyMatch(value -> isNullWith(value, it)));
    return isBound
        ? Optional.of(new AtMost(values.get(0), values.get(1), lowIsLeft, open))
        : Optional.empty();
  }

  private static boolean isNullWith(Expression value, Expression column) {
    return value.semanticEquals(column)
        || (value instanceof Cast cast && isNullWith(cast.child(), column));
  }

  private static Interval interval(AtMost fromLow, AtMost toHigh) {
    Expression low = fromLow.low;
    Expression high = toHigh.high;
    boolean isOpen =
        Stream.of(fromLow, toHigh)
            .flatMap(it -> it.open.stream())
            .anyMatch(it -> isNullWith(low, it));
    return new Interval(
        number(low), number(high), low.semanticEquals(high) && !Failures.canFail(low) && !isOpen);
  }

  /**
   * An end that fails becomes null, and so open. The join's own condition then raises the error.
   * Only a branch keeps Spark from computing a part that both ends share outside of the try.
   */
  private static Expression number(Expression value) {
    Expression tried = Expressions.onlyIf(Expressions.literal(true), new TryEval(value));
    return Numbers.of(Failures.canFail(value) ? tried : value).orElseThrow();
  }
}
