package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.NativePlans;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.TakeOrderedAndProjectExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.apache.spark.sql.execution.window.WindowGroupLimitExec;

/** Guards each operator of a physical plan that Comet could take. */
final class NativeOperators {
  /** Beside scans, filters and joins, these are the operators in which Comet computes values. */
  private static final List<Class<?>> COMPUTING =
      List.of(
          ProjectExec.class,
          BaseAggregateExec.class,
          ExpandExec.class,
          GenerateExec.class,
          SortExec.class,
          TakeOrderedAndProjectExec.class,
          WindowExec.class,
          WindowGroupLimitExec.class,
          ShuffleExchangeExec.class);

  private final NativeExpressions expressions = new NativeExpressions();

  private NativeOperators() {}

  static SparkPlan guard(SparkPlan plan) {
    return new NativeOperators().guardTree(plan, RowsNeeded.ALL);
  }

  private SparkPlan guardTree(SparkPlan operator, RowsNeeded needed) {
    return guardOperator(
        operator.mapChildren(child -> guardTree(child, needed.of(child, operator))), needed);
  }

  private SparkPlan guardOperator(SparkPlan operator, RowsNeeded needed) {
    if (operator instanceof FileSourceScanExec scan) {
      return NativeScans.guard(scan, needed.isLimited(), expressions::isExactForAnyRow);
    }
    if (operator instanceof FilterExec filter) {
      return guardFilter(filter, needed);
    }
    if (operator instanceof BaseJoinExec join) {
      return operator.mapExpressions(root -> guardInJoin(root, join, needed));
    }
    if (operator instanceof WindowExec window && !isExact(window)) {
      return operator.mapChildren(LeftToSpark::above);
    }
    return COMPUTING.stream().anyMatch(kind -> kind.isInstance(operator))
        ? operator.mapExpressions(
            root ->
                skipsSomeRows(operator, root, needed) && expressions.canFail(root)
                    ? expressions.leftToSpark(root)
                    : expressions.guard(root))
        : operator;
  }

  private static boolean isExact(WindowExec operator) {
    return Getter.WINDOW_EXPRESSION.of(operator).stream()
        .flatMap(column -> Plans.nodes(column).stream())
        .allMatch(
            node -> !(node instanceof WindowExpression call) || NativeSupport.isExactWindow(call));
  }

  private static boolean skipsSomeRows(SparkPlan operator, Expression root, RowsNeeded needed) {
    return root instanceof Alias column
        ? needed.skipsSome(column)
        : needed.isLimited()
            && (operator instanceof GenerateExec || operator instanceof ExpandExec);
  }

  /** A semi or anti join in Spark tests no more pairs once a row has a match. */
  private Expression guardInJoin(Expression root, BaseJoinExec join, RowsNeeded needed) {
    boolean isCondition = join.condition().contains(root);
    if (expressions.canFail(root)
        && (needed.isLimited() || (isCondition && stopsAtFirstMatch(join.joinType())))) {
      return expressions.leftToSpark(root);
    }
    return isCondition ? expressions.guardCondition(root) : expressions.guard(root);
  }

  private static boolean stopsAtFirstMatch(JoinType type) {
    return type.toString().matches("LeftSemi|LeftAnti|ExistenceJoin.*");
  }

  /**
   * Gives each condition that can fail a filter of its own, which stays native and meets only the
   * rows that passed the conditions before it.
   *
   * <pre>
   * Filter (q != 0 AND id / q > 0)   becomes   Filter (id / q > 0)
   *                                            +- Filter (q != 0)
   * </pre>
   */
  private SparkPlan guardFilter(FilterExec filter, RowsNeeded needed) {
    if (!expressions.canFail(filter.condition())) {
      return filterOf(Expressions.conjuncts(filter.condition()), filter.child(), filter);
    }
    if (needed.isLimited()) {
      return NativePlans.filter(
          new And(filter.condition(), LeftToSpark.TRUE), filter.child(), filter);
    }
    SparkPlan guarded = filter.child();
    List<Expression> together = new ArrayList<>();
    for (Expression condition : conditionsInOrder(filter)) {
      if (!together.isEmpty() && expressions.canFail(condition)) {
        guarded = filterOf(together, guarded, filter);
        together.clear();
      }
      together.add(condition);
    }
    return filterOf(together, guarded, filter);
  }

  /** A column that a filter below has checked for null no longer makes Spark skip an operand. */
  private SparkPlan filterOf(List<Expression> conditions, SparkPlan child, FilterExec original) {
    Set<ExprId> checked =
        Expressions.ids(Getter.OUTPUT.of(child).stream().filter(it -> !it.nullable()).toList());
    UnaryOperator<Expression> asChecked =
        node ->
            node instanceof Attribute column && checked.contains(column.exprId())
                ? column.withNullability(false)
                : node;
    return NativePlans.filter(
        allOf(
            conditions.stream()
                .map(it -> expressions.guardCondition(Plans.rewrite(it, asChecked)))
                .toList()),
        child,
        original);
  }

  /** A balanced tree keeps a long list of conditions within the depth that Comet can read. */
  private static Expression allOf(List<Expression> conditions) {
    int half = (conditions.size() + 1) / 2;
    return conditions.size() == 1
        ? conditions.get(0)
        : new And(
            allOf(conditions.subList(0, half)), allOf(conditions.subList(half, conditions.size())));
  }

  /**
   * Returns a filter's conditions as Spark's generated code tests them. It checks a column for null
   * just before the first condition that reads it, and makes the other checks for null last.
   */
  static List<Expression> conditionsInOrder(FilterExec filter) {
    List<Expression> all = Expressions.conjuncts(filter.condition());
    List<Expression> nullChecks =
        all.stream()
            .filter(it -> it instanceof IsNotNull check && filter.isNullIntolerant(check.child()))
            .toList();
    List<Expression> ordered = new ArrayList<>();
    Set<Expression> pending = new LinkedHashSet<>(nullChecks);
    for (Expression condition : all) {
      if (!nullChecks.contains(condition)) {
        for (Expression check : nullChecks) {
          if (((IsNotNull) check).child() instanceof Attribute column
              && Expressions.inputs(condition).contains(column.exprId())
              && pending.remove(check)) {
            ordered.add(check);
          }
        }
        ordered.add(condition);
      }
    }
    ordered.addAll(pending);
    return ordered;
  }
}
