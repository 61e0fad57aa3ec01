package dev.tuned.internal.join.hash;

import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.internal.runtime.TunedRule;
import java.util.List;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ObjectProducer;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/**
 * Turns a sort-merge join into a broadcast or a shuffled hash join, once AQE has finished the
 * shuffle of its build side.
 *
 * <p>Neither can spill, so all of them that are alive together must fit one {@link JoinMemory}.
 * Spark's own thresholds judge each join alone, and by bytes that are compressed or leave out the
 * table's index. When in doubt, the join stays a sort-merge join.
 *
 * <p>Each re-plan chooses afresh, from the joins that run first to those that run last. The joins
 * of a stage that has started are no longer in the plan, which frees their tables' room.
 *
 * <p>Without {@link TunedKeys#TABLE_LIMIT} and {@link TunedKeys#BROADCAST_LIMIT}, which the
 * template sets, it touches only the joins that a helper has marked.
 */
public final class HashJoins {
  private HashJoins() {}

  /** Returns the hint to hash a side of a join, if its table turns out to be within the limit. */
  public static Option<HintInfo> ifItFits(long limit) {
    return JoinHints.of(new IfItFits(limit));
  }

  static final class IfItFits extends JoinHints.Mark {
    private static final long serialVersionUID = 1;
    final long limit;

    IfItFits(long limit) {
      this.limit = limit;
    }

    @Override
    public String displayName() {
      return "hash_if_it_fits";
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof IfItFits that && limit == that.limit;
    }

    @Override
    public int hashCode() {
      return Long.hashCode(limit);
    }
  }

  public static final class Rule extends TunedRule<LogicalPlan> {
    public Rule(SparkSession spark) {
      super(spark, RuleName.HASH_JOIN);
    }

    /** Without an execution the rows go to an RDD, whose tasks are not in the plan. */
    @Override
    protected LogicalPlan rewrite(LogicalPlan plan) {
      String execution = spark.sparkContext().getLocalProperty(SQLExecution.EXECUTION_ID_KEY());
      if (execution == null || !plan.containsPattern(TreePattern.JOIN())) {
        return plan;
      }
      List<JoinSide> sides = JoinSide.allIn(plan);
      long marked = sides.stream().mapToLong(JoinSide::markedLimit).max().orElse(0);
      long tableLimit = bytes(TunedKeys.TABLE_LIMIT, marked);
      long broadcastLimit = userChoosesBroadcasts() ? 0 : bytes(TunedKeys.BROADCAST_LIMIT, 0);
      if (tableLimit == 0) {
        return plan;
      }
      JoinChoices choices =
          new JoinChoices(
              spark, Long.parseLong(execution), new JoinMemory(tableLimit, broadcastLimit));
      sides.forEach(choices::spendOnWhatIsSettled);
      LogicalPlan chosen = choices.within(plan, goesToAnRdd(plan));
      if (chosen.fastEquals(plan)) {
        return plan;
      }
      choices.made().forEach(choice -> announce(choice.strategy(), choice.reason()));
      return chosen;
    }

    /** After a typed {@code map} Spark drops the deserializer, and only renames the objects. */
    private static boolean goesToAnRdd(LogicalPlan plan) {
      return plan instanceof ObjectProducer
          || (plan instanceof Project project && goesToAnRdd(project.child()));
    }

    private long bytes(String key, long otherwise) {
      return JavaUtils.byteStringAsBytes(conf().getConfString(key, Long.toString(otherwise)));
    }

    private boolean userChoosesBroadcasts() {
      return conf().contains(SQLConf.AUTO_BROADCASTJOIN_THRESHOLD().key())
          || conf().contains(SQLConf.ADAPTIVE_AUTO_BROADCASTJOIN_THRESHOLD().key());
    }
  }
}
