package dev.tuned.internal.join;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.HiveTables;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedRule;
import dev.tuned.internal.stats.Stats;
import dev.tuned.internal.stats.TaskCounts;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;

/**
 * Keeps Spark from broadcasting a side that is small on disk and huge in memory.
 *
 * <pre>
 * Join                                      Join, with a hint not to broadcast the right side
 *   events                             =&gt;     events
 *   2 MB of Parquet, 600 MB decoded           2 MB of Parquet, 600 MB decoded
 * </pre>
 *
 * <p>Spark goes by the size of the files, in which a dictionary holds a long value only once. The
 * hint changes no row, but a shuffle computes every column of the other side, where a broadcast
 * join does so only for the rows that match. So if one of those can fail, the broadcast stays
 * unless it could not be built at all. The user's own hints stand.
 */
public final class BroadcastGuard extends TunedRule<LogicalPlan> {
  /** The driver holds a broadcast about this many times over while it builds it. */
  private static final int COPIES = 4;

  /** Files smaller than this are not worth opening. */
  private static final int MIN_STORED_BYTES = 16 << 10;

  public BroadcastGuard(SparkSession spark) {
    super(spark, RuleName.BROADCAST_GUARD);
  }

  @Override
  protected LogicalPlan rewrite(LogicalPlan plan) {
    return plan.containsPattern(TreePattern.JOIN()) && !plan.isStreaming()
        ? Plans.rewrite(
            plan,
            node ->
                node instanceof Join join && isAsked(join)
                    ? guarded(guarded(join, true), false)
                    : node)
        : plan;
  }

  /** A join with no key has no other way than a broadcast that is much better. */
  private boolean isAsked(Join join) {
    return (Switches.appliesToEveryQuery(spark) || JoinRequest.on(join).isPresent())
        && EquiJoin.of(join).isPresent();
  }

  private Join guarded(Join join, boolean left) {
    LogicalPlan side = left ? join.left() : join.right();
    LogicalPlan source = Shapes.belowRowByRow(side);
    if (JoinHints.strategy(join, left).filter(it -> !(it instanceof JoinHints.Mark)).isPresent()
        || !mayBeLarge(source)
        || !Broadcasts.isChosen(join, left, conf())) {
      return join;
    }
    double limit = (double) Memory.of(spark).smallerHeap().bytes() / COPIES;
    double bytes = bytesInMemory(Stats.of(spark, side), limit);
    if ((bytes <= limit && !isForced())
        || (bytes <= 2 * limit && canFail(left ? join.right() : join.left()))) {
      return join;
    }
    announce(
        "no broadcast",
        "the %s side would take about %s in memory"
            .formatted(left ? "left" : "right", DataSize.ofBytes((long) bytes)));
    return JoinHints.with(join, left, JoinHints.of(NO_BROADCAST_HASH$.MODULE$));
  }

  /**
   * A table of the metastore has the size that was last recorded, which may be long out of date.
   */
  private boolean mayBeLarge(LogicalPlan source) {
    return HiveTables.isOfFiles(source)
        || Plans.filesOf(source)
            .filter(
                it ->
                    isForced()
                        || it.location() instanceof CatalogFileIndex
                        || it.sizeInBytes() >= MIN_STORED_BYTES)
            .isPresent();
  }

  /**
   * Text has no footers, so it takes a sample if its files are larger than a broadcast should be.
   */
  private double bytesInMemory(Stats stats, double limit) {
    if (stats.sources().stream()
        .anyMatch(
            it ->
                it.isParsed()
                    && TaskCounts.storedBytes(it) > conf().autoBroadcastJoinThreshold())) {
      SizeEstimate sampled = stats.size();
      return sampled.size().orElse(DataSize.ZERO).bytes()
          + (double) sampled.rows().orElse(0) * JoinMemory.BYTES_PER_ENTRY;
    }
    double unfiltered =
        stats.sourceRows().orElse(0) * (stats.rowBytes() + JoinMemory.BYTES_PER_ENTRY);
    return unfiltered > limit ? unfiltered * stats.selectivity().orElse(1) : unfiltered;
  }

  private boolean canFail(LogicalPlan streamed) {
    return Plans.output(streamed).stream().anyMatch(Stability.of(spark, streamed)::canFail);
  }
}
