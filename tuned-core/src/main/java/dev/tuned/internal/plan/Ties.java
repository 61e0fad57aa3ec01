package dev.tuned.internal.plan;

import com.google.common.collect.Sets;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.RangeFrame$;
import org.apache.spark.sql.catalyst.expressions.RankLike;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;

/**
 * Finds values that depend on the order in which a shuffle delivers its rows. Two reads may settle
 * them differently, so rows taken partly from each could share a {@code row_number}, or have two
 * values for one group's {@code first}.
 */
public final class Ties {
  private static final Set<String> ORDER_FREE_AGGREGATES = Set.of("Count", "Max", "Min");
  private static final Set<String> SUMS = Set.of("Average", "Sum");

  private Ties() {}

  /** Returns whether rows that differ in the reader's columns can depend on one such order. */
  static boolean reachSeveralKeys(LogicalPlan root, Expression reader) {
    return reachSeveralKeys(
        root, Sets.intersection(Expressions.inputs(reader), Expressions.outputs(root)), false);
  }

  /** An aggregate's value is in one row only, unless an operator above repeats that row. */
  private static boolean reachSeveralKeys(LogicalPlan operator, Set<ExprId> key, boolean repeated) {
    List<Expression> own = Plans.expressions(operator);
    if (operator instanceof Window
        && Expressions.all(own, WindowExpression.class).anyMatch(Ties::breaksTies)
        && !includes(Getter.PARTITION_SPEC.of(operator), key)) {
      return true;
    }
    if (repeated
        && operator instanceof Aggregate
        && Expressions.all(own, AggregateExpression.class).anyMatch(Ties::isOrdered)
        && !includes(Getter.GROUPING_EXPRESSIONS.of(operator), key)) {
      return true;
    }
    boolean repeats = repeated || operator instanceof Join || operator instanceof Generate;
    return Plans.children(operator).stream()
        .anyMatch(child -> reachSeveralKeys(child, key, repeats));
  }

  private static boolean includes(List<Expression> groups, Set<ExprId> key) {
    return groups.stream()
        .filter(Attribute.class::isInstance)
        .map(column -> ((Attribute) column).exprId())
        .collect(Collectors.toSet())
        .containsAll(key);
  }

  private static boolean breaksTies(WindowExpression window) {
    Expression function = window.windowFunction();
    boolean takesPeersTogether =
        window.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
            && (frame.isUnbounded() || frame.frameType().equals(RangeFrame$.MODULE$));
    return !(function instanceof RankLike
        || (takesPeersTogether && function instanceof AggregateExpression && !isOrdered(function)));
  }

  /** Returns whether the order of an aggregate's input changes at most the last digits of a sum. */
  public static boolean ignoresOrder(Aggregate aggregate) {
    return Expressions.all(Plans.expressions(aggregate), AggregateExpression.class)
        .allMatch(
            call ->
                Sets.union(ORDER_FREE_AGGREGATES, SUMS)
                    .contains(call.aggregateFunction().nodeName()));
  }

  /** Returns whether this is an aggregate whose result depends on the order of its rows. */
  static boolean isOrdered(Expression node) {
    if (!(node instanceof AggregateExpression aggregate)) {
      return false;
    }
    String function = aggregate.aggregateFunction().nodeName();
    boolean exact =
        !(node.dataType() instanceof DoubleType || node.dataType() instanceof FloatType);
    return !(ORDER_FREE_AGGREGATES.contains(function) || (SUMS.contains(function) && exact));
  }
}
