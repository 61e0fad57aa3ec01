package dev.tuned.internal.aggregate;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Pipeline;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/**
 * Finds the place in a plan where merging the rows for a {@link GroupDemand} saves the most. It
 * looks below projections, filters, joins, unions and the Expand of a rollup.
 */
final class Pushdown {
  /** The saving must be this many times the cost of the added aggregate. */
  private static final double MARGIN = 1.2;

  /**
   * A plan that meets a demand.
   *
   * @param rows the rows that the added aggregate takes in
   * @param groups the rows that it gives
   */
  record Reduced(LogicalPlan plan, double gain, double rows, double groups) {
    Reduced map(UnaryOperator<LogicalPlan> above) {
      return new Reduced(above.apply(plan), gain, rows, groups);
    }

    String reason() {
      return Double.isNaN(rows)
          ? "it is forced"
          : "%s rows become %s".formatted(CostedRule.about(rows), CostedRule.about(groups));
    }
  }

  private final Costs costs;
  private final Estimates estimates;
  private final boolean forced;

  /**
   * Starts a search.
   *
   * @param forced whether to take the deepest place that is right, with nothing measured
   */
  Pushdown(Costs costs, boolean forced) {
    this.costs = costs;
    this.forced = forced;
    estimates = costs.estimates();
  }

  /**
   * Returns the best place in or on top of the plan.
   *
   * @param costAbove what the operators above spend on each row of the plan
   */
  Optional<Reduced> best(LogicalPlan plan, GroupDemand demand, double costAbove) {
    return better(onTop(plan, demand, costAbove), within(plan, demand, costAbove));
  }

  /** Returns the best place below the first operator that is no filter or projection. */
  Optional<Reduced> within(LogicalPlan plan, GroupDemand demand, double costAbove) {
    Pipeline pipeline = Pipeline.of(plan);
    LogicalPlan source = pipeline.source();
    if (!(source instanceof Join || source instanceof Union || source instanceof Expand)) {
      return Optional.empty();
    }
    GroupDemand below = new GroupDemand();
    List<Expression> values =
        demand.values(
            key -> below.key(pipeline.inline(key)),
            it -> below.partial(it.of(pipeline.inline(it.value()))));
    List<Expression> filter =
        pipeline.filters().isEmpty()
            ? List.of()
            : List.of(below.key(Expressions.allOf(pipeline.filters())));
    List<Expression> inlined = below.values(key -> key, Partial::value);
    boolean isGuarded = !filter.isEmpty() && inlined.stream().anyMatch(Failures::canFail);
    // A subquery has columns of its own, and a list of the outer ones that would go stale.
    if (isGuarded
        || inlined.stream().anyMatch(it -> Pipeline.isTooLarge(it) || Expressions.isOpaque(it))) {
      return Optional.empty();
    }
    return below(source, below, filter.isEmpty() || forced ? costAbove : 0)
        .map(reduced -> reduced.map(it -> demand.select(values, Rewrites.filter(filter, it))));
  }

  private Optional<Reduced> onTop(LogicalPlan plan, GroupDemand demand, double costAbove) {
    if (!demand.canBeAggregated(plan)) {
      return Optional.empty();
    }
    if (forced) {
      return Optional.of(new Reduced(demand.aggregated(plan), 0, Double.NaN, Double.NaN));
    }
    List<Expression> keys = demand.groupingKeys();
    int functions = demand.partials().size();
    if (!costs.mayRepay(plan, costAbove - MARGIN * Costs.grouping(keys, functions))) {
      return Optional.empty();
    }
    double rows = estimates.rows(plan).value();
    double groups = estimates.distinct(plan, keys);
    double gain =
        (rows - groups) * costAbove
            - MARGIN * (costs.aggregate(rows, groups, keys, functions) + costs.stage());
    return gain > 0
        ? Optional.of(new Reduced(demand.aggregated(plan), gain, rows, groups))
        : Optional.empty();
  }

