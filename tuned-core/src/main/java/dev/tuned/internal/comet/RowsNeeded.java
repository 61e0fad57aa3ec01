package dev.tuned.internal.comet;

import com.google.common.collect.Sets;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.DivModLike;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.optimizer.BuildSide;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.CollectMetricsExec;
import org.apache.spark.sql.execution.DeserializeToObjectExec;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SampleExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.apache.spark.sql.execution.joins.BroadcastNestedLoopJoinExec;

/**
 * How much of an operator's output Spark really computes. Comet computes every column for every row
 * of a batch, so it meets failures that Spark never reaches.
 *
 * @param isLimited a limit above, or the job's own code, may stop asking for rows once it has
 *     enough
 * @param deferred the columns that generated code computes only for the rows which pass a filter or
 *     a join above, such as a ratio under {@code HAVING sum(quantity) <> 0}
 */
record RowsNeeded(boolean isLimited, Set<ExprId> deferred) {
  static final RowsNeeded ALL = new RowsNeeded(false, Set.of());

  /** Returns whether Spark computes this column for only some of the rows. */
  boolean skipsSome(NamedExpression column) {
    return isLimited || deferred.contains(column.exprId());
  }

  /** Returns what is needed of a child, if this is what is needed of the operator. */
  RowsNeeded of(SparkPlan child, SparkPlan operator) {
    if (operator instanceof LimitExec || operator instanceof DeserializeToObjectExec) {
      return new RowsNeeded(true, Set.of());
    }
    if (operator instanceof FilterExec filter) {
      return deferringAllBut(NativeOperators.conditionsInOrder(filter).subList(0, 1), child);
    }
    if (operator instanceof ProjectExec project) {
      return deferringAllBut(alwaysRead(project), child);
    }
    if (operator instanceof BroadcastHashJoinExec join) {
      if (!isStreamed(child, join, join.buildSide())) {
        return ALL;
      }
      RowsNeeded matched = deferringAllBut(Getter.STREAMED_KEYS.of(join), child);
      return join.joinType().toString().matches("LeftOuter|RightOuter|ExistenceJoin.*")
          ? new RowsNeeded(isLimited, Sets.intersection(deferred, matched.deferred))
          : matched;
    }
    if (operator instanceof BroadcastNestedLoopJoinExec join) {
      return isStreamed(child, join, join.buildSide()) ? deferringAllBut(List.of(), child) : ALL;
    }
    if (operator instanceof GenerateExec generate) {
      return deferringAllBut(List.of((Expression) generate.generator()), child);
    }
    if (operator instanceof SampleExec) {
      return deferringAllBut(List.of(), child);
    }
    boolean passesRowsOn =
        operator instanceof UnionExec
            || operator instanceof CoalesceExec
            || operator instanceof CollectMetricsExec
            || operator instanceof ExpandExec;
    return new RowsNeeded(isLimited && passesRowsOn, Set.of());
  }

  /**
   * A projection computes first the inputs that it reads twice. Any other is computed at the place
   * that reads it, which may be a branch. Only an expression's first operand is sure to be reached.
   */
  private List<Expression> alwaysRead(ProjectExec project) {
    List<Expression> read = new ArrayList<>(Getter.ATTRIBUTES.of(project.usedInputs()));
    for (Expression column : Getter.PROJECT_LIST.of(project)) {
      if (!deferred.contains(((NamedExpression) column).exprId())) {
        read.add(firstOperand(column));
      }
    }
    return read;
  }

  private static Expression firstOperand(Expression node) {
    List<Expression> operands = Plans.children(node);
    return operands.isEmpty()
        ? node
        : firstOperand(operands.get(node instanceof DivModLike ? 1 : 0));
  }

  private static boolean isStreamed(SparkPlan child, SparkPlan join, BuildSide buildSide) {
    int streamed = buildSide.toString().equals("BuildLeft") ? 1 : 0;
    return Plans.children(join).get(streamed).equals(child);
  }

  private RowsNeeded deferringAllBut(List<Expression> alwaysComputed, SparkPlan child) {
    Set<ExprId> read =
        alwaysComputed.stream()
            .flatMap(expression -> Expressions.inputs(expression).stream())
            .collect(Collectors.toSet());
    Set<ExprId> columns = Expressions.ids(Getter.OUTPUT.of(child));
    return new RowsNeeded(isLimited, Set.copyOf(Sets.difference(columns, read)));
  }
}
