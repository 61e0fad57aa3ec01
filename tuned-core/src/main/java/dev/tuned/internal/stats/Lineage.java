package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.stats.Scan.Likeness;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruning;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;

/**
 * Traces a Dataset back to its sources. Each becomes a {@link Scan}: the source with those filters,
 * columns and look-ups in small tables that need no shuffle and none of the user's code.
 */
public final class Lineage {
  private final SparkSession spark;
  private final boolean triesLookups;

  private Lineage(SparkSession spark, boolean triesLookups) {
    this.spark = spark;
    this.triesLookups = triesLookups;
  }

  /** Returns one scan for each source, or none if the plan cannot be optimized. */
  public static List<Scan> of(Dataset<?> dataset) {
    return Stats.of(dataset).map(Stats::scans).orElse(List.of());
  }

  /**
   * Returns one scan for each source of an optimized plan.
   *
   * @param triesLookups whether a scan includes its joins with small tables, which takes a look at
   *     each
   */
  static List<Scan> of(SparkSession spark, LogicalPlan plan, boolean triesLookups) {
    return Jobs.measure(spark, "tracing", () -> new Lineage(spark, triesLookups).scans(plan))
        .orElse(List.of());
  }

  private List<Scan> scans(LogicalPlan plan) {
    List<LogicalPlan> children = Plans.children(plan);
    if (children.isEmpty()) {
      return List.of(new Scan(spark, plan, List.of()));
    }
    if (plan instanceof Filter filter && Plans.children(filter.child()).isEmpty()) {
      Scan source = new Scan(spark, filter.child(), Expressions.conjuncts(filter.condition()));
      return List.of(through(plan, filter.child(), source));
    }
    Optional<LookupJoin> lookup = triesLookups ? LookupJoin.of(spark, plan) : Optional.empty();
    List<Scan> scans = new ArrayList<>();

    List<List<Scan>> below = children.stream().map(this::scans).toList();
    if (lookup.isPresent()) {
      LookupJoin join = lookup.get();
      List<Scan> streamed = below.get(join.tableOnTheRight() ? 0 : 1);
      if (streamed.stream().allMatch(scan -> scan.hasAllOf(join.streamed()) && !scan.isLimited())) {
        return streamed.stream().map(scan -> scan.with(join.over(scan.plan()))).toList();
      }
    }
    for (int index = 0; index < children.size(); index++) {
      for (Scan scan : below.get(index)) {
        scans.add(through(plan, children.get(index), shuffles(plan) ? scan.shuffled() : scan));
      }
    }
    return scans;
  }

  private boolean shuffles(LogicalPlan operator) {
    if (operator instanceof Join join) {
      return !Broadcasts.isChosen(join, spark.sessionState().conf());
    }
    return (operator instanceof Sort sort && sort.global())
        || operator instanceof RepartitionOperation
        || operator instanceof RebalancePartitions
        || operator instanceof Aggregate
        || operator instanceof Window
        || operator instanceof GlobalLimit;
  }

  private static Scan through(LogicalPlan operator, LogicalPlan child, Scan scan) {
    if (operator instanceof Project) {
      return select(scan, Plans.expressions(operator));
    }
    if (operator instanceof Filter filter) {
      Scan filtered = scan;
      for (Expression condition : Expressions.conjuncts(filter.condition())) {
        if (!(condition instanceof DynamicPruning)) {
          filtered = rowByRow(filtered, new Filter(condition, filtered.plan()));
        }
      }
      return filtered;
    }
    if (operator instanceof Generate generate && scan.hasAllOf(child)) {
      return rowByRow(scan, generate.mapChildren(old -> scan.plan()));
    }
    if (operator instanceof org.apache.spark.sql.catalyst.plans.logical.Sample) {
      return rowByRow(scan, operator.mapChildren(old -> scan.plan()));
    }
    if (operator instanceof Union) {
      return select(scan, renamed(Plans.output(child), Plans.output(operator)));
    }
    if (operator instanceof Aggregate) {
      List<Expression> columns = Getter.AGGREGATE_EXPRESSIONS.of(operator);
      return select(scan, columns.stream().map(Lineage::withoutAggregates).toList())
          .atMost(Likeness.SAME_VALUES);
    }
    Scan passed = select(scan, Plans.output(operator));
    if (operator instanceof GlobalLimit limit && limit.limitExpr() instanceof Literal rows) {
      return passed.limitedTo(((Number) rows.value()).longValue());
    }
    return passed.atMost(
        Shapes.keepsEveryRow(operator) ? Likeness.SAME_ROWS : Likeness.SIMILAR_ROWS);
  }

  /** Adds an operator that changes the number of rows, if the scan can evaluate it. */
  private static Scan rowByRow(Scan scan, LogicalPlan operator) {
    List<Expression> reads =
        operator instanceof Generate generate
            ? List.of((Expression) generate.generator())
            : Plans.expressions(operator);
    Set<ExprId> available = Expressions.outputs(scan.plan());
    return !scan.isLimited() && reads.stream().allMatch(it -> canEvaluate(it, available))
        ? scan.with(operator)
        : scan.atMost(Likeness.SIMILAR_ROWS);
  }

  private static Scan select(Scan scan, List<? extends Expression> columns) {
    Set<ExprId> available = Expressions.outputs(scan.plan());
    List<? extends Expression> kept =
        columns.stream().filter(column -> canEvaluate(column, available)).toList();
    return kept.equals(Plans.output(scan.plan()))
        ? scan
        : scan.with(Plans.project(kept, scan.plan()));
  }

  private static boolean canEvaluate(Expression expression, Set<ExprId> available) {
    return available.containsAll(Expressions.inputs(expression))
        && !Expressions.isOpaque(expression)
        && !Expressions.any(expression, AggregateExpression.class::isInstance);
  }

  /** An aggregate such as max or first holds values like those of its input. */
  private static Expression withoutAggregates(Expression column) {
    return Plans.rewrite(
        column,
        node ->
            node instanceof AggregateExpression aggregate
                ? Plans.children((Expression) aggregate.aggregateFunction()).stream()
                    .filter(input -> !input.foldable() && input.dataType().equals(node.dataType()))
                    .findFirst()
                    .orElse(node)
                : node);
  }

  static boolean dropsNoRow(LogicalPlan plan) {
    LogicalPlan below = Shapes.belowProjections(plan);
    return below instanceof Join join
        ? join.joinType().equals(LeftOuter$.MODULE$) && dropsNoRow(join.left())
        : Plans.children(below).isEmpty();
  }

  /** Follows a column down through the plan's aliases. */
  static Expression originOf(Attribute column, LogicalPlan plan) {
    Expression origin = column;
    for (LogicalPlan operator : Plans.nodes(plan)) {
      for (Expression computed : Plans.expressions(operator)) {
        if (computed instanceof Alias alias && alias.toAttribute().semanticEquals(origin)) {
          origin = alias.child();
        }
      }
    }
    return origin;
  }

  private static List<Expression> renamed(List<Attribute> from, List<Attribute> to) {
    return IntStream.range(0, from.size())
        .mapToObj(at -> Plans.aliasedAs(from.get(at), to.get(at)))
        .toList();
  }
}
