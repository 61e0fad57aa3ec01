package dev.tuned.delta.internal.merge;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summingLong;

import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.scan.PinnedScan;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedRule;
import dev.tuned.size.DataSize;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionByExpression;
import org.apache.spark.sql.delta.actions.AddFile;
import scala.Option;

/**
 * Spreads the rows that a MERGE writes to one large partition over several tasks and files.
 *
 * <pre>
 * Repartition (day)   becomes   Rebalance (day)
 * +- Join                       +- Join
 * </pre>
 *
 * <p>Delta sends each of the table's partitions to one task, which writes one file of any size.
 * Adaptive execution splits a rebalanced partition that is too large, and leaves the others whole.
 */
public final class SpreadRewrites extends TunedRule<LogicalPlan> {
  private static final String DELTAS_SWITCH =
      "spark.databricks.delta.merge.repartitionBeforeWrite.enabled";

  private static final long MIN_FILE_BYTES = 16 << 20;
  private static final long MAX_FILE_BYTES = 128 << 20;

  /** Rows take at least this much more room in a shuffle than in Parquet. */
  private static final int SHUFFLE_BYTES_FOR_A_FILE_BYTE = 2;

  public SpreadRewrites(SparkSession spark) {
    super(spark, RuleName.MERGE_SKIPPING);
  }

  @Override
  protected LogicalPlan rewrite(LogicalPlan plan) {
    if (plan instanceof Project) {
      return plan.mapChildren(this::rewrite);
    }
    if (!(plan instanceof RepartitionByExpression shuffle)
        || shuffle.optNumPartitions().isDefined()
        || !Switches.appliesToEveryQuery(spark)
        || !Sessions.isAdaptive(spark)
        || DeltaSettings.chosen(spark, DELTAS_SWITCH).isPresent()) {
      return plan;
    }
    List<AddFile> files = rewrittenFiles(shuffle);
    long share = PinnedScan.bytes(files) / Sessions.cores(spark);
    long fileBytes = Math.max(isForced() ? 1 : MIN_FILE_BYTES, Math.min(share, MAX_FILE_BYTES));
    long largest = largestPartition(files);
    if (largest < fileBytes * 3 / 2) {
      return plan;
    }
    announce(
        "SPREAD into files of about " + DataSize.ofBytes(fileBytes),
        "one task would rewrite " + DataSize.ofBytes(largest) + " of one partition");
    return CaseClass.REBALANCE_PARTITIONS.create(
        Scala.seq(Getter.PARTITION_EXPRESSIONS.of(shuffle)),
        shuffle.child(),
        Option.empty(),
        Option.apply(fileBytes * SHUFFLE_BYTES_FOR_A_FILE_BYTE));
  }

  /** A MERGE joins its source to the files that it rewrites, or by an anti join to only insert. */
  private static List<AddFile> rewrittenFiles(LogicalPlan write) {
    return Plans.nodes(write).stream()
        .filter(node -> node instanceof Join join && !join.joinType().equals(LeftAnti$.MODULE$))
        .findFirst()
        .stream()
        .flatMap(join -> Plans.leaves(join).stream())
        .flatMap(leaf -> PinnedScan.ofTarget(leaf).stream())
        .flatMap(scan -> scan.files().stream())
        .toList();
  }

  private static long largestPartition(List<AddFile> files) {
    return files.stream()
        .collect(groupingBy(AddFile::partitionValues, summingLong(AddFile::size)))
        .values()
        .stream()
        .reduce(0L, Math::max);
  }
}
