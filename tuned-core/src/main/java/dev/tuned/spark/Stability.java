package dev.tuned.spark;

import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;

/**
 * What stays the same when a plan is run again: its set of rows, and which of their columns. It
 * knows what is safe, and takes everything else to be unstable.
 */
public final class Stability {
  private static final Set<String> FIXED_LEAVES =
      Set.of("LocalRelation", "OneRowRelation", "Range");
  private static final Set<String> ORDER_FREE_OPERATORS =
      Set.of(
          "Aggregate",
          "Distinct",
          "Filter",
          "Generate",
          "Join",
          "Project",
          "RebalancePartitions",
          "Repartition",
          "RepartitionByExpression",
          "ResolvedHint",
          "Sort",
          "SubqueryAlias",
          "Union",
          "View",
          "Window");

  /** These pick rows by their order, but alter no value. */
  private static final Set<String> ROW_PICKERS =
      Set.of("GlobalLimit", "LocalLimit", "Offset", "Sample");

  private static final Set<String> ORDER_FREE_AGGREGATES = Set.of("Count", "Max", "Min");
  private static final Set<String> SUMS = Set.of("Average", "Sum");

  private final SparkSession spark;
  private final LogicalPlan root;
  private final Set<ExprId> unstable = new HashSet<>();
  private boolean sameRows = true;

  private Stability(Dataset<?> dataset) {
    spark = dataset.sparkSession();
    root = Plans.analyzed(dataset);
  }

  public static Stability of(Dataset<?> dataset) {
    Stability stability = new Stability(dataset);
    Lists.reverse(Plans.nodes(stability.root)).forEach(stability::visit);
    return stability;
  }

  /**
   * Returns whether two reads in one query must give the same rows, as the expression sees them.
   */
  boolean isRepeatableFor(Expression reader) {
    return sameRows && !isUnstable(reader);
  }

  /** Returns the hashable columns that a retried task must compute alike, the narrowest first. */
  public List<Column> stableColumns() {
    return Plans.output(root).stream()
        .filter(column -> !unstable.contains(column.exprId()) && Keys.isHashable(column.dataType()))
        .sorted(Comparator.comparing(column -> !Shapes.isFixed(column.dataType())))
        .map(Plans::column)
        .toList();
  }

  private void visit(LogicalPlan operator) {
    String name = operator.nodeName();
    List<LogicalPlan> children = Plans.children(operator);
    if (children.isEmpty()) {
      sameRows &= isFixed(operator);
      if (name.equals("CTERelationRef")) {
        unstable.addAll(Expressions.outputs(operator));
      }
    } else if (ORDER_FREE_OPERATORS.contains(name)) {
      visitOrderFree(operator, children);
    } else {
      sameRows = false;
      if (!ROW_PICKERS.contains(name)) {
        Set<ExprId> keys =
            name.equals("Deduplicate")
                ? Expressions.ids(Members.list(operator, "keys", Attribute.class))
                : Set.of();
        unstable.addAll(Sets.difference(Expressions.outputs(operator), keys));
      }
    }
  }

  private void visitOrderFree(LogicalPlan operator, List<LogicalPlan> children) {
    List<Attribute> output = Plans.output(operator);
    Plans.expressions(operator).forEach(expression -> sameRows &= expression.deterministic());
    for (Expression expression : Plans.expressions(operator)) {
      if (expression instanceof Alias alias && isUnstable(alias)) {
        unstable.add(alias.exprId());
      }
    }
    if (rowDeciders(operator).stream().anyMatch(this::isUnstable)) {
      sameRows = false;
      if (!operator.nodeName().equals("Filter")) {
        unstable.addAll(Expressions.outputs(operator));
      }
    }
    if (operator.nodeName().equals("Union")) {
      for (LogicalPlan child : children) {
        Streams.forEachPair(
            Plans.output(child).stream(),
            output.stream(),
            (from, to) -> {
              if (unstable.contains(from.exprId())) {
                unstable.add(to.exprId());
              }
            });
      }
    }
  }

  /** Returns the expressions on which it depends which rows come out. */
  private static List<? extends Expression> rowDeciders(LogicalPlan operator) {
    return switch (operator.nodeName()) {
      case "Filter", "Generate", "Join" -> Plans.expressions(operator);
      case "Aggregate" -> Members.list(operator, "groupingExpressions", Expression.class);
      case "Distinct" -> Plans.output(operator);
      default -> List.of();
    };
  }

  private boolean isUnstable(Expression expression) {
    return !expression.deterministic()
        || Expressions.isOpaque(expression)
        || Expressions.inputs(expression).stream().anyMatch(unstable::contains)
        || Expressions.any(expression, node -> node instanceof WindowExpression || isOrdered(node));
  }

  /** Once a row can come or go, so can any aggregate over it change. */
  private boolean isOrdered(Expression node) {
    if (!(node instanceof AggregateExpression aggregate)) {
      return false;
    }
    String function = aggregate.aggregateFunction().nodeName();
    boolean exact =
        !(node.dataType() instanceof DoubleType || node.dataType() instanceof FloatType);
    return !sameRows
        || !(ORDER_FREE_AGGREGATES.contains(function) || (SUMS.contains(function) && exact));
  }

  /** Files are listed once for a Dataset, and Delta pins one version of a table for a query. */
  private boolean isFixed(LogicalPlan leaf) {
    if (leaf instanceof LogicalRelation table
        && table.relation() instanceof HadoopFsRelation files) {
      return files.location() instanceof PartitioningAwareFileIndex
          || (files.location().getClass().getSimpleName().equals("TahoeLogFileIndex")
              && Boolean.parseBoolean(
                  spark.conf().get("spark.databricks.delta.stats.skipping", "true")));
    }
    return FIXED_LEAVES.contains(leaf.nodeName())
        || (leaf instanceof LogicalRDD stored && stored.rdd().isCheckpointed());
  }
}
