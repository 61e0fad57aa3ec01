package dev.tuned.internal.reuse.reads;

import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.Distinct;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.SetOperation;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/** Follows some expressions up through an analyzed plan, to find what depends on them. */
final class Dependents {
  private final Predicate<Expression> isOrigin;
  private final Set<ExprId> columns = new HashSet<>();
  private final Set<String> operators = new HashSet<>();
  private final List<Attribute> output;

  /** The test is put to each of an operator's own expressions. */
  Dependents(LogicalPlan plan, Predicate<Expression> isOrigin) {
    this.isOrigin = isOrigin;
    this.output = Plans.output(plan);
    visit(plan);
  }

  /** Returns the positions of the plan's columns that are computed from an origin. */
  Set<Integer> columns() {
    return Expressions.positions(output, columns);
  }

  /** Returns the names of the operators that choose, order or group rows by an origin. */
  Set<String> operators() {
    return operators;
  }

  /** Returns whether the expression reads a column that is computed from an origin. */
  boolean feed(Expression expression) {
    return Expressions.inputs(expression).stream().anyMatch(columns::contains);
  }

  private void visit(LogicalPlan node) {
    List<LogicalPlan> children = Plans.children(node);
    children.forEach(this::visit);
    Set<ExprId> inputs = new HashSet<>();
    children.forEach(child -> inputs.addAll(Expressions.outputs(child)));
    boolean decides =
        (node instanceof Distinct || node instanceof SetOperation)
            && inputs.stream().anyMatch(columns::contains);
    for (Expression expression : Plans.expressions(node)) {
      if (isOrigin.test(expression) || feed(expression)) {
        if (expression instanceof Alias alias) {
          columns.add(alias.exprId());
        } else if (expression instanceof Attribute column && !choosesByColumns(node)) {
          columns.add(column.exprId());
        } else {
          decides = true;
        }
      }
    }
    if (decides) {
      operators.add(node.nodeName());
    }
    if ((decides && !node.nodeName().matches("Aggregate|Window"))
        || (node instanceof CTERelationRef && !columns.isEmpty())) {
      columns.addAll(Sets.difference(Expressions.outputs(node), inputs));
    }
    if (node instanceof Union || node instanceof SetOperation) {
      for (LogicalPlan child : children) {
        Streams.forEachPair(
            Plans.output(child).stream(),
            Plans.output(node).stream(),
            (from, to) -> {
              if (columns.contains(from.exprId())) {
                columns.add(to.exprId());
              }
            });
      }
    }
  }

  /** A projection or a leaf names a column only to pass it on. */
  private static boolean choosesByColumns(LogicalPlan node) {
    return !node.nodeName().equals("Project") && !Plans.children(node).isEmpty();
  }
}
