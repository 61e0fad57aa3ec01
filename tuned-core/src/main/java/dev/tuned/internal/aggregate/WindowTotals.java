package dev.tuned.internal.aggregate;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.RowOrder;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.SpecifiedWindowFrame;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.CentralMomentAgg;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.Cross$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.types.NumericType;

/**
 * Computes a total over a whole window partition by an aggregate, and broadcasts it to the rows.
 * Spark would shuffle all the rows of a key to one task, and buffer them there.
 *
 * <pre>
 * Window sum(amount) by store         Union
 *   sales                       =&gt;      Join on store: sales, totals
 *                                       Window sum(amount) by store
 *                                         the sales that have no match in totals
 *
 *                                     totals: Aggregate sales by store, where a store has many rows
 * </pre>
 *
 * <p>Only large groups are broadcast, so their number is bounded whatever the sample missed. With
 * no key there is one group, and no union. That is right if each read of the input gives the same
 * keys and values, and the functions do not depend on the order of the rows.
 */
public final class WindowTotals extends CostedRule {
  /** A group is large if it has at least this share of the rows. */
  private static final double LARGE_SHARE = 1.0 / 50_000;

  /** The saving must be this many times the cost of the further reads and of the joins. */
  private static final double MARGIN = 2.5;

  /**
   * What lies above an operator.
   *
   * @param shuffled the keys of the query's ranks and running sums, beside which a total costs next
   *     to nothing
   * @param limit whether a limit may stop before Spark reaches a group whose sum overflows
   * @param join whether a join may prune the partitions of a table by the window's key
   */
  private record Above(Set<Set<ExprId>> shuffled, boolean limit, boolean join) {
    Above and(LogicalPlan operator) {
      boolean readsAll = operator instanceof Sort || operator instanceof Aggregate;
      return new Above(
          shuffled,
          operator instanceof LocalLimit || (limit && !readsAll),
          join || operator instanceof Join || !Plans.subqueries(operator).isEmpty());
    }

    boolean keeps(Window window) {
      return shuffled.contains(Expressions.ids(keysOf(window)))
          || (!keysOf(window).isEmpty() && (limit || (join && mayBePartitioned(window))));
    }

    private static boolean mayBePartitioned(Window window) {
      return Plans.leaves(window).stream()
          .anyMatch(
              leaf -> Plans.filesOf(leaf).filter(it -> it.partitionSchema().isEmpty()).isEmpty());
    }
  }

  public WindowTotals(SparkSession spark) {
    super(spark, RuleName.WINDOW_TOTAL, TreePattern.WINDOW());
  }

  /** Without AQE, the aggregate would have to finish within the broadcast's timeout. */
  @Override
  protected LogicalPlan rewriteAll(LogicalPlan query, Costs costs) {
    return conf().adaptiveExecutionEnabled() ? rewrite(query, costs).orElse(query) : query;
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan query, Costs costs) {
    Set<Set<ExprId>> shuffled =
        Plans.nodes(query).stream()
            .filter(it -> it instanceof Window window && totalsOf(window).isEmpty())
            .map(it -> Expressions.ids(keysOf((Window) it)))
            .collect(Collectors.toSet());
    return Optional.of(visit(query, new Above(shuffled, false, false), costs));
  }

  /** The totals come from the input as it was written, so that stacked windows do not multiply. */
  private LogicalPlan visit(LogicalPlan operator, Above above, Costs costs) {
    LogicalPlan rebuilt = operator.mapChildren(child -> visit(child, above.and(operator), costs));
    if (!(operator instanceof Window window) || above.keeps(window) || !isRight(window)) {
      return rebuilt;
    }
    List<Expression> columns = new ArrayList<>();
    keysOf(window).forEach(key -> columns.add(Expressions.alias(key, key.name())));
    totalsOf(window).forEach(total -> columns.add(Expressions.alias(total, "total")));
    columns.add(Expressions.alias(new Sum(Expressions.literal(1)).toAggregateExpression(), "rows"));
    LogicalPlan totals = Rewrites.tidy(Rewrites.aggregate(keysOf(window), columns, window.child()));
    if (totals.containsPattern(TreePattern.WINDOW())
        || !(isForced() || pays(window, totals, costs))) {
      return rebuilt;
    }
    double rows = isForced() ? Double.NaN : costs.estimates().rows(window.child()).value();
    announce(
        "broadcast the totals of a window",
        isForced() ? "it is forced" : "Spark would shuffle and buffer " + about(rows) + " rows");
    long large = isForced() ? 2 : (long) Math.ceil(rows * LARGE_SHARE);
    return Rewrites.withoutPushdown(Plans.output(window), joined((Window) rebuilt, totals, large));
  }

  private static List<Attribute> keysOf(Window window) {
    return Expressions.columnsOf(Getter.PARTITION_SPEC.of(window));
  }

  /** Returns the window's functions, or none unless each is such a total. */
  private static List<Expression> totalsOf(Window window) {
    List<Expression> calls =
        Lists.transform(Getter.WINDOW_EXPRESSIONS.of(window), Expressions::withoutAlias);
    return calls.stream().allMatch(WindowTotals::isTotal)
        ? calls.stream().map(it -> ((WindowExpression) it).windowFunction()).toList()
        : List.of();
  }

