package dev.tuned.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.apache.spark.sql.catalyst.plans.LeftExistence$;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.JoinStrategyHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_HASH$;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;
import scala.runtime.BoxedUnit;

/**
 * A session extension that lets AQE pick a hash join when the table is sure to fit.
 *
 * <p>Spark's own {@code maxShuffledHashJoinLocalMapThreshold} compares compressed bytes, so
 * repetitive data can pass it and then exhaust the heap. This rule goes by decoded bytes and rows.
 *
 * <p>A service file loads it into every session, where it touches only the joins that Tuned has
 * marked, unless {@link #TABLE_LIMIT} is set.
 */
public final class HashJoins implements SparkSessionExtensionsProvider {
  /** The largest hash table that a task may build. Setting it applies the rule to every join. */
  public static final String TABLE_LIMIT = "spark.tuned.hashJoin.tableLimit";

  /** What a hash table needs for a row beyond the row: its key, pointers and spare slots. */
  public static final int BYTES_PER_ENTRY = 56;

  /** Past this, partitions of one compressed size may differ wildly once decoded. */
  private static final int HIGHEST_USUAL_COMPRESSION = 8;

  /** Spark 4.3 has no such hint, so there a join that may still be broadcast is left alone. */
  private static final Optional<JoinStrategyHint> PREFER_HASH =
      Members.objectIfAny("org.apache.spark.sql.catalyst.plans.logical.PREFER_SHUFFLE_HASH")
          .map(JoinStrategyHint.class::cast);

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectRuntimeOptimizerRule(session -> new HashWhatFits());
    return BoxedUnit.UNIT;
  }

  /** Marks a side of a join to be hashed, if its largest table turns out to be within the limit. */
  public static Dataset<Row> ifItFits(Dataset<Row> side, long limit) {
    HintInfo mark = new HintInfo(Option.apply(new IfItFits(limit)));
    return Plans.dataset(side.sparkSession(), new ResolvedHint(Plans.analyzed(side), mark));
  }

  /** Spark's planner passes over a strategy that it does not know. */
  private static final class IfItFits extends JoinStrategyHint implements Serializable {
    private static final long serialVersionUID = 1;
    private final long limit;

    IfItFits(long limit) {
      this.limit = limit;
    }

    @Override
    public String displayName() {
      return "hash_if_it_fits";
    }

    @Override
    public scala.collection.immutable.Set<String> hintAliases() {
      return Scala.<String>seq(List.of()).toSet();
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

  private static final class HashWhatFits extends Rule<LogicalPlan> {
    @Override
    public LogicalPlan apply(LogicalPlan plan) {
      return plan.containsPattern(TreePattern.JOIN())
          ? Plans.rewrite(plan, node -> node instanceof Join join ? hinted(join) : node)
          : plan;
    }

    private LogicalPlan hinted(Join join) {
      boolean rightMustBuild = !LeftExistence$.MODULE$.unapply(join.joinType()).isEmpty();
      JoinHint hint =
          new JoinHint(
              hint(join.hint().leftHint(), join.left(), join.right(), false),
              hint(join.hint().rightHint(), join.right(), join.left(), rightMustBuild));
      if (hint.equals(join.hint())) {
        return join;
      }
      Join hinted = new Join(join.left(), join.right(), join.joinType(), join.condition(), hint);
      hinted.copyTagsFrom(join);
      return hinted;
    }

    /** A preference still gives way to a broadcast, unless one is ruled out. */
    private Option<HintInfo> hint(
        Option<HintInfo> given, LogicalPlan build, LogicalPlan streamed, boolean mustBuild) {
      JoinStrategyHint strategy =
          Scala.optional(given).flatMap(info -> Scala.optional(info.strategy())).orElse(null);
      boolean noBroadcast = NO_BROADCAST_HASH$.MODULE$.equals(strategy);
      long marked = strategy instanceof IfItFits mark ? mark.limit : 0;
      long limit =
          JavaUtils.byteStringAsBytes(conf().getConfString(TABLE_LIMIT, Long.toString(marked)));
      if (limit == 0 || !(strategy == null || noBroadcast || marked > 0)) {
        return given;
      }
      boolean fits = largestTable(build, streamed) <= limit;
      if (wouldBroadcastTheLargerSide(build, streamed)) {
        return asHint(fits && mustBuild ? SHUFFLE_HASH$.MODULE$ : NO_BROADCAST_HASH$.MODULE$);
      }
      Optional<JoinStrategyHint> hash =
          noBroadcast ? Optional.of(SHUFFLE_HASH$.MODULE$) : PREFER_HASH;
      return hash.filter(it -> fits).map(HashWhatFits::asHint).orElse(given);
    }

    private static Option<HintInfo> asHint(JoinStrategyHint strategy) {
      return Option.apply(new HintInfo(Option.apply(strategy)));
    }

    /** AQE broadcasts whichever side it first finds within its threshold, which Tuned raises. */
    private boolean wouldBroadcastTheLargerSide(LogicalPlan build, LogicalPlan streamed) {
      long raised =
          Scala.optional(
                  (Option<?>) conf().getConf(SQLConf.ADAPTIVE_AUTO_BROADCASTJOIN_THRESHOLD()))
              .map(Long.class::cast)
              .orElse(0L);
      double bytes = build.stats().sizeInBytes().doubleValue();
      return finishedShuffle(build).isPresent()
          && bytes > conf().autoBroadcastJoinThreshold()
          && bytes <= raised
          && bytes > streamed.stats().sizeInBytes().doubleValue();
    }

    private double largestTable(LogicalPlan build, LogicalPlan streamed) {
      Optional<ShuffleQueryStageExec> shuffle = finishedShuffle(build);
      Optional<Statistics> statistics =
          shuffle
              .map(ShuffleQueryStageExec::getRuntimeStatistics)
              .filter(it -> it.rowCount().isDefined());
      if (statistics.isEmpty()) {
        return Double.POSITIVE_INFINITY;
      }
      double decoded = statistics.get().sizeInBytes().doubleValue();
      double whole = decoded + statistics.get().rowCount().get().doubleValue() * BYTES_PER_ENTRY;
      long[] sizes = sizesOf(shuffle.orElseThrow());
      double total = Math.max(1, Arrays.stream(sizes).sum());
      if (decoded > total * HIGHEST_USUAL_COMPRESSION) {
        return whole;
      }
      long[] beside =
          finishedShuffle(streamed)
              .map(HashWhatFits::sizesOf)
              .filter(others -> others.length == sizes.length)
              .orElse(new long[sizes.length]);
      long merged = (Long) conf().getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES());
      return whole * Math.min(1, 2 * largestMerge(sizes, beside, merged) / total);
    }

    private static Optional<ShuffleQueryStageExec> finishedShuffle(LogicalPlan side) {
      return side instanceof LogicalQueryStage stage
              && stage.physicalPlan() instanceof ShuffleQueryStageExec shuffle
              && Plans.partitionBytes(shuffle).isPresent()
          ? Optional.of(shuffle)
          : Optional.empty();
    }

    private static long[] sizesOf(ShuffleQueryStageExec shuffle) {
      return Plans.partitionBytes(shuffle).orElseThrow();
    }
  }

  /** AQE merges neighbours while both sides together are within its target. */
  static double largestMerge(long[] build, long[] streamed, long target) {
    long largest = 0;
    long own = 0;
    long both = 0;
    for (int first = 0, last = 0; last < build.length; last++) {
      own += build[last];
      both += build[last] + streamed[last];
      for (; both > target && first < last; first++) {
        own -= build[first];
        both -= build[first] + streamed[first];
      }
      largest = Math.max(largest, own);
    }
    return (double) largest;
  }
}
