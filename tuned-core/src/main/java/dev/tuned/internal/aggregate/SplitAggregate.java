package dev.tuned.internal.aggregate;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.plan.Rewrites;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.SessionWindow;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.optimizer.DecimalAggregates;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import scala.Option;

/**
 * An aggregate in two steps: a {@link GroupDemand} on its input, and the merging of those results.
 *
 * <p>Counts, sums, averages, minima and maxima are split. A call that ignores duplicates stays as
 * it is, with its inputs as further keys. Any other call rules the aggregate out.
 */
final class SplitAggregate {
  /** Spark gives a sum ten more digits than its values, but at most 38. */
  private static final int MAX_SUMMED_DIGITS = 28;

  private static final int MAX_DIGITS_OF_AN_INT = 9;

  private final GroupDemand demand = new GroupDemand();
  private final List<Expression> groupings;
  private final List<Expression> results;
  private boolean complete;

  private SplitAggregate(
      SparkSession spark,
      Aggregate aggregate,
      Function<GroupDemand, UnaryOperator<Expression>> kept) {
    groupings = Getter.GROUPING_EXPRESSIONS.of(aggregate);
    complete = groupings.stream().noneMatch(SplitAggregate::isSessionWindow);
    UnaryOperator<Expression> keep = kept.apply(demand);
    results =
        resultsInLongs(spark, aggregate).stream()
            .map(
                result ->
                    Plans.rewrite(
                        result,
                        node ->
                            node instanceof AggregateExpression call ? merged(call, keep) : node))
            .toList();
    Expressions.columnsOf(Rewrites.concat(groupings, results), aggregate.child())
        .forEach(demand::key);
  }

  static Optional<SplitAggregate> of(SparkSession spark, Aggregate aggregate) {
    return of(spark, aggregate, demand -> call -> call);
  }

  /**
   * Splits an aggregate whose distinct calls the caller rewrites.
   *
   * @param distinctCalls says such a call in columns that it asks of the demand
   */
  static Optional<SplitAggregate> of(
      SparkSession spark,
      Aggregate aggregate,
      Function<GroupDemand, UnaryOperator<Expression>> distinctCalls) {
    return Optional.of(new SplitAggregate(spark, aggregate, distinctCalls))
        .filter(it -> it.complete);
  }

  /** Such a key does not group equal values, but merges those that overlap. */
  private static boolean isSessionWindow(Expression key) {
    return key instanceof Attribute column && column.metadata().contains(SessionWindow.marker());
  }

  /** Longs are much quicker to add up than decimals, and must stay longs from step to step. */
  private static List<Expression> resultsInLongs(SparkSession spark, Aggregate aggregate) {
    LogicalPlan alone =
        DecimalAggregates.apply(Rewrites.withChildren(aggregate, List.of(new OneRowRelation())));
    return Getter.AGGREGATE_EXPRESSIONS.of(
        NativePlans.includes(spark, aggregate) ? alone : DecimalSums.withSumsInParts(alone));
  }

  GroupDemand demand() {
    return demand;
  }

  /** Returns the least that the aggregate spends on each row. */
  double costPerRow() {
    return Costs.grouping(groupings, demand.partials().size());
  }

  /** Returns the aggregate's rows, from a plan that meets the demand. */
  LogicalPlan over(LogicalPlan reduced) {
    return Rewrites.aggregate(groupings, results, reduced);
  }

  private Expression merged(AggregateExpression call, UnaryOperator<Expression> keep) {
    AggregateFunction function = call.aggregateFunction();
    if (call.isDistinct()) {
      return keep.apply(call);
    }
    if (function instanceof Min || function instanceof Max) {
      Partial.Kind kind = function instanceof Min ? Partial.Kind.MIN : Partial.Kind.MAX;
      return Partial.hasExtremes(call.dataType())
          ? total(call, kind, Plans.<Expression>children(function).get(0))
          : call;
    }
    Optional<Expression> merged = Expressions.isOpaque(call) ? Optional.empty() : mergedSums(call);
    complete &= merged.isPresent();
    return merged.orElse(call);
  }

  /**
   * A function that differs from this session's own, such as {@code try_sum}, overflows otherwise.
   */
  private Optional<Expression> mergedSums(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    if (function instanceof Count) {
      return Optional.of(count(call, Plans.<Expression>children(function)));
    }
    if (function instanceof Sum sum && sum.equals(new Sum(sum.child()))) {
      return sum(call, sum.child());
    }
    if (function instanceof Average average
        && average.equals(new Average(average.child()))
        && average.child().dataType() instanceof NumericType type) {
      Expression value = average.child();
      return sum(
              call,
              type instanceof DecimalType ? value : Expressions.cast(value, DataTypes.DoubleType))
          .map(sum -> DecimalSums.quotient(average, sum, count(call, List.of(value))));
    }
    return Optional.empty();
  }

  private Expression count(AggregateExpression call, List<Expression> values) {
    List<IsNotNull> tests =
        values.stream()
            .filter(it -> it.nullable() || Failures.canFail(it))
            .map(IsNotNull::new)
            .toList();
    Expression one = Partial.rows().value();
    return Expressions.coalesce(
        total(
            call,
            Partial.Kind.SUM,
            tests.isEmpty() ? one : Expressions.onlyIf(Expressions.allOf(tests), one)),
        Expressions.literal(0L));
  }

  /**
   * A partial sum takes in rows that a join above it drops, so it must never overflow and throw.
   */
  private Optional<Expression> sum(AggregateExpression call, Expression value) {
    if (value.dataType() instanceof DecimalType type) {
      return type.precision() > MAX_SUMMED_DIGITS
          ? Optional.empty()
          : Optional.of(
              new Cast(
                  total(call, Partial.Kind.SUM, value), new Sum(value).dataType(), Option.empty()));
    }
    boolean isLarge =
        value.dataType() instanceof LongType
            && !(value instanceof UnscaledValue digits
                && ((DecimalType) digits.child().dataType()).precision() <= MAX_DIGITS_OF_AN_INT);
    if (isLarge && SQLConf.get().ansiEnabled()) {
      return Optional.of(LongParts.sum(value, part -> total(call, Partial.Kind.SUM, part)));
    }
    return value.dataType() instanceof NumericType
        ? Optional.of(total(call, Partial.Kind.SUM, value))
        : Optional.empty();
  }

  private Expression total(AggregateExpression call, Partial.Kind kind, Expression value) {
    Partial partial =
        new Partial(
            kind,
            Scala.optional(call.filter()).map(it -> Expressions.onlyIf(it, value)).orElse(value));
    return partial.call(demand.partial(partial));
  }
}
