package dev.tuned.internal.join;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.IcebergTables;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.TableScans;
import dev.tuned.internal.plan.WholeQueries;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedRule;
import dev.tuned.internal.scan.Preparation;
import dev.tuned.join.JoinStrategy;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Takes the hot keys of a join out of its shuffle, or spreads them over several tasks.
 *
 * <pre>
 * Join on k              Union
 *   facts          =&gt;      Join on k
 *   dimension                Filter k is not hot: facts
 *                            Filter k is not hot: dimension
 *                          Join on k, broadcasting the right side
 *                            Filter k is hot: facts
 *                            Filter k is hot: dimension
 * </pre>
 *
 * <p>That is right if both sides give the same rows when read twice, and the key cannot fail. A
 * salt, as {@link SaltedJoin} adds it, reads each side once and is right for any input.
 *
 * <p>It runs once, after Spark has pruned the columns and pushed the filters. AQE would be too
 * late, as it drops a re-plan that has more shuffles. It serves the joins that a helper has asked
 * for, and under the template every large join.
 */
public final class SkewJoins extends TunedRule<LogicalPlan> {
  /** No join whose files are smaller than this repays a look at their footers. */
  private static final long MIN_STORED_BYTES = 8 << 20;

  public SkewJoins(SparkSession spark) {
    super(spark, RuleName.SKEW_JOIN);
  }

  /** A plan with its joins rewritten, and whether any of them reads a side twice. */
  private record Rewritten(LogicalPlan plan, boolean readsTwice) {}

  @Override
  protected boolean mayApplyTo(LogicalPlan plan) {
    return plan.containsPattern(TreePattern.JOIN())
        && !plan.isStreaming()
        && !WholeQueries.isPlannedAgain(plan)
        && (Switches.appliesToEveryQuery(spark) || isForced() || hasRequest(plan));
  }

  /** A helper's request may come from a session in which no query is prepared unasked. */
  @Override
  protected LogicalPlan rewrite(LogicalPlan plan) {
    return IcebergTables.onOneSnapshot(
        plan, within(Preparation.withScans(spark, plan), List.of()).plan());
  }

  private static boolean hasRequest(LogicalPlan plan) {
    return Plans.nodes(plan).stream().anyMatch(node -> JoinRequest.on(node).isPresent());
  }

  /**
   * Each join is judged on its sides as the user wrote them, which keeps a chain's samples few.
   *
   * @param reusing the keys of the shuffles above that could reuse this plan's partitioning
   */
  private Rewritten within(LogicalPlan plan, List<List<Expression>> reusing) {
    if (!plan.containsPattern(TreePattern.JOIN())) {
      return new Rewritten(plan, false);
    }
    Optional<EquiJoin> join = EquiJoin.of(plan);
    List<List<Expression>> reusingBelow =
        join.filter(it -> !Broadcasts.isChosen(it.join(), conf()))
            .map(it -> List.of(it.leftKey().expressions(), it.rightKey().expressions()))
            .orElse(
                plan instanceof Project || plan instanceof Filter || plan instanceof Join
                    ? reusing
                    : List.of());
    List<Rewritten> children =
        Plans.children(plan).stream().map(child -> within(child, reusingBelow)).toList();
    boolean readsTwice = children.stream().anyMatch(Rewritten::readsTwice);
    LogicalPlan rebuilt =
        Rewrites.withChildren(plan, children.stream().map(it -> below(plan, it.plan())).toList());
    if (join.isEmpty()) {
      return new Rewritten(rebuilt, readsTwice);
    }
    boolean reused = reusing.stream().anyMatch(join.get()::isPartitionedBy);
    return decide(join.get(), readsTwice, reused)
        .map(
            decided ->
                new Rewritten(decided.applyTo((Join) rebuilt), readsTwice || decided.readsTwice()))
        .orElse(new Rewritten(rebuilt, readsTwice));
  }

  private static LogicalPlan below(LogicalPlan parent, LogicalPlan child) {
    return child instanceof Union && Failures.isHeldUpByJoin(parent)
        ? Rewrites.withoutPushdown(Plans.output(child), child)
        : child;
  }

  /** Returns nothing for a join that is none of this rule's business. */
  private Optional<SkewedJoin> decide(EquiJoin join, boolean readsTwiceBelow, boolean reused) {
    Optional<JoinRequest> request = JoinRequest.on(join.join());
    Optional<JoinRequest.Settled> settled = request.flatMap(JoinRequest::settled);
    if (settled.isPresent()) {
      return Optional.of(asSettled(join, settled.get()));
    }
    JoinSurvey survey = new JoinSurvey(spark, join, readsTwiceBelow);
    if (request.isEmpty() && !isCandidate(join, survey, reused)) {
      return Optional.empty();
    }
    SkewedJoin decided =
        survey.following(isForced() ? survey.whateverItCosts() : survey.byCost(reused));
    if (request.isPresent()) {
      Decisions.announce(decided.routes());
    } else if (decided.routes().strategy() == JoinStrategy.PLAIN) {
      return Optional.empty();
    } else {
      announce(decided.routes().choice(), decided.routes().reason());
    }
    return Optional.of(decided);
  }

  /** The caller has been told of this decision, and hears again only if it cannot be followed. */
  private SkewedJoin asSettled(EquiJoin join, JoinRequest.Settled settled) {
    EquiJoin keyed = join.keyedByLast(settled.keyTypes().size());
    SkewedJoin decided =
        new JoinSurvey(spark, keyed, false)
            .following(
                keyed.keyTypes().equals(settled.keyTypes())
                    ? settled.routes()
                    : Routes.plain("the optimizer has changed the key"));
    if (decided.routes().strategy() != settled.routes().strategy()) {
      Decisions.announce(decided.routes());
    }
    return decided;
  }

  /** The tests go from the cheapest to the dearest, since every join of every query meets them. */
  private boolean isCandidate(EquiJoin equi, JoinSurvey survey, boolean reused) {
    Join join = equi.join();
    // Delta's MERGE counts its rows with nondeterministic expressions, which must stay as they are.
    if (!join.hint().equals(JoinHint.NONE()) || !join.deterministic()) {
      return false;
    }
    if (isForced()) {
      return true;
    }
    // Spark may still choose to broadcast a table that has no size yet.
    return Switches.appliesToEveryQuery(spark)
        && !reused
        && TableScans.hasSize(join)
        && !Broadcasts.isChosen(join, conf())
        && Plans.leaves(TableScans.withSizes(join)).stream()
                .mapToDouble(SkewJoins::storedBytes)
                .sum()
            >= MIN_STORED_BYTES
        && survey.mayBeSkewed();
  }

  private static double storedBytes(LogicalPlan leaf) {
    return leaf.stats().sizeInBytes().doubleValue();
  }
}
