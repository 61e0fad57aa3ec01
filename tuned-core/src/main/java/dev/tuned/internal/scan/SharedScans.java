package dev.tuned.internal.scan;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Ties;
import dev.tuned.internal.runtime.RuleName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.Cross$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Reads a table once where a query reads it several times with different filters: in scalar
 * subqueries, in a cross join of aggregates, and in the branches of a union.
 *
 * <pre>
 * Cross join                            Aggregate: sum(x) FILTER (a), sum(x) FILTER (b)
 *   Aggregate: sum(x), Filter a   =&gt;      Filter a OR b
 *   Aggregate: sum(x), Filter b             sales
 * </pre>
 *
 * <p>That is right if the files give the same rows whatever is read of them, and no filter or
 * argument can fail. It runs before Delta skips files by each scan's own filter.
 */
public final class SharedScans extends CostedRule {
  /** Each plan is compared with a few others only, which keeps the time linear. */
  private static final int MAX_GROUPS = 16;

  private static final int MAX_GROUP_SIZE = 32;

  public SharedScans(SparkSession spark) {
    super(spark, RuleName.SHARED_SCAN, TreePattern.AGGREGATE(), TreePattern.SCALAR_SUBQUERY());
  }

  /** It goes from the top down, to see all the inputs of a cross join at once. */
  @Override
  protected LogicalPlan rewriteAll(LogicalPlan plan, Costs costs) {
    return rewrite(plan, costs).orElse(plan).mapChildren(child -> rewriteAll(child, costs));
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    LogicalPlan rewritten = withSharedSubqueries(operator);
    if (rewritten instanceof Union) {
      return Optional.of(
          withSharedBranches(rewritten, branches -> SharedBranches.ofAggregates(spark, branches)));
    }
    if (rewritten instanceof Join join && JoinTypes.isInner(join)) {
      rewritten = withSharedAggregates(join);
    }
    return Optional.of(
        ignoresOrder(rewritten) ? rewritten.mapChildren(this::withSharedRows) : rewritten);
  }

  /** Once the subqueries have the same input, a later rule of Spark's runs them as one. */
  private LogicalPlan withSharedSubqueries(LogicalPlan operator) {
    List<LogicalPlan> subqueries =
        Expressions.all(Plans.expressions(operator), ScalarSubquery.class)
            .filter(it -> !it.isCorrelated())
            .map(ScalarSubquery::plan)
            .filter(SharedScans::isOneRowAggregate)
            // Spark has optimized its subqueries by now, and would not prepare a filtered DISTINCT.
            .filter(
                it ->
                    Expressions.all(Plans.expressions(it), AggregateExpression.class)
                        .noneMatch(AggregateExpression::isDistinct))
            .distinct()
            .toList();
    Map<LogicalPlan, LogicalPlan> replacements = new HashMap<>();
    for (List<LogicalPlan> group : groups(subqueries)) {
      if (group.size() > 1 && conf().subqueryReuseEnabled()) {
        SharedAggregate shared = SharedAggregate.of(spark, group).orElseThrow();
        Streams.forEachPair(
            group.stream(),
            shared.results().stream(),
            (it, columns) -> replacements.put(it, Rewrites.tidy(shared.giving(columns))));
        announce(group.size(), "subqueries");
      }
    }
    return replacements.isEmpty()
        ? operator
        : operator.mapExpressions(
            root ->
                Plans.rewrite(
                    root,
                    node ->
                        node instanceof ScalarSubquery it
                            ? it.withNewPlan(replacements.getOrDefault(it.plan(), it.plan()))
                            : node));
  }

