package dev.tuned.internal.join.hash;

import com.clearspring.analytics.stream.cardinality.HyperLogLog;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.runtime.Jobs;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection$;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.CoalescedPartitionSpec;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.LogicalQueryStage;
import org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/**
 * A side of a join whose shuffle has finished, so that its rows are known and can be read again.
 *
 * <p>Spark counts the decoded rows of the whole shuffle, but only compressed bytes for each
 * partition. Those say little: a million equal rows compress to nearly nothing. So a partition is
 * either taken to hold the whole side, or is read and counted.
 */
final class BuildSide {
  private static final TreeNodeTag<List<Partition>> COUNTED = new TreeNodeTag<>("tuned.counted");

  /** HyperLogLog with 2 to this power of registers is within about 3%. */
  private static final int REGISTER_BITS = 10;

  private final SparkSession spark;
  private final ShuffleQueryStageExec stage;
  private final List<Expression> keys;
  private final long[] compressed;

  /** The decoded content of one shuffle partition. */
  record Partition(long rows, long bytes, long keys) implements Serializable {}

  private BuildSide(SparkSession spark, ShuffleQueryStageExec stage, List<Expression> keys) {
    this.spark = spark;
    this.stage = stage;
    this.keys = keys;
    compressed = Plans.partitionBytes(stage).orElseThrow();
  }

  /**
   * Returns nothing unless the side is a finished shuffle by its keys, with a count of its rows.
   */
  static Optional<BuildSide> of(SparkSession spark, LogicalPlan side, List<Expression> keys) {
    return side instanceof LogicalQueryStage logical
            && logical.physicalPlan() instanceof ShuffleQueryStageExec stage
            && isByKeys(stage, keys)
            && Plans.partitionBytes(stage).isPresent()
            && stage.getRuntimeStatistics().rowCount().isDefined()
        ? Optional.of(new BuildSide(spark, stage, keys))
        : Optional.empty();
  }

  /** A user's {@code repartition} may scatter the rows of a key, and is then shuffled again. */
  private static boolean isByKeys(ShuffleQueryStageExec stage, List<Expression> keys) {
    return stage.outputPartitioning() instanceof HashPartitioning hash
        && Plans.<Expression>children(hash).stream()
            .allMatch(by -> keys.stream().anyMatch(by::semanticEquals));
  }

  int shuffleId() {
    return stage.mapStats().get().shuffleId();
  }

  long[] compressedBytes() {
    return compressed;
  }

  /** Returns the table of all the rows. */
  JoinMemory.Table whole() {
    return share(1);
  }

  /** Returns the table of a share of the rows, if they are all alike. */
  JoinMemory.Table share(double share) {
    Statistics statistics = stage.getRuntimeStatistics();
    return part(
        (long) (statistics.rowCount().get().doubleValue() * share),
        (long) (statistics.sizeInBytes().doubleValue() * share));
  }

  /** Returns the table of so many of the rows. */
  JoinMemory.Table part(long rows, long bytes) {
    return table(keys, rows, bytes);
  }

  /** A key that is no long is stored beside its row. One of varying width may be all of the row. */
  static JoinMemory.Table table(List<Expression> keys, long rows, long bytes) {
    boolean longKey =
        keys.stream().allMatch(key -> key.dataType() instanceof IntegralType)
            && keys.stream().mapToInt(key -> key.dataType().defaultSize()).sum() <= Long.BYTES;
    long keyBytes =
        keys.stream().allMatch(key -> UnsafeRow.isFixedLength(key.dataType()))
            ? rows * Long.BYTES * (keys.size() + 1)
            : bytes;
    return new JoinMemory.Table(rows, longKey ? bytes : bytes + keyBytes, longKey);
  }

  /**
   * Returns how many rows a key has on average. All the rows of a key lie in one partition, so it
   * reads only one, of middle size, unless more have been read already.
   */
  Optional<Double> rowsPerKey() {
    int[] bySize =
        IntStream.range(0, compressed.length)
            .filter(partition -> compressed[partition] > 0)
            .boxed()
            .sorted((one, other) -> Long.compare(compressed[one], compressed[other]))
            .mapToInt(Integer::intValue)
            .toArray();
    int middle = bySize.length == 0 ? 0 : bySize[bySize.length / 2];
    return counted(1, new int[] {middle})
        .map(
            partitions ->
                partitions.stream().mapToDouble(Partition::rows).sum()
                    / Math.max(1, partitions.stream().mapToDouble(Partition::keys).sum()));
  }

  /** Reads and counts every partition, in one job. */
  Optional<List<Partition>> partitions() {
    return counted(compressed.length, IntStream.range(0, compressed.length).toArray());
  }

  /** The stage remembers the counts, as AQE plans a join again whenever another stage ends. */
  private Optional<List<Partition>> counted(int atLeast, int[] partitions) {
    Optional<List<Partition>> known =
        Scala.optional(stage.getTagValue(COUNTED)).filter(counts -> counts.size() >= atLeast);
    if (known.isPresent() || keys.stream().anyMatch(Expressions::isOpaque)) {
      return known;
    }
    Optional<List<Partition>> counts =
        Jobs.measure(spark, "counting a join's build side", () -> count(partitions));
    counts.ifPresent(it -> stage.setTagValue(COUNTED, it));
    return counts;
  }

  private List<Partition> count(int[] partitions) {
    List<CoalescedPartitionSpec> specs =
        Arrays.stream(partitions)
            .mapToObj(at -> new CoalescedPartitionSpec(at, at + 1, Option.apply(compressed[at])))
            .toList();
    SparkPlan read = CaseClass.AQE_SHUFFLE_READ_EXEC.create(stage, Scala.seq(specs));
    List<Expression> bound =
        keys.stream().map(key -> Expressions.bound(key, Getter.OUTPUT.of(stage))).toList();
    StructType schema = stage.schema();
    return List.copyOf(
        (read.supportsColumnar() ? new ColumnarToRowExec(read) : read)
            .execute()
            .toJavaRDD()
            .mapPartitions(rows -> List.of(count(rows, schema, bound)).iterator())
            .collect());
  }

  private static Partition count(
      Iterator<InternalRow> rows, StructType schema, List<Expression> keys) {
    UnsafeProjection keyOf = (UnsafeProjection) Call.CREATE_PROJECTION.onObject(Scala.seq(keys));
    UnsafeProjection toUnsafe = UnsafeProjection$.MODULE$.create(schema);
    HyperLogLog distinct = new HyperLogLog(REGISTER_BITS);
    long count = 0;
    long bytes = 0;
    while (rows.hasNext()) {
      InternalRow row = rows.next();
      count++;
      bytes += (row instanceof UnsafeRow unsafe ? unsafe : toUnsafe.apply(row)).getSizeInBytes();
      distinct.offerHashed(keyOf.apply(row).hashCode());
    }
    return new Partition(count, bytes, distinct.cardinality());
  }
}
