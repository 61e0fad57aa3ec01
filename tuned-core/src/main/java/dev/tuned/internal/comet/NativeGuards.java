package dev.tuned.internal.comet;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.runtime.Guard;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ReturnAnswer;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.SparkStrategy;
import org.apache.spark.sql.execution.adaptive.InvalidAQEPlanException;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.collection.immutable.Seq;
import scala.runtime.BoxedUnit;

/**
 * A session extension that keeps from Comet whatever it would answer differently from Spark.
 *
 * <p>It must see the physical plan before Comet does, in whichever order the two extensions are
 * listed. So it is a planner strategy for the root of a query. Spark plans such a root for every
 * query, every subquery and every adaptive re-plan, and only then runs the rules that Comet adds.
 *
 * <p>Unlike a rule that makes a query quicker, it does not step aside when it fails: it then leaves
 * the whole query to Spark.
 *
 * <p>Adaptive execution offers each stage to Comet again as it starts. That includes the stages of
 * plans that were not guarded: the static side of a stream, and a query that was planned before
 * Comet was switched on. Those are left to Spark as well.
 */
public final class NativeGuards implements SparkSessionExtensionsProvider {
  private static final TreeNodeTag<Boolean> BEING_GUARDED = new TreeNodeTag<>("tuned.nativeGuards");
  private static final TreeNodeTag<Boolean> GUARDED = new TreeNodeTag<>("tuned.guardedScan");

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectPlannerStrategy(GuardedPlanning::new);
    extensions.injectQueryStageOptimizerRule(UnguardedStages::new);
    return BoxedUnit.UNIT;
  }

  private static final class GuardedPlanning extends SparkStrategy {
    private final SparkSession spark;

    GuardedPlanning(SparkSession spark) {
      this.spark = spark;
    }

    /** A stream has a planner of its own, which a strategy cannot call. */
    @Override
    public Seq<SparkPlan> apply(LogicalPlan plan) {
      return Scala.seq(
          plan instanceof ReturnAnswer root
                  && root.getTagValue(BEING_GUARDED).isEmpty()
                  && !root.isStreaming()
                  && NativePlans.isOn(spark)
              ? List.of(guarded(planned(root)))
              : List.of());
    }

    private SparkPlan planned(ReturnAnswer root) {
      ReturnAnswer marked = new ReturnAnswer(root.child());
      marked.setTagValue(BEING_GUARDED, true);
      return spark.sessionState().planner().plan(marked).next();
    }
  }

  private static final class UnguardedStages extends Rule<SparkPlan> {
    private final SparkSession spark;

    UnguardedStages(SparkSession spark) {
      this.spark = spark;
    }

    @Override
    public SparkPlan apply(SparkPlan stage) {
      return stage.exists(NativeGuards::isUnguardedScan) && NativePlans.isOn(spark)
          ? Plans.rewrite(stage, NativeGuards::leftToSpark)
          : stage;
    }
  }

  private static SparkPlan guarded(SparkPlan plan) {
    SparkPlan guarded =
        Guard.attempt("guarding the native engine", () -> NativeOperators.guard(plan))
            .orElseGet(() -> afterFailure(plan));
    Plans.nodes(guarded).stream()
        .filter(NativeGuards::isUnguardedScan)
        .forEach(scan -> scan.setTagValue(GUARDED, true));
    return guarded;
  }

  /**
   * An adaptive re-plan may read stages that Comet has run already, and Comet would go on from
   * those. Spark answers this exception by keeping its current plan, which has been guarded.
   */
  private static SparkPlan afterFailure(SparkPlan plan) {
    if (plan.exists(QueryStageExec.class::isInstance)) {
      throw Scala.<RuntimeException>rethrow(
          new InvalidAQEPlanException<>("Tuned could not guard the native engine", plan));
    }
    return Plans.rewrite(plan, NativeGuards::leftToSpark);
  }

  private static boolean isUnguardedScan(SparkPlan operator) {
    return operator instanceof FileSourceScanExec && operator.getTagValue(GUARDED).isEmpty();
  }

  /** Comet takes an operator only if it has taken all its inputs. */
  private static SparkPlan leftToSpark(SparkPlan operator) {
    return isUnguardedScan(operator)
        ? LeftToSpark.above(NativeScans.inSpark((FileSourceScanExec) operator))
        : operator;
  }
}