  private Optional<Reduced> below(LogicalPlan operator, GroupDemand demand, double costAbove) {
    if (operator instanceof Join join) {
      return better(
          belowJoin(join, true, demand, costAbove),
          JoinTypes.testsExistence(join)
              ? Optional.empty()
              : belowJoin(join, false, demand, costAbove));
    }
    return operator instanceof Expand expand
        ? belowExpand(expand, demand, costAbove)
        : belowUnion(operator, demand, costAbove);
  }

  private Optional<Reduced> belowJoin(
      Join join, boolean left, GroupDemand demand, double costAbove) {
    LogicalPlan side = JoinTypes.side(join, left);
    if (!forced && !costs.mayRepay(side, costs.join(join, left) + costAbove)) {
      return Optional.empty();
    }
    return JoinCrossing.of(join, left, demand)
        .flatMap(
            crossing ->
                best(side, crossing.below(), forced ? 0 : costs.from(side, join, costAbove))
                    .map(
                        reduced ->
                            reduced.map(
                                it -> demand.select(crossing.values(), crossing.with(it)))));
  }

  /** Each value must be the same in all the copies of a row, while the keys may differ. */
  private Optional<Reduced> belowExpand(Expand expand, GroupDemand demand, double costAbove) {
    List<Map<ExprId, Expression>> copies =
        Rewrites.projectionsOf(expand).stream()
            .map(it -> Expressions.byPosition(Plans.output(expand), it))
            .toList();
    Function<Expression, List<Expression>> inCopies =
        value -> copies.stream().map(copy -> Expressions.replace(value, copy)).distinct().toList();
    if (demand.partials().stream().anyMatch(it -> inCopies.apply(it.value()).size() > 1)) {
      return Optional.empty();
    }
    GroupDemand below = new GroupDemand();
    List<Attribute> keys = Expressions.columnsOf(demand.keys());
    keys.forEach(key -> Expressions.columnsOf(inCopies.apply(key)).forEach(below::key));
    List<Expression> values =
        demand.values(key -> key, it -> below.partial(it.of(inCopies.apply(it.value()).get(0))));
    List<Attribute> output = Expressions.columnsOf(values);
    List<List<Expression>> projections =
        copies.stream()
            .map(copy -> output.stream().map(it -> Expressions.replace(it, copy)).toList())
            .toList();
    return best(expand.child(), below, costAbove * copies.size())
        .map(
            reduced ->
                reduced.map(it -> demand.select(values, Rewrites.expand(projections, output, it))));
  }

  private Optional<Reduced> belowUnion(LogicalPlan union, GroupDemand demand, double costAbove) {
    List<LogicalPlan> branches = new ArrayList<>();
    List<Reduced> gains = new ArrayList<>();
    for (LogicalPlan branch : Plans.children(union)) {
      Map<ExprId, Expression> columns =
          Expressions.byPosition(Plans.output(union), Plans.output(branch));
      GroupDemand below = new GroupDemand();
      List<Expression> values =
          demand.values(
              key -> below.key(Expressions.replace(key, columns)),
              it -> below.partial(it.of(Expressions.replace(it.value(), columns))));
      Optional<Reduced> reduced = best(branch, below, costAbove);
      reduced.ifPresent(gains::add);
      branches.add(
          Plans.project(
              values.stream().map(it -> Expressions.alias(it, "branch")).toList(),
              reduced.map(Reduced::plan).orElseGet(() -> below.rowByRow(branch))));
    }
    LogicalPlan all = Rewrites.union(branches);
    return gains.stream()
        .reduce(
            (one, other) ->
                new Reduced(
                    all, one.gain + other.gain, one.rows + other.rows, one.groups + other.groups))
        .map(total -> total.map(any -> demand.select(Plans.output(all), all)));
  }

  private static Optional<Reduced> better(Optional<Reduced> one, Optional<Reduced> other) {
    return one.isPresent() && other.filter(it -> it.gain >= one.get().gain).isEmpty() ? one : other;
  }
}