  private LogicalPlan withSharedAggregates(Join join) {
    List<LogicalPlan> inputs =
        Plans.<LogicalPlan>children(join).stream().flatMap(SharedScans::crossed).toList();
    List<List<LogicalPlan>> groups =
        inputs.stream().allMatch(SharedScans::isOneRowAggregate) ? groups(inputs) : List.of();
    if (groups.isEmpty()
        || groups.size() == inputs.size()
        || Plans.subqueries((LogicalPlan) join).size() > 0) {
      return join;
    }
    LogicalPlan crossed =
        groups.stream()
            .map(group -> group.size() == 1 ? group.get(0) : merged(group))
            .reduce((left, right) -> Rewrites.join(left, right, Cross$.MODULE$, List.of()))
            .orElseThrow();
    return Plans.project(Plans.output(join), Rewrites.filter(Rewrites.conjunctsOf(join), crossed));
  }

  private LogicalPlan merged(List<LogicalPlan> aggregates) {
    announce(aggregates.size(), "aggregates");
    SharedAggregate shared = SharedAggregate.of(spark, aggregates).orElseThrow();
    return shared.giving(shared.results().stream().flatMap(List::stream).toList());
  }

  private static Stream<LogicalPlan> crossed(LogicalPlan plan) {
    return plan instanceof Join join && JoinTypes.isInner(join) && join.condition().isEmpty()
        ? Plans.children(plan).stream().flatMap(SharedScans::crossed)
        : Stream.of(plan);
  }

  private static boolean isOneRowAggregate(LogicalPlan plan) {
    return plan instanceof Aggregate && Getter.GROUPING_EXPRESSIONS.of(plan).isEmpty();
  }

  /** Sorts the aggregates into groups that can each be one. */
  private List<List<LogicalPlan>> groups(List<LogicalPlan> aggregates) {
    List<List<LogicalPlan>> groups = new ArrayList<>();
    for (LogicalPlan aggregate : aggregates) {
      Lists.reverse(groups).stream()
          .limit(MAX_GROUPS)
          .filter(group -> group.size() < MAX_GROUP_SIZE)
          .filter(
              group ->
                  SharedAggregate.of(
                          spark,
                          ImmutableList.<LogicalPlan>builder().addAll(group).add(aggregate).build())
                      .isPresent())
          .findFirst()
          .ifPresentOrElse(
              group -> group.add(aggregate), () -> groups.add(new ArrayList<>(List.of(aggregate))));
    }
    return groups;
  }

  /** Spark gives a union's rows branch by branch, and jobs rely on that, as in dropDuplicates. */
  private static boolean ignoresOrder(LogicalPlan operator) {
    return operator instanceof Aggregate aggregate && Ties.ignoresOrder(aggregate);
  }

  /** It stops at a join, whose runtime filters and partition pruning would not pass an Expand. */
  private LogicalPlan withSharedRows(LogicalPlan plan) {
    if (plan instanceof Project || plan instanceof Filter) {
      return plan.mapChildren(this::withSharedRows);
    }
    return plan instanceof Union
        ? withSharedBranches(plan, branches -> SharedBranches.ofRows(spark, branches, isForced()))
        : plan;
  }

  private LogicalPlan withSharedBranches(
      LogicalPlan union, Function<List<LogicalPlan>, Optional<LogicalPlan>> share) {
    List<LogicalPlan> all = Plans.children(union);
    List<LogicalPlan> branches = new ArrayList<>();
    for (int from = 0; from < all.size(); ) {
      LogicalPlan shared = all.get(from);
      int to = from + 1;
      for (; to < Math.min(all.size(), from + MAX_GROUP_SIZE); to++) {
        Optional<LogicalPlan> longer = share.apply(all.subList(from, to + 1));
        if (longer.isEmpty()) {
          break;
        }
        shared = longer.get();
      }
      if (to - from > 1) {
        announce(to - from, "branches of a union");
      }
      branches.add(shared);
      from = to;
    }
    return branches.size() == all.size() ? union : Plans.inPlaceOf(union, Rewrites.union(branches));
  }

  private void announce(int count, String what) {
    announce("one scan", count + " " + what + " read the same files");
  }
}
