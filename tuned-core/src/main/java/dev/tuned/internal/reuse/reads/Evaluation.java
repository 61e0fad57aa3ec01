package dev.tuned.internal.reuse.reads;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/**
 * How much of an operator's output Spark is sure to compute, given the operators above it in an
 * optimized plan. Needing a column is not enough: generated code computes a value where it is first
 * used, so a join, a filter or a {@code CASE} above it keeps it from some rows.
 *
 * <p>This class lists what is known to compute its input, so anything else promises nothing.
 *
 * @param allRows whether every row is produced
 * @param columns the columns that are computed on every row
 * @param limited whether a limit may stop the operator early
 * @param inOrder whether the rows reach the result in their own order
 * @param joinKeys the columns by which a join above may prune or filter the rows while it runs
 */
public record Evaluation(
    boolean allRows, Set<ExprId> columns, boolean limited, boolean inOrder, Set<ExprId> joinKeys) {

  /** These always evaluate their first argument. */
  private static final Pattern STRICT =
      Pattern.compile(
          "Abs|Alias|Ceil|Floor|GetStructField|KnownFloatingPointNormalized|Length|Lower|Month"
              + "|NormalizeNaNAndZero|Not|UnscaledValue|Upper|Year|Count|Sum|Average|Min|Max"
              + "|Collect(List|Set)|(Stddev|Variance)(Pop|Samp)|HyperLogLogPlusPlus|.*Percentile");

  /** Returns what a query computes of its own result. */
  static Evaluation ofResult(LogicalPlan query) {
    // On Spark 3.5, isEmpty selects no columns and takes one row without a limit in its plan.
    boolean limited = Plans.output(query).isEmpty();
    // The caller of an RDD may read any part of it.
    boolean whole = !limited && !query.nodeName().equals("DeserializeToObject");
    return new Evaluation(
        whole, whole ? Expressions.outputs(query) : Set.of(), limited, true, Set.of());
  }

  /** Returns what the operator computes of one of its inputs. */
  Evaluation below(LogicalPlan node, LogicalPlan child) {
    Set<ExprId> keys = joinKeysBelow(node, child);
    Set<ExprId> all = Expressions.outputs(child);
    Set<ExprId> allOrNone = allRows ? all : Set.of();
    if (node instanceof Aggregate) {
      return new Evaluation(true, aggregated(node), false, false, keys);
    }
    if (shuffles(node)) {
      return new Evaluation(true, all, false, false, keys);
    }
    return switch (node.nodeName()) {
      case "Project" -> new Evaluation(allRows, projected(node), limited, inOrder, keys);
      case "Repartition" -> new Evaluation(allRows, columns, limited, false, keys);
      case "Union" ->
          new Evaluation(allRows, byPosition(node, child).apply(columns), limited, false, keys);
      case "Sort", "Window" -> new Evaluation(allRows, allOrNone, limited, false, keys);
      case "DeserializeToObject" ->
          new Evaluation(
              allRows, Sets.intersection(allOrNone, inputs(node)), limited, inOrder, keys);
      case "MapElements", "SerializeFromObject", "TypedFilter" ->
          new Evaluation(allRows, Set.of(), limited, inOrder, keys);
      case "Filter", "Generate" -> new Evaluation(allRows, Set.of(), limited, inOrder, keys);
      case "Expand" -> new Evaluation(allRows, expanded(node), limited, false, keys);
      case "GlobalLimit", "LocalLimit", "Offset", "Tail" ->
          new Evaluation(false, Set.of(), true, false, keys);
      default -> new Evaluation(false, Set.of(), limited, false, keys);
    };
  }

  /** Returns the columns that are computed whenever the expression is. */
  public static Set<ExprId> strictInputs(Expression expression) {
    if (expression instanceof Attribute column) {
      return Set.of(column.exprId());
    }
    List<Expression> arguments = Plans.children(expression);
    if (expression instanceof UserDefinedExpression) {
      return strictInputs(arguments.stream());
    }
    // A try_ function swallows the errors of its arguments too.
    if (Call.EVAL_MODE.isIn(expression) && EvalMode.TRY().equals(Call.EVAL_MODE.on(expression))) {
      return Set.of();
    }
    if (expression instanceof BinaryArithmetic || expression instanceof BinaryComparison) {
      // A null operand, or a divisor of zero, spares the other one.
      List<Expression> varying = arguments.stream().filter(it -> !it.foldable()).toList();
      return varying.size() == 1 ? strictInputs(varying.get(0)) : Set.of();
    }
    boolean strict = expression instanceof Cast || STRICT.matcher(expression.nodeName()).matches();
    return strict ? strictInputs(arguments.stream().limit(1)) : Set.of();
  }

  private static Set<ExprId> strictInputs(Stream<Expression> expressions) {
    return expressions.flatMap(it -> strictInputs(it).stream()).collect(toSet());
  }

  private static boolean shuffles(LogicalPlan node) {
    return (node instanceof Sort sort && sort.global())
        || (node instanceof Repartition repartition && repartition.shuffle())
        || node.nodeName().matches("RebalancePartitions|RepartitionByExpression");
  }

  private Set<ExprId> projected(LogicalPlan project) {
    return strictInputs(
        Plans.expressions(project).stream()
            .filter(it -> columns.contains(((NamedExpression) it).exprId())));
  }

  private Set<ExprId> expanded(LogicalPlan expand) {
    Set<Integer> positions = Expressions.positions(Plans.output(expand), columns);
    return strictInputs(
        Getter.PROJECTIONS.of(expand).stream()
            .map(projection -> Scala.list(projection, Expression.class))
            .flatMap(projection -> positions.stream().map(projection::get)));
  }

  private static Set<ExprId> aggregated(LogicalPlan aggregate) {
    Stream<Expression> functions =
        Plans.expressions(aggregate).stream()
            .flatMap(expression -> Plans.nodes(expression).stream())
            .filter(it -> it instanceof AggregateExpression call && call.filter().isEmpty())
            .map(call -> ((AggregateExpression) call).aggregateFunction());
    List<Expression> keys = Getter.GROUPING_EXPRESSIONS.of(aggregate);
    return strictInputs(Stream.concat(keys.stream(), functions));
  }

  private Set<ExprId> joinKeysBelow(LogicalPlan node, LogicalPlan child) {
    if (node instanceof Union) {
      return byPosition(node, child).apply(joinKeys);
    }
    Set<ExprId> keys = new HashSet<>(joinKeys);
    if (node instanceof Join || (node instanceof Expand && !joinKeys.isEmpty())) {
      keys.addAll(inputs(node));
    }
    for (Expression expression : Plans.expressions(node)) {
      if (expression instanceof Alias alias
          && joinKeys.contains(alias.exprId())
          && !Expressions.any(alias, AggregateExpression.class::isInstance)) {
        keys.addAll(Expressions.inputs(alias));
      }
    }
    return keys;
  }

  private static Set<ExprId> inputs(LogicalPlan node) {
    return Plans.expressions(node).stream()
        .flatMap(expression -> Expressions.inputs(expression).stream())
        .collect(toSet());
  }

  private static UnaryOperator<Set<ExprId>> byPosition(LogicalPlan union, LogicalPlan child) {
    List<Attribute> from = Plans.output(union);
    List<Attribute> to = Plans.output(child);
    return ids ->
        Expressions.positions(from, ids).stream()
            .map(position -> to.get(position).exprId())
            .collect(toSet());
  }
}
