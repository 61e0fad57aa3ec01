package dev.tuned.internal.scan;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.CentralMomentAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Option;

/**
 * Several aggregates with the same keys over one {@link SharedInput}. Each call gets the mask of
 * its own rows as a FILTER.
 *
 * @param results the columns of each aggregate, under their own identities
 */
record SharedAggregate(SharedInput input, List<Expression> keys, List<List<Expression>> results) {
  /** Past a hundred columns Spark no longer compiles an aggregate. */
  private static final int MAX_CALLS = 40;

  static Optional<SharedAggregate> of(SparkSession spark, List<LogicalPlan> plans) {
    if (!plans.stream().allMatch(Aggregate.class::isInstance)) {
      return Optional.empty();
    }
    List<AggregateExpression> calls =
        plans.stream()
            .flatMap(it -> Expressions.all(Plans.expressions(it), AggregateExpression.class))
            .toList();
    if (calls.size() > MAX_CALLS || !calls.stream().allMatch(SharedAggregate::takesFilter)) {
      return Optional.empty();
    }
    return SharedInput.of(spark, plans.stream().map(it -> ((Aggregate) it).child()).toList())
        .flatMap(input -> over(input, plans));
  }

  /**
   * Other functions need a sort or an object for each group, which would slow down all the rest.
   */
  private static boolean takesFilter(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    return (function instanceof Count
            || function instanceof Sum
            || function instanceof Average
            || function instanceof CentralMomentAgg
            || ((function instanceof Min || function instanceof Max)
                && UnsafeRow.isMutable(call.dataType())))
        && Plans.<Expression>children(function).stream().noneMatch(Failures::canFail)
        && Scala.optional(call.filter()).filter(Failures::canFail).isEmpty();
  }

  private static Optional<SharedAggregate> over(SharedInput input, List<LogicalPlan> aggregates) {
    List<List<Expression>> keys = new ArrayList<>();
    List<List<Expression>> results = new ArrayList<>();
    Streams.forEachPair(
        aggregates.stream(),
        input.readers().stream(),
        (aggregate, reader) -> {
          keys.add(
              Getter.GROUPING_EXPRESSIONS.of(aggregate).stream().map(reader::restated).toList());
          results.add(
              Getter.AGGREGATE_EXPRESSIONS.of(aggregate).stream()
                  .map(it -> masked(it, reader))
                  .toList());
        });
    boolean hasSameKeys =
        keys.stream().map(it -> Lists.transform(it, Expression::canonicalized)).distinct().count()
                == 1
            && keys.get(0).stream()
                .allMatch(it -> it instanceof Attribute && Keys.groupsExactly(it.dataType()));
    return Optional.of(new SharedAggregate(input, keys.get(0), results))
        .filter(it -> hasSameKeys && it.hasOneDistinctValue());
  }

  /** Spark would copy each row for each further value. */
  private boolean hasOneDistinctValue() {
    return results.stream()
            .flatMap(it -> Expressions.all(it, AggregateExpression.class))
            .filter(AggregateExpression::isDistinct)
            .map(
                call ->
                    Lists.transform(
                        Plans.<Expression>children(call.aggregateFunction()),
                        Expression::canonicalized))
            .distinct()
            .count()
        <= 1;
  }

  private static Expression masked(Expression result, SharedInput.Reader reader) {
    Expression value =
        Plans.rewrite(
            reader.restated(Expressions.withoutAlias(result)),
            node -> node instanceof AggregateExpression call ? masked(call, reader.mask()) : node);
    return Plans.aliasedAs(value, Expressions.column(result));
  }

  /** The function is copied, since two calls of one instance would share its buffer. */
  static Expression masked(AggregateExpression call, List<Expression> mask) {
    List<Expression> conditions =
        Rewrites.concat(mask, Scala.optional(call.filter()).stream().toList());
    return CaseClass.AGGREGATE_EXPRESSION.create(
        call.aggregateFunction().clone(),
        call.mode(),
        call.isDistinct(),
        conditions.isEmpty() ? Option.empty() : Option.apply(Expressions.allOf(conditions)));
  }

  /** Returns one aggregate with these columns. */
  LogicalPlan giving(List<? extends Expression> columns) {
    return Rewrites.aggregate(keys, columns, input.plan());
  }
}
