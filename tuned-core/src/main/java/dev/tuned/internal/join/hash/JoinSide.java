package dev.tuned.internal.join.hash;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Shapes;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.JoinSelectionHelper;
import org.apache.spark.sql.catalyst.planning.ExtractEquiJoinKeys$;
import org.apache.spark.sql.catalyst.plans.LeftExistence$;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinStrategyHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.adaptive.BroadcastQueryStageExec;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** One side of a join in a plan that AQE is running, as a candidate for the build side. */
record JoinSide(Join join, boolean isLeft) {
  private static final JoinSelectionHelper SPARK = new JoinSelectionHelper() {};

  /** AQE keeps a hint from one re-plan to the next, so a join remembers which one is Tuned's. */
  private static final TreeNodeTag<Chosen> CHOSEN = new TreeNodeTag<>("tuned.buildSide");

  private record Chosen(boolean isLeft, Option<HintInfo> replaced) {}

  static List<JoinSide> of(Join join) {
    return List.of(new JoinSide(join, false), new JoinSide(join, true));
  }

  /** Returns the sides of every join in the plan, as they were before Tuned chose. */
  static List<JoinSide> allIn(LogicalPlan plan) {
    return Plans.nodes(plan).stream()
        .filter(Join.class::isInstance)
        .flatMap(node -> of(withoutChoice((Join) node)).stream())
        .toList();
  }

  /** Returns the join with the hints that it had before Tuned chose, unless that is too late. */
  static Join withoutChoice(Join join) {
    Option<Chosen> chosen = join.getTagValue(CHOSEN);
    if (chosen.isEmpty()) {
      return join;
    }
    JoinSide side = new JoinSide(join, chosen.get().isLeft());
    if (side.isBroadcastStage()) {
      return join;
    }
    Join restored = side.withHint(chosen.get().replaced());
    restored.unsetTagValue(CHOSEN);
    return restored;
  }

  /** Returns the join with a hint to build this side. */
  Join chosenFor(JoinStrategyHint strategy) {
    Join hinted = withHint(JoinHints.of(strategy));
    hinted.setTagValue(CHOSEN, new Chosen(isLeft, hint()));
    return hinted;
  }

  private Join withHint(Option<HintInfo> own) {
    return JoinHints.with(join, isLeft, own);
  }

  JoinSide other() {
    return new JoinSide(join, !isLeft);
  }

  private LogicalPlan plan() {
    return isLeft ? join.left() : join.right();
  }

  private Option<HintInfo> hint() {
    return JoinHints.on(join, isLeft);
  }

  private Optional<JoinStrategyHint> strategy() {
    return JoinHints.strategy(join, isLeft);
  }

  private boolean isHinted(JoinStrategyHint strategy) {
    return strategy().filter(strategy::equals).isPresent();
  }

  /** Returns the limit that a helper has marked this side with, or else zero. */
  long markedLimit() {
    return strategy().orElse(null) instanceof HashJoins.IfItFits mark ? mark.limit : 0;
  }

  double bytes() {
    return plan().stats().sizeInBytes().doubleValue();
  }

  private List<Expression> keys() {
    return Scala.optional(ExtractEquiJoinKeys$.MODULE$.unapply(join))
        .map(parts -> Scala.list(parts.productElement(isLeft ? 1 : 2), Expression.class))
        .orElse(List.of());
  }

  Optional<BuildSide> finishedShuffle(SparkSession spark) {
    return BuildSide.of(spark, plan(), keys());
  }

  /** Returns whether the join is about to run, and neither the user nor Spark has had a say. */
  boolean isOpenToChoice(SQLConf conf) {
    return (strategy().filter(it -> !(it instanceof JoinHints.Mark)).isEmpty()
            || isHinted(NO_BROADCAST_HASH$.MODULE$))
        && !isBroadcastBySpark(conf)
        && !keys().isEmpty()
        && Plans.leaves(plan()).stream().allMatch(JoinSide::hasRun);
  }

  private static boolean hasRun(LogicalPlan leaf) {
    return !(leaf instanceof LogicalQueryStage logical)
        || Plans.nodes(logical.physicalPlan()).stream()
            .allMatch(node -> !(node instanceof QueryStageExec stage) || stage.isMaterialized());
  }

  boolean canBeBroadcast() {
    return Broadcasts.isPossible(join, isLeft);
  }

  boolean canBeHashed() {
    return isLeft
        ? SPARK.canBuildShuffledHashJoinLeft(join.joinType())
        : SPARK.canBuildShuffledHashJoinRight(join.joinType());
  }

  /** A semi or anti join on keys alone looks no further than the first row of a key. */
  boolean needsOneMatch() {
    return LeftExistence$.MODULE$.unapply(join.joinType()).isDefined()
        && Scala.optional(ExtractEquiJoinKeys$.MODULE$.unapply(join))
            .filter(parts -> parts._4().isEmpty())
            .isPresent();
  }

  boolean isBroadcastBySpark(SQLConf conf) {
    return isBroadcastStage() || Broadcasts.isChosen(join, isLeft, conf);
  }

  private boolean isBroadcastStage() {
    return plan() instanceof LogicalQueryStage logical
        && logical.physicalPlan() instanceof BroadcastQueryStageExec;
  }

  /** Returns whether this is a broadcast of Tuned's that has started, whose room is taken. */
  boolean isTunedsBroadcast() {
    return isBroadcastStage() && join.getTagValue(CHOSEN).isDefined();
  }

  boolean isHashedByHint() {
    return isHinted(SHUFFLE_HASH$.MODULE$);
  }

  /** Returns the memory of this side as a table. A finished broadcast reports its true size. */
  double builtBytes(JoinMemory memory) {
    Statistics statistics = plan().stats();
    if (isBroadcastStage() && statistics.isRuntime()) {
      return bytes();
    }
    long rows =
        statistics.rowCount().isDefined()
            ? statistics.rowCount().get().longValue()
            : (long) (bytes() / Shapes.leastRowBytes(plan().schema()));
    return memory.peakBytes(BuildSide.table(keys(), rows, (long) bytes()));
  }
}
