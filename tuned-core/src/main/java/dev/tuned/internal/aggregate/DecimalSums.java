package dev.tuned.internal.aggregate;

import static dev.tuned.internal.plan.Expressions.literal;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.plan.Sources;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.internal.runtime.TunedRule;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MakeDecimal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import scala.Option;

/**
 * Adds up decimals of 9 to 18 digits as longs, with the exact result.
 *
 * <p>Spark does so up to 8 digits. Past that a sum outgrows a long, and Spark turns it into a
 * {@code BigInteger} and back for every row. This rule cuts each value into parts of 21 bits, whose
 * sums fit a long for 2<sup>42</sup> rows, and puts the parts together once for each group. An
 * average has the same sum within it.
 */
public final class DecimalSums {
  private static final int MOST_DIGITS_SPARK_ADDS_AS_LONGS = 8;
  private static final int MOST_DIGITS_SPARK_AVERAGES_AS_DOUBLES = 11;

  private DecimalSums() {}

  public static final class Rule extends TunedRule<LogicalPlan> {
    public Rule(SparkSession spark) {
      super(spark, RuleName.DECIMAL_SUMS);
    }

    @Override
    protected LogicalPlan rewrite(LogicalPlan plan) {
      boolean adds =
          plan.containsPattern(TreePattern.SUM()) || plan.containsPattern(TreePattern.AVERAGE());
      String key = TunedKeys.DECIMAL_SUMS;
      if (!adds || !Switches.isOn(key, conf().getConfString(key, "false"))) {
        return plan;
      }
      LogicalPlan rewritten =
          Plans.rewrite(plan, node -> mayChange(spark, node) ? withSumsInParts(node) : node);
      if (!rewritten.fastEquals(plan)) {
        announce("add as longs", "a sum of decimals outgrows a long, which Spark is slow to add");
      }
      return rewritten;
    }
  }

  /**
   * A stream's stored state must keep its layout, a database may take over a plain sum, and Comet
   * adds decimals as 128-bit integers, which is quicker still.
   */
  private static boolean mayChange(SparkSession spark, LogicalPlan node) {
    return node instanceof Aggregate
        && !node.isStreaming()
        && !Sources.mayTakeOverAggregates(node)
        && !NativePlans.includes(spark, node);
  }

  static LogicalPlan withSumsInParts(LogicalPlan aggregate) {
    return aggregate.mapExpressions(root -> Plans.rewrite(root, DecimalSums::inParts));
  }

  private static Expression inParts(Expression node) {
    if (!(node instanceof AggregateExpression call
        && !call.isDistinct()
        && call.deterministic()
        && !Expressions.isOpaque(call))) {
      return node;
    }
    if (call.aggregateFunction() instanceof Sum sum
        && sum.prettyName().equals("sum")
        && isLongOfMoreDigitsThan(MOST_DIGITS_SPARK_ADDS_AS_LONGS, sum.child())) {
      return sumInParts(call, sum.child(), sum.dataType());
    }
    if (call.aggregateFunction() instanceof Average average
        && Set.of("avg", "mean").contains(average.prettyName())
        && isLongOfMoreDigitsThan(MOST_DIGITS_SPARK_AVERAGES_AS_DOUBLES, average.child())) {
      return averageInParts(call, average);
    }
    return node;
  }

  private static boolean isLongOfMoreDigitsThan(int digits, Expression value) {
    return value.dataType() instanceof DecimalType type
        && type.precision() > digits
        && type.precision() <= Decimal.MAX_LONG_DIGITS()
        && type.scale() >= 0;
  }

  private static Expression averageInParts(AggregateExpression call, Average average) {
    return quotient(
        average,
        sumInParts(call, average.child(), average.sum().dataType()),
        like(call, CaseClass.COUNT.create(average.child())));
  }

  /** Returns an average from its sum and count. Spark's own last step divides, and so rounds. */
  static Expression quotient(Average average, Expression sum, Expression count) {
    Map<Expression, Expression> buffers = Map.of(average.sum(), sum, average.count(), count);
    return Plans.rewrite(
        (Expression) Call.EVALUATE_EXPRESSION.on(average),
        node -> buffers.getOrDefault(node, node));
  }

  private static Expression sumInParts(
      AggregateExpression call, Expression value, DataType result) {
    DecimalType type = (DecimalType) value.dataType();
    int parts = 1 + (BigInteger.TEN.pow(type.precision()).bitLength() - 1) / LongParts.BITS;
    Expression total =
        IntStream.range(0, parts)
            .mapToObj(
                part ->
                    worth(
                        like(call, new Sum(LongParts.part(new UnscaledValue(value), part, parts))),
                        part,
                        type.scale()))
            .reduce(Add::new)
            .orElseThrow();
    return new Cast(total, result, Option.empty());
  }

  /** Returns a call of another function, over the same rows. */
  private static Expression like(AggregateExpression call, AggregateFunction function) {
    return CaseClass.AGGREGATE_EXPRESSION.create(function, call.mode(), false, call.filter());
  }

  private static Expression worth(Expression sumOfPart, int part, int scale) {
    Expression sum = new MakeDecimal(sumOfPart, Decimal.MAX_LONG_DIGITS() + 1, scale, true);
    return part == 0
        ? sum
        : new Multiply(sum, literal(BigDecimal.valueOf(1L << (part * LongParts.BITS))));
  }
}
