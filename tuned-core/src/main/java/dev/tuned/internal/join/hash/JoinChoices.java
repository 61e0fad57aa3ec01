package dev.tuned.internal.join.hash;

import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.cost.LiveBroadcasts;
import dev.tuned.internal.join.hash.BuildSide.Partition;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.apache.spark.internal.config.package$;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinStrategyHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.SHUFFLE_HASH$;
import org.apache.spark.sql.internal.SQLConf;

/** Which joins one re-plan by AQE broadcasts or hashes. {@link HashJoins} describes the rule. */
final class JoinChoices {
  /** Past this decoded size, the driver takes longer to build a table than a shuffle takes. */
  private static final long MAX_BROADCAST_BYTES = 50 << 20;

  /**
   * The rows of one key lie scattered over a hash table, so each match misses the processor's
   * cache. A sort-merge join keeps them side by side. With many matches a row that outweighs the
   * sort.
   */
  private static final int MAX_ROWS_PER_KEY = 8;

  /** Rows of this size stay in the processor's cache, however many share a key. */
  private static final long CACHED_BYTES = 2 << 20;

  record Choice(String strategy, String reason) {}

  private final List<Choice> made = new ArrayList<>();
  private final SparkSession spark;
  private final SQLConf conf;
  private final long execution;
  private final JoinMemory memory;
  private final double liveBroadcasts = LiveBroadcasts.bytes();

  JoinChoices(SparkSession spark, long execution, JoinMemory memory) {
    this.spark = spark;
    this.execution = execution;
    this.memory = memory;
    conf = spark.sessionState().conf();
    memory.spendOnBroadcast(liveBroadcasts);
  }

  /** What Spark and the user have chosen comes first. */
  void spendOnWhatIsSettled(JoinSide side) {
    if (side.isBroadcastBySpark(conf) && !side.isTunedsBroadcast()) {
      memory.spendOnBroadcast(side.builtBytes(memory));
    } else if (side.isHashedByHint()) {
      memory.spendOnTable(side.builtBytes(memory));
    }
  }

  /**
   * Chooses for each join in the plan.
   *
   * @param merged whether one task may run several of its partitions, as under {@code coalesce}.
   *     Spark frees a table only when its task ends, so those would pile up.
   */
  LogicalPlan within(LogicalPlan plan, boolean merged) {
    boolean mergedBelow = plan instanceof Repartition moved ? !moved.shuffle() : merged;
    LogicalPlan rebuilt = plan.mapChildren(child -> within(child, mergedBelow));
    return rebuilt instanceof Join join ? chooseFor(JoinSide.withoutChoice(join), merged) : rebuilt;
  }

  private Join chooseFor(Join join, boolean merged) {
    List<JoinSide> sides = JoinSide.of(join);
    boolean asked =
        conf.contains(TunedKeys.TABLE_LIMIT)
            || sides.stream().anyMatch(side -> side.markedLimit() > 0);
    if (!asked || !sides.stream().allMatch(side -> side.isOpenToChoice(conf))) {
      return join;
    }
    List<JoinSide> smallestFirst =
        sides.stream().sorted(Comparator.comparingDouble(JoinSide::bytes)).toList();
    for (JoinSide side : smallestFirst) {
      Optional<BuildSide> build = side.finishedShuffle(spark);
      if (build.isEmpty()) {
        continue;
      }
      if (side.equals(smallestFirst.get(0)) && broadcasts(side, build.get())) {
        return choose(side, BROADCAST$.MODULE$);
      }
      if (!merged && hashes(side, build.get())) {
        return choose(side, SHUFFLE_HASH$.MODULE$);
      }
    }
    return join;
  }

  private Join choose(JoinSide side, JoinStrategyHint strategy) {
    String reason =
        "the %s side decodes to %s, which fits the memory budget"
            .formatted(side.isLeft() ? "left" : "right", DataSize.ofBytes((long) side.bytes()));
    made.add(new Choice(strategy.displayName(), reason));
    return side.chosenFor(strategy);
  }

  List<Choice> made() {
    return made;
  }

  private boolean broadcasts(JoinSide side, BuildSide build) {
    double bytes = memory.peakBytes(build.whole());
    if (!side.canBeBroadcast() || side.bytes() > mostBytesToBroadcast()) {
      return false;
    }
    if (LiveBroadcasts.has(execution, build.shuffleId())) {
      return true;
    }
    boolean reserved =
        memory.hasRoomForBroadcast(bytes)
            && hasFewRowsPerKey(side, build)
            && LiveBroadcasts.reserve(
                execution,
                build.shuffleId(),
                bytes,
                live -> memory.hasRoomForBroadcast(bytes + live - liveBroadcasts));
    if (reserved) {
      memory.spendOnBroadcast(bytes);
    }
    return reserved;
  }

  /**
   * The driver collects the rows first, each with its length, and fails a result past its limit.
   */
  private long mostBytesToBroadcast() {
    long result = (Long) spark.sparkContext().conf().get(package$.MODULE$.MAX_RESULT_SIZE());
    return result > 0 ? Math.min(result / 2, MAX_BROADCAST_BYTES) : MAX_BROADCAST_BYTES;
  }

  private boolean hashes(JoinSide side, BuildSide build) {
    if (!side.canBeHashed()) {
      return false;
    }
    double bytes = largestTable(side, build);
    boolean hashed = memory.hasRoomForTable(bytes) && hasFewRowsPerKey(side, build);
    if (hashed) {
      memory.spendOnTable(bytes);
    }
    return hashed;
  }

  private static boolean hasFewRowsPerKey(JoinSide side, BuildSide build) {
    return side.bytes() <= CACHED_BYTES
        || side.needsOneMatch()
        || build.rowsPerKey().filter(rows -> rows <= MAX_ROWS_PER_KEY).isPresent();
  }

  /** Counting the partitions takes a job, so it is done only if even ones would fit. */
  private double largestTable(JoinSide side, BuildSide build) {
    double whole = memory.peakBytes(build.whole());
    if (memory.hasRoomForTable(whole)) {
      return whole;
    }
    MergedPartitions tasks = new MergedPartitions(bytesOfBothSides(side, build), conf);
    double share = tasks.largestShareOf(build.compressedBytes());
    if (!memory.hasRoomForTable(memory.peakBytes(build.share(share)))) {
      return whole;
    }
    return build
        .partitions()
        .map(
            counted ->
                build.part(
                    tasks.largestSumOf(counted.stream().mapToLong(Partition::rows).toArray()),
                    tasks.largestSumOf(counted.stream().mapToLong(Partition::bytes).toArray())))
        .map(memory::peakBytes)
        .orElse(whole);
  }

  private long[] bytesOfBothSides(JoinSide side, BuildSide build) {
    long[] bytes = build.compressedBytes().clone();
    side.other()
        .finishedShuffle(spark)
        .map(BuildSide::compressedBytes)
        .filter(streamed -> streamed.length == bytes.length)
        .ifPresent(streamed -> Arrays.setAll(bytes, at -> bytes[at] + streamed[at]));
    return bytes;
  }
}