  private static boolean isTotal(Expression column) {
    return column instanceof WindowExpression window
        && Getter.ORDER_SPEC.of(window.windowSpec()).isEmpty()
        && window.windowSpec().frameSpecification() instanceof SpecifiedWindowFrame frame
        && frame.isUnbounded()
        && window.windowFunction() instanceof AggregateExpression call
        && !call.isDistinct()
        && !Expressions.isOpaque(call)
        && ignoresOrder(call.aggregateFunction());
  }

  /** Of zero and minus zero, the first is the least and the greatest. */
  private static boolean ignoresOrder(AggregateFunction function) {
    if (function instanceof Min || function instanceof Max) {
      return Partial.hasExtremes(function.dataType()) && Keys.groupsExactly(function.dataType());
    }
    return function.dataType() instanceof NumericType
        && (function instanceof Count
            || function instanceof Sum
            || function instanceof Average
            || function instanceof CentralMomentAgg);
  }

  /**
   * Rows that the user has sorted or laid out stay so. A union would double any window below it.
   */
  private boolean isRight(Window window) {
    LogicalPlan input = window.child();
    List<Expression> keys = Getter.PARTITION_SPEC.of(window);
    return !totalsOf(window).isEmpty()
        && keys.stream().allMatch(it -> it instanceof Attribute || it.foldable())
        && keys.stream().allMatch(it -> Keys.groupsExactly(it.dataType()))
        && (keysOf(window).isEmpty() || !input.containsPattern(TreePattern.WINDOW()))
        && !RowOrder.hasSort(input)
        && Plans.nodes(input).stream()
            .noneMatch(
                it -> it instanceof RepartitionOperation || it instanceof RebalancePartitions)
        && !Failures.hasGuardingJoin(input)
        && Stability.canReadTwice(
            spark, input, Expressions.hash(Expressions.columnsOf(Plans.expressions(window))));
  }

  private static boolean pays(Window window, LogicalPlan totals, Costs costs) {
    LogicalPlan input = window.child();
    if (!costs.mayRepay(input, Costs.WINDOW / 4)) {
      return false;
    }
    Estimates estimates = costs.estimates();
    List<Attribute> keys = keysOf(window);
    double rows = estimates.rows(input).atLeast();
    double[] frequent = estimates.frequentShares(input, keys);
    double inLargeGroups =
        Math.max(Arrays.stream(frequent).sum(), 1 - estimates.distinct(input, keys) * LARGE_SHARE);
    // The largest group holds up only the half of the work that comes after the shuffle.
    double slowdown = costs.slowdown(Arrays.stream(frequent).max().orElse(0));
    double before = rows * Costs.WINDOW * (1 + slowdown) / 2;
    double saved = before - rows * Costs.WINDOW * (1 - inLargeGroups);
    double secondBranch =
        costs.of(input)
            + rows * (Costs.SCAN * Plans.output(input).size() + 2 * Costs.grouping(keys, 0))
            + costs.stage();
    return saved
        > MARGIN * (costs.of(totals) + costs.stage() + (keys.isEmpty() ? 0 : secondBranch));
  }

  /**
   * Returns the window's rows.
   *
   * @param totals has the keys, the functions and the number of rows of each group
   */
  private static LogicalPlan joined(Window window, LogicalPlan totals, long large) {
    List<Attribute> keys = keysOf(window);
    List<Attribute> columns = Plans.output(totals);
    List<Attribute> input = Plans.output(window.child());
    List<Expression> output =
        Rewrites.concat(input, columns.subList(keys.size(), columns.size() - 1));
    if (keys.isEmpty()) {
      return Plans.project(output, broadcast(window.child(), totals, Cross$.MODULE$, List.of()));
    }
    Expression isLarge =
        new GreaterThanOrEqual(columns.get(columns.size() - 1), Expressions.literal(large));
    LogicalPlan ofLarge = Rewrites.filter(List.of(isLarge), totals);
    List<Expression> sameKey =
        Streams.zip(
                keys.stream(),
                columns.stream(),
                (one, other) -> (Expression) new EqualNullSafe(one, other))
            .toList();
    // Reading every total keeps the two aggregates alike, so that Spark runs them once.
    List<Expression> unmatched =
        columns.stream().<Expression>map(it -> new IsNull(it.withNullability(true))).toList();
    LogicalPlan others =
        Rewrites.filter(unmatched, broadcast(window.child(), ofLarge, LeftOuter$.MODULE$, sameKey));
    return Rewrites.union(
        List.of(
            Plans.project(output, broadcast(window.child(), ofLarge, Inner$.MODULE$, sameKey)),
            Rewrites.withChildren(window, List.of(Plans.project(input, others)))));
  }

  private static Join broadcast(
      LogicalPlan rows, LogicalPlan totals, JoinType type, List<Expression> sameKey) {
    return JoinHints.with(
        Rewrites.join(rows, totals, type, sameKey), false, JoinHints.of(BROADCAST$.MODULE$));
  }
}
