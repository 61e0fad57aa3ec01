package dev.tuned.internal.aggregate;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DecimalType;

/**
 * Computes distinct counts, sums and averages of one value under several conditions from a single
 * aggregate by that value.
 *
 * <pre>
 * count(DISTINCT if(a, user, null)),       count(if(any_a, user, null)), count(if(any_b, user, null))
 * count(DISTINCT if(b, user, null))   =&gt;     Aggregate by user: max(a) AS any_a, max(b) AS any_b
 * </pre>
 *
 * <p>The value and each condition then meet every row, so none of them may be able to fail.
 */
final class ConditionalDistincts {
  /** What a distinct call takes in, and from which rows. */
  private record Input(Expression value, List<Expression> conditions) {}

  private ConditionalDistincts() {}

  static Optional<LogicalPlan> merged(SparkSession spark, Aggregate aggregate) {
    List<AggregateExpression> calls =
        Expressions.all(Plans.expressions(aggregate), AggregateExpression.class).toList();
    List<AggregateExpression> distinct =
        calls.stream().filter(AggregateExpression::isDistinct).toList();
    if (!distinct.stream().allMatch(ConditionalDistincts::isSimple)
        || calls.stream().anyMatch(ConditionalDistincts::wouldAddKeys)) {
      return Optional.empty();
    }
    List<Input> inputs = distinct.stream().map(ConditionalDistincts::inputOf).toList();
    Expression value = inputs.get(0).value();
    if (!inputs.stream().allMatch(it -> it.value().semanticEquals(value))
        || !Getter.GROUPING_EXPRESSIONS.of(aggregate).stream()
            .allMatch(Attribute.class::isInstance)) {
      return Optional.empty();
    }
    // The rows that no call counts fall into one group.
    Expression key =
        Expressions.onlyIf(
            Expressions.anyOf(
                inputs.stream().map(it -> Expressions.allOf(it.conditions())).toList()),
            value);
    return SplitAggregate.of(
            spark, aggregate, demand -> call -> plain((AggregateExpression) call, key, demand))
        .filter(split -> split.demand().canBeAggregated(aggregate.child()))
        .map(split -> split.over(split.demand().aggregated(aggregate.child())));
  }

  /** A sum or average of decimals is left out, as {@link SplitAggregate} makes it one of longs. */
  private static boolean isSimple(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    List<Expression> arguments = Plans.<Expression>children(function);
    return (function instanceof Count || function instanceof Sum || function instanceof Average)
        && arguments.size() == 1
        && !(call.dataType() instanceof DecimalType)
        && !Failures.canFail(arguments.get(0))
        && Scala.optional(call.filter()).filter(Failures::canFail).isEmpty();
  }

  /** With a further key, a value would have several rows and be counted for each. */
  private static boolean wouldAddKeys(AggregateExpression call) {
    return !call.isDistinct() && !Partial.hasExtremes(call.dataType());
  }

  private static Input inputOf(AggregateExpression call) {
    List<Expression> conditions = new ArrayList<>(Scala.optional(call.filter()).stream().toList());
    Expression value = Plans.<Expression>children(call.aggregateFunction()).get(0);
    while (isValueOrNull(value)) {
      conditions.add(Plans.children(value).get(0));
      value = Plans.children(value).get(1);
    }
    return new Input(value, conditions);
  }

  private static boolean isValueOrNull(Expression value) {
    List<Expression> parts = Plans.children(value);
    return (value instanceof If || value instanceof CaseWhen)
        && (parts.size() == 2
            || (parts.size() == 3
                && parts.get(2) instanceof Literal other
                && other.value() == null));
  }

  private static Expression plain(AggregateExpression call, Expression key, GroupDemand demand) {
    Expression counts =
        demand.partial(
            new Partial(Partial.Kind.MAX, Expressions.allOf(inputOf(call).conditions())));
    Expression counted = Expressions.onlyIf(counts, demand.key(key));
    return ((AggregateFunction) call.aggregateFunction().mapChildren(argument -> counted))
        .toAggregateExpression();
  }
}
