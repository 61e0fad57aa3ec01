package dev.tuned.spark;

import java.util.Arrays;
import java.util.Optional;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.JoinStrategyHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.PREFER_SHUFFLE_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/**
 * A session extension that lets AQE pick a hash join when the table is sure to fit.
 *
 * <p>Spark's own {@code maxShuffledHashJoinLocalMapThreshold} compares compressed bytes, so
 * repetitive data can pass it and then exhaust the heap. This rule goes by decoded bytes and rows.
 */
public final class HashJoins extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  /** The largest hash table that a task may build. Unset or zero, the rule does nothing. */
  public static final String TABLE_LIMIT = "spark.tuned.hashJoin.tableLimit";

  /** What a hash table needs for a row beyond the row: its key, pointers and spare slots. */
  public static final int BYTES_PER_ENTRY = 56;

  /** Past this, partitions of one compressed size may differ wildly once decoded. */
  private static final int HIGHEST_USUAL_COMPRESSION = 8;

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectRuntimeOptimizerRule(session -> new HashWhatFits());
    return BoxedUnit.UNIT;
  }

  private static final class HashWhatFits extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      long limit = JavaUtils.byteStringAsBytes(conf().getConfString(TABLE_LIMIT, "0"));
      if (limit == 0) {
        return plan;
      }
      return Plans.rewrite(plan, node -> node instanceof Join join ? hinted(join, limit) : node);
    }

    private LogicalPlan hinted(Join join, long limit) {
      JoinHint hint =
          new JoinHint(
              hint(join.hint().leftHint(), fits(join.left(), limit)),
              hint(join.hint().rightHint(), fits(join.right(), limit)));
      if (hint.equals(join.hint())) {
        return join;
      }
      Join hinted = new Join(join.left(), join.right(), join.joinType(), join.condition(), hint);
      hinted.copyTagsFrom(join);
      return hinted;
    }

    /** A preference still gives way to a broadcast, unless AQE has ruled one out. */
    private static Option<HintInfo> hint(Option<HintInfo> given, boolean fits) {
      Optional<JoinStrategyHint> strategy =
          Scala.optional(given).flatMap(info -> Scala.optional(info.strategy()));
      if (!fits || strategy.filter(it -> !it.equals(NO_BROADCAST_HASH$.MODULE$)).isPresent()) {
        return given;
      }
      JoinStrategyHint hash =
          strategy.isPresent() ? SHUFFLE_HASH$.MODULE$ : PREFER_SHUFFLE_HASH$.MODULE$;
      return Option.apply(new HintInfo(Option.apply(hash)));
    }

    private boolean fits(LogicalPlan build, long limit) {
      return build instanceof LogicalQueryStage stage
          && stage.physicalPlan() instanceof ShuffleQueryStageExec shuffle
          && shuffle.isMaterialized()
          && shuffle.mapStats().isDefined()
          && largestTable(shuffle) <= limit;
    }

    private double largestTable(ShuffleQueryStageExec shuffle) {
      Statistics statistics = shuffle.getRuntimeStatistics();
      if (statistics.rowCount().isEmpty()) {
        return Double.POSITIVE_INFINITY;
      }
      double decoded = statistics.sizeInBytes().doubleValue();
      double whole = decoded + statistics.rowCount().get().doubleValue() * BYTES_PER_ENTRY;
      var sizes = Arrays.stream(shuffle.mapStats().get().bytesByPartitionId()).summaryStatistics();
      if (decoded > (double) sizes.getSum() * HIGHEST_USUAL_COMPRESSION) {
        return whole;
      }
      long merged = (Long) conf().getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES());
      return whole * Math.min(1, 2.0 * Math.max(sizes.getMax(), merged) / sizes.getSum());
    }
  }
}
