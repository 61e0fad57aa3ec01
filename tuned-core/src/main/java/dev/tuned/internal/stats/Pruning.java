package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.IcebergTables;
import dev.tuned.internal.plan.Rewrites;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.v2.V2ScanRelationPushDown;

/**
 * Tells the filters of a {@link Scan} that leave out whole partitions from those that test rows.
 */
record Pruning(LogicalPlan leaf, LogicalPlan plan) {
  List<Expression> filters() {
    return Plans.nodes(withoutOtherFilters()).stream()
        .flatMap(
            node -> node instanceof Filter filter ? Stream.of(filter.condition()) : Stream.empty())
        .filter(Expression::deterministic)
        .toList();
  }

  LogicalPlan withoutOtherFilters() {
    // Any filter may be the one that lets Iceberg skip most of the files.
    if (IcebergTables.hasManyFiles(leaf)) {
      return keeping(condition -> Expressions.isWithin(condition, leaf));
    }
    Set<String> names =
        Plans.filesOf(leaf)
            .map(it -> Set.of(it.partitionSchema().fieldNames()))
            .orElseGet(() -> IcebergTables.partitionColumns(leaf));
    Set<ExprId> columns =
        Expressions.ids(
            Plans.output(leaf).stream().filter(it -> names.contains(it.name())).toList());
    return keeping(condition -> prunes(condition, columns));
  }

  /**
   * Returns the plan with no filter, but for those that keep Iceberg from listing a whole table.
   */
  LogicalPlan withFewestFilters() {
    return IcebergTables.isUnplanned(leaf) ? withoutOtherFilters() : keeping(any -> false);
  }

  private LogicalPlan keeping(Predicate<Expression> isKept) {
    return Plans.rewrite(
        plan,
        node ->
            node instanceof Filter filter && !isKept.test(filter.condition())
                ? filter.child()
                : node);
  }

  /** A folder is pruned by any function of its value, but Iceberg takes only comparisons. */
  private boolean prunes(Expression condition, Set<ExprId> columns) {
    return columns.containsAll(Expressions.inputs(condition))
        && (!IcebergTables.isUnplanned(leaf)
            || Plans.children(condition).stream()
                .allMatch(it -> it instanceof Attribute || it.foldable()));
  }

  /**
   * Returns the plan with an Iceberg table's scan planned. It is given only the filters that prune,
   * since it would skip row groups by the others, and so distort a sample.
   */
  LogicalPlan readable() {
    if (!IcebergTables.isUnplanned(leaf)) {
      return plan;
    }
    List<Expression> pruning = filters();
    LogicalPlan rest =
        Plans.rewrite(
            plan,
            node ->
                node instanceof Filter filter && pruning.contains(filter.condition())
                    ? filter.child()
                    : node);
    Set<ExprId> read = new HashSet<>(Expressions.outputs(rest));
    Plans.nodes(rest).stream()
        .filter(node -> !Plans.children(node).isEmpty())
        .flatMap(node -> Plans.expressions(node).stream())
        .forEach(it -> read.addAll(Expressions.inputs(it)));
    LogicalPlan scan =
        V2ScanRelationPushDown.apply(
            Plans.project(
                Plans.output(leaf).stream().filter(it -> read.contains(it.exprId())).toList(),
                Rewrites.filter(pruning, leaf)));
    return Plans.rewrite(rest, node -> node.equals(leaf) ? scan : node);
  }
}
