package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Switches;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Range;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.internal.SQLConf;

/** Foresees how many tasks compute the last stage of a plan. It opens no file and runs no job. */
public final class TaskCounts {
  /** A row of text is taken to have this size, to judge whether a sample is worth its job. */
  private static final double GUESSED_STORED_ROW_BYTES = 50;

  private TaskCounts() {}

  public static int of(SparkSession spark, LogicalPlan optimized, List<Scan> sources) {
    LogicalPlan last = Shapes.belowProjections(optimized);
    if (last instanceof RepartitionOperation chosen) {
      return chosen.numPartitions();
    }
    if (last instanceof GlobalLimit
        || Scala.optional(optimized.maxRows()).equals(Optional.of(1L))) {
      return 1;
    }
    // The totals of a window may be broadcast, which leaves the rows in the tasks of their scan.
    boolean hasTotals =
        Switches.appliesToEveryQuery(spark)
            && Plans.nodes(optimized).stream()
                .anyMatch(it -> it instanceof Window && Getter.ORDER_SPEC.of(it).isEmpty());
    IntStream unshuffled =
        sources.stream()
            .filter(
                scan ->
                    !scan.isShuffled()
                        || (hasTotals && scan.likeness() != Scan.Likeness.SAME_VALUES))
            .mapToInt(scan -> ofScan(spark, scan));
    int reading =
        optimized.containsPattern(TreePattern.UNION())
            ? unshuffled.sum()
            : unshuffled.max().orElse(0);
    double shuffled =
        sources.stream().filter(Scan::isShuffled).mapToDouble(TaskCounts::storedBytes).sum();
    return Math.max(1, Math.max(reading, shuffled > 0 ? afterShuffle(spark, shuffled) : 0));
  }

  private static int ofScan(SparkSession spark, Scan scan) {
    LogicalPlan leaf = scan.leaf();
    int parallelism = spark.sparkContext().defaultParallelism();
    if (leaf instanceof Range range) {
      return Scala.optional(range.numSlices()).map(Integer.class::cast).orElse(parallelism);
    }
    if (leaf instanceof LogicalRDD rows) {
      return rows.rdd().getNumPartitions();
    }
    if (leaf instanceof InMemoryRelation && !scan.partitionShares().isEmpty()) {
      return scan.partitionShares().size();
    }
    long maxRows = Scala.optional(leaf.maxRows()).map(Long.class::cast).orElse(Long.MAX_VALUE);
    return Listing.of(scan)
        // Hive packs no two files into one task.
        .map(
            listing ->
                Math.max(
                    scan.isReadByHive() ? listing.files() : 0,
                    splits(spark.sessionState().conf(), listing, parallelism)))
        .orElse((int) Math.min(parallelism, maxRows));
  }

  /** Spark packs files into tasks of equal bytes, and counts some bytes for opening each. */
  private static int splits(SQLConf conf, Listing listing, int parallelism) {
    long open = conf.filesOpenCostInBytes();
    double stored = (double) listing.bytes();
    double total = stored + (double) open * listing.files();
    int least =
        Scala.optional(conf.filesMinPartitionNum()).map(Integer.class::cast).orElse(parallelism);
    double split =
        Math.min((double) conf.filesMaxPartitionBytes(), Math.max((double) open, total / least));
    return (int) Math.min(Math.round(total / split), listing.files() + (long) (stored / split));
  }

  private static int afterShuffle(SparkSession spark, double bytes) {
    SQLConf conf = spark.sessionState().conf();
    if (!conf.adaptiveExecutionEnabled() || !conf.coalesceShufflePartitionsEnabled()) {
      return conf.numShufflePartitions();
    }
    double least = (Long) conf.getConf(SQLConf.COALESCE_PARTITIONS_MIN_PARTITION_SIZE());
    double advisory = (Long) conf.getConf(SQLConf.ADVISORY_PARTITION_SIZE_IN_BYTES());
    double busy = Math.min(Sessions.cores(spark), bytes / least);
    return (int) Math.min(conf.numShufflePartitions(), Math.ceil(Math.max(busy, bytes / advisory)));
  }

  /** Returns the stored bytes of the partitions that the scan reads, or infinity if unknown. */
  public static double storedBytes(Scan scan) {
    return Listing.of(scan)
        .map(listing -> (double) listing.bytes())
        .orElseGet(
            () ->
                scan.sourceBytes() < Long.MAX_VALUE
                    ? scan.sourceBytes()
                    : Double.POSITIVE_INFINITY);
  }

  /** Returns the rows that the scan reads, by a guess if they are text, or zero if unknown. */
  public static double roughRows(Scan scan) {
    return scan.sourceRows()
        .orElseGet(() -> scan.hasFiles() ? storedBytes(scan) / GUESSED_STORED_ROW_BYTES : 0);
  }
}
