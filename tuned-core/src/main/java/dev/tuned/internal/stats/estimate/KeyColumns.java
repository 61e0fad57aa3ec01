package dev.tuned.internal.stats.estimate;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Rewrites;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/** Finds the columns that a query filters, joins or groups by. No other is worth sampling. */
final class KeyColumns {
  private KeyColumns() {}

  static Set<ExprId> of(LogicalPlan query) {
    Set<ExprId> columns = new HashSet<>();
    for (LogicalPlan operator : Plans.nodes(query)) {
      keysOf(operator, columns).forEach(key -> columns.addAll(Expressions.inputs(key)));
    }
    return columns;
  }

  /** Parents come first, so it is known by now which of the operator's own columns are keys. */
  private static Stream<? extends Expression> keysOf(LogicalPlan operator, Set<ExprId> above) {
    List<Attribute> output = Plans.output(operator);
    Set<Integer> wanted = Expressions.positions(output, above);
    if (operator instanceof Union) {
      return Plans.children(operator).stream()
          .flatMap(it -> wanted.stream().map(Plans.output(it)::get));
    }
    if (operator instanceof Expand expand) {
      return Rewrites.projectionsOf(expand).stream().flatMap(it -> wanted.stream().map(it::get));
    }
    if (operator instanceof Aggregate) {
      return Stream.concat(
          Getter.GROUPING_EXPRESSIONS.of(operator).stream(),
          Expressions.all(Plans.expressions(operator), AggregateExpression.class)
              .filter(AggregateExpression::isDistinct));
    }
    if (operator instanceof Window) {
      return Getter.PARTITION_SPEC.of(operator).stream();
    }
    if (operator instanceof Project) {
      return wanted.stream().map(Plans.expressions(operator)::get);
    }
    return operator instanceof Filter || operator instanceof Join
        ? Plans.expressions(operator).stream().filter(it -> !(it instanceof IsNotNull))
        : Stream.empty();
  }
}
