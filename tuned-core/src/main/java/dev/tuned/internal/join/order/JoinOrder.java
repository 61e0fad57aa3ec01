package dev.tuned.internal.join.order;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.stats.estimate.Estimate;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;

/**
 * Runs the joins that drop rows first, and those that multiply rows or need a shuffle last.
 *
 * <pre>
 * Join on day                     Join on customer
 *   Join on customer        =&gt;      Join on day
 *     sales                           sales
 *     customers                       Filter last week: days
 *   Filter last week: days          customers
 * </pre>
 *
 * <p>{@link JoinChain} says when that is right. The user's order stands unless the rows and keys of
 * every input are known, and another order is clearly cheaper.
 */
public final class JoinOrder extends CostedRule {
  public JoinOrder(SparkSession spark) {
    super(spark, RuleName.JOIN_ORDER, TreePattern.JOIN());
  }

  /**
   * It goes from the top down, to see each chain whole. Spark's own reordering has the last word.
   */
  @Override
  protected LogicalPlan rewriteAll(LogicalPlan plan, Costs costs) {
    if (!plan.containsPattern(TreePattern.JOIN())
        || (conf().cboEnabled() && conf().joinReorderEnabled())) {
      return plan;
    }
    if (Failures.isHeldUpByJoin(plan)) {
      return plan.mapChildren(join -> join.mapChildren(side -> rewriteAll(side, costs)));
    }
    if (!(plan instanceof Join && JoinChain.isLink(plan))) {
      return plan.mapChildren(child -> rewriteAll(child, costs));
    }
    LogicalPlan rebuilt = withInputsRewritten(plan, costs);
    return rewrite(rebuilt, costs).orElse(rebuilt);
  }

  private LogicalPlan withInputsRewritten(LogicalPlan plan, Costs costs) {
    if (!JoinChain.isLink(plan)) {
      return rewriteAll(plan, costs);
    }
    return plan instanceof Join join && !JoinTypes.isInner(join)
        ? Rewrites.withChildren(
            join, List.of(withInputsRewritten(join.left(), costs), rewriteAll(join.right(), costs)))
        : plan.mapChildren(child -> withInputsRewritten(child, costs));
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan top, Costs costs) {
    JoinChain chain = new JoinChain(top);
    if (!chain.canBeReordered() || !(isForced() || mayPay(top, chain, costs))) {
      return Optional.empty();
    }
    JoinGraph graph =
        JoinGraphs.of(
            chain,
            isForced() ? Optional.empty() : Optional.of(costs.estimates()),
            conf(),
            costs.stage());
    return (isForced() ? graph.reversed() : graph.betterThan(chain.written()))
        .filter(order -> !JoinGraph.stepsOf(order).equals(chain.written()))
        .map(
            order -> {
              announce(
                  "join the inputs in the order " + order.stream().map(at -> at + 1).toList(),
                  isForced()
                      ? "it is forced"
                      : "that costs %.0f%% of the written order"
                          .formatted(share(graph, order, chain)));
              return chain.inOrder(order);
            });
  }

  private static double share(JoinGraph graph, List<Integer> order, JoinChain chain) {
    return 100
        * graph.cost(JoinGraph.stepsOf(order), Estimate::value)
        / graph.cost(chain.written(), Estimate::value);
  }

  /** Inputs that the user has laid out may be joined with no shuffle, but only in their order. */
  private boolean mayPay(LogicalPlan top, JoinChain chain, Costs costs) {
    long large =
        chain.inputs().stream().filter(it -> !Broadcasts.isSmall(it.plan(), conf())).count();
    return Plans.nodes(top).stream().noneMatch(JoinOrder::isLaidOut)
        && costs.mayRepay(
            top, large > 1 ? Costs.SHUFFLE : Costs.PROBE * (chain.inputs().size() - 2));
  }

  private static boolean isLaidOut(LogicalPlan operator) {
    return operator instanceof RepartitionOperation
        || (operator instanceof InMemoryRelation cache
            && Plans.queryOf(cache)
                .map(Shapes::belowRowByRow)
                .filter(JoinOrder::isLaidOut)
                .isPresent())
        || Plans.filesOf(operator).filter(files -> files.bucketSpec().isDefined()).isPresent();
  }
}
