package dev.tuned.internal.join;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.internal.stats.KeySample;
import dev.tuned.internal.stats.Salts;
import dev.tuned.internal.stats.Scan;
import dev.tuned.join.JoinStrategy;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ObjectProducer;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.internal.SQLConf;

/**
 * Measures the two sides of a join as far as a decision needs, and hands the facts to a planner.
 */
final class JoinSurvey implements JoinFacts.BroadcastCheck {
  /** Shuffled rows usually compress to about half, and AQE goes by the compressed size. */
  private static final double DECODED_PER_SHUFFLED_BYTE = 2;

  /** Parsing a byte of CSV or JSON takes this many times as long as scanning a columnar one. */
  private static final double PARSING = 8;

  private final SparkSession spark;
  private final EquiJoin join;
  private final JoinType type;
  private final Both<JoinInput> inputs;
  private final boolean readsTwiceBelow;
  private final Memory memory;

  /** Only a caller who names a strategy or hot keys has asked for their functions to be run. */
  private boolean directed;

  /**
   * Takes a join in an optimized plan.
   *
   * @param readsTwiceBelow whether a join below reads a side twice. Doing so at each join of a
   *     chain would double the plan each time.
   */
  JoinSurvey(SparkSession spark, EquiJoin join, boolean readsTwiceBelow) {
    this.spark = spark;
    this.join = join;
    this.readsTwiceBelow = readsTwiceBelow;
    type = JoinType.of(join.join());
    inputs = Both.of(side -> new JoinInput(spark, join, side));
    memory = Memory.of(spark);
  }

  /** Returns whether the join is large, and the table of its larger side has hot or null keys. */
  boolean mayBeSkewed() {
    Both<Double> bytes =
        Both.of(side -> inputs.on(side).stats().roughRows() * inputs.on(side).stats().rowBytes());
    if (isPartitionedByKey() || bytes.left() + bytes.right() < JoinPlanner.MIN_BYTES) {
      return false;
    }
    Side larger = bytes.left() >= bytes.right() ? Side.LEFT : Side.RIGHT;
    return Stream.of(larger, larger.other())
        .filter(side -> bytes.on(side) >= bytes.on(larger) / 2)
        .anyMatch(
            side -> {
              KeyCounts keys = keys(side, KeySample.OF_THE_TABLE);
              return keys.hasHotKey()
                  || (type.keepsUnmatched(side) && keys.nullRows() > keys.rows() / 100);
            });
  }

  private boolean isPartitionedByKey() {
    return inputs.left().isPartitionedByKey() || inputs.right().isPartitionedByKey();
  }

  /**
   * Returns the cheapest routes.
   *
   * @param reused whether the next join would reuse this one's shuffle
   */
  Routes byCost(boolean reused) {
    if (isPartitionedByKey()) {
      return Routes.plain("a side is bucketed or partitioned by the key");
    }
    if (reused) {
      return Routes.plain("the next join reuses this one's shuffle");
    }
    if (isTiny()) {
      return Routes.plain("there are too few rows to matter");
    }
    if (isLookup()) {
      return JoinPlanner.BROADCAST_BY_SPARK;
    }
    return JoinPlanner.plan(facts(Both.of(this::frequentKeys), true), this);
  }

  /** Returns routes that treat the most frequent key as hot, by any way that is right. */
  Routes whateverItCosts() {
    // Spark computes a column of the streamed side only for the rows that a broadcast join keeps.
    if (Broadcasts.isChosen(join.join(), spark.sessionState().conf())
        && Failures.canFail(join.join())) {
      return JoinPlanner.BROADCAST_BY_SPARK;
    }
    return DirectedPlanner.withMeasuredKeys(
            facts(Both.of(side -> keys(side, KeySample.LIGHT)), false), this)
        .plan("the rule is forced");
  }

  /**
   * Returns the routes for the caller's strategy, hot keys or both.
   *
   * @param named the fingerprints of the hot keys, of which an empty one stands for the null keys
   * @throws IllegalArgumentException if the strategy cannot be right
   */
  Routes asDirected(Optional<JoinStrategy> forced, List<Optional<Long>> named) {
    directed = true;
    boolean splitsByKey =
        forced.filter(it -> it == JoinStrategy.ISOLATE || type == JoinType.FULL_OUTER).isPresent();
    if (splitsByKey && bothSides(JoinInput::isRepeatable) && !bothSides(it -> !it.keyCanFail())) {
      return Routes.plain("the key can fail to compute, so the sides cannot be split by it");
    }
    DirectedPlanner planner =
        named.isEmpty() && !forced.equals(Optional.of(JoinStrategy.BROADCAST))
            ? DirectedPlanner.withMeasuredKeys(facts(Both.of(this::keysByAnyMeans), false), this)
            : DirectedPlanner.withKeys(
                facts(
                    Both.of(
                        side -> KeyCounts.ofRows(inputs.on(side).stats().sourceRows().orElse(0))),
                    false),
                this,
                named.stream().flatMap(Optional::stream).collect(Collectors.toSet()),
                named.contains(Optional.empty()));
    return forced.map(planner::plan).orElseGet(() -> planner.plan("the caller named the hot keys"));
  }

  /** Finds the salts that the routes need. Where they cannot be followed, the join stays plain. */
  SkewedJoin following(Routes routes) {
    if (routes.readsTwice(type) && !bothSides(it -> it.isRepeatable() && !it.keyCanFail())) {
      return following(Routes.plain("a side might give other rows if read twice"));
    }
    Map<Side, Expression> salts = new EnumMap<>(Side.class);
    Routes.Salted salted = routes.salted();
    List<Side> split = Stream.of(Side.values()).filter(salted::splits).toList();
    for (Side side : split) {
      Keys key = inputs.on(side).keys();
      Expression isHot = key.isAnyOf(salted.keys().keySet());
      Salts.forHotRows(
              spark,
              inputs.on(side).plan(),
              key,
              salted.nulls().contains(side) ? new Or(isHot, new IsNull(key.fingerprint())) : isHot)
          .ifPresent(salt -> salts.put(side, salt));
    }
    return salts.isEmpty() && !split.isEmpty()
        ? following(
            Routes.plain(
                "the hot rows cannot be spread: nothing that a retried task must repeat tells them"
                    + " apart"))
        : new SkewedJoin(join, routes, salts, memory.hashTableLimit().bytes());
  }

  private boolean bothSides(Predicate<JoinInput> test) {
    return test.test(inputs.left()) && test.test(inputs.right());
  }

  /** Returns whether metadata alone shows the join to be too small to look at. */
  private boolean isTiny() {
    Both<OptionalDouble> rows = Both.of(side -> inputs.on(side).stats().sourceRows());
    return bothSides(
            it ->
                !it.plan().containsPattern(TreePattern.GENERATE())
                    && !it.plan().containsPattern(TreePattern.JOIN()))
        && rows.left().isPresent()
        && rows.right().isPresent()
        && !JoinPlanner.mayPay(rows.left().getAsDouble(), rows.right().getAsDouble());
  }

  /**
   * Returns whether Spark broadcasts a side in which no key is frequent. Nothing is then shuffled
   * and no key multiplies, however the other side is skewed.
   */
  private boolean isLookup() {
    return type.copyableSides()
        .filter(side -> inputs.on(side).isBroadcastBySpark())
        .anyMatch(
            side ->
                Failures.canFail(inputs.on(side.other()).plan())
                    || keys(side, KeySample.LIGHT).topRows() < JoinPlanner.MIN_PARTNERS_TO_EXPLODE);
  }

  private KeyCounts keys(Side side, KeySample depth) {
    JoinInput input = inputs.on(side);
    return input.stats().keys(input.keys().fingerprint(), depth).orElse(KeyCounts.NONE);
  }

  /** Only isolation can use a long tail of keys, so only that is worth the deep sample. */
  private KeyCounts frequentKeys(Side side) {
    KeyCounts light = keys(side, KeySample.LIGHT);
    boolean longTail =
        light.hasHotKey() && light.shareBeyond(JoinPlanner.FEW_KEYS) >= JoinPlanner.MIN_TAIL_SHARE;
    return longTail && light.rowsPerHit() > 1 && !readsTwiceBelow
        ? keys(side, KeySample.DEEP)
        : light;
  }

  private KeyCounts keysByAnyMeans(Side side) {
    JoinInput input = inputs.on(side);
    return input
        .stats()
        .keys(input.keys().fingerprint(), KeySample.LIGHT)
        .orElseGet(() -> KeySample.ofFirstRows(spark, input.plan(), input.keys().fingerprint()));
  }

  private JoinFacts facts(Both<KeyCounts> keys, boolean measuresWidths) {
    SQLConf conf = spark.sessionState().conf();
    boolean aqeSplits =
        conf.adaptiveExecutionEnabled() && (Boolean) conf.getConf(SQLConf.SKEW_JOIN_ENABLED());
    return new JoinFacts(
        type,
        join.hasOtherConditions(),
        Both.of(side -> profile(side, keys.on(side), measuresWidths)),
        Sessions.cores(spark),
        conf.autoBroadcastJoinThreshold() > 0 ? memory.broadcastLimit() : DataSize.ZERO,
        aqeSplits
            ? DECODED_PER_SHUFFLED_BYTE
                * (Long) conf.getConf(SQLConf.SKEW_JOIN_SKEWED_PARTITION_THRESHOLD())
            : Double.POSITIVE_INFINITY,
        !Failures.canFail(join.join().left()) && !Failures.canFail(join.join().right()));
  }

  private SideProfile profile(Side side, KeyCounts keys, boolean measuresWidth) {
    JoinInput input = inputs.on(side);
    // A side with many rows is too large to broadcast at any width, and then the footers will do.
    boolean widthMatters =
        measuresWidth
            && keys.rows() > 0
            && !input.isBroadcastBySpark()
            && fits(keys.rows(), Shapes.leastRowBytes(input.plan().schema()));
    SizeEstimate size = widthMatters ? input.stats().size() : SizeEstimate.UNKNOWN;
    double rowBytes =
        size.size()
            .map(bytes -> (double) bytes.bytes() / Math.max(1, size.rows().orElseThrow()))
            .orElseGet(input.stats()::rowBytes);
    return new SideProfile(
        keys,
        rowBytes,
        size.isKnown(),
        !readsTwiceBelow && input.isRepeatable() && !input.keyCanFail()
            ? rereadCost(input, keys, rowBytes)
            : Double.POSITIVE_INFINITY,
        input.isGroupedByKey(),
        input.isBroadcastBySpark());
  }

  /** Each read filters by key at the key's source, so only the other sources are shuffled twice. */
  private static double rereadCost(JoinInput input, KeyCounts keys, double rowBytes) {
    Set<ExprId> keyColumns = Expressions.inputs(input.keys().fingerprint());
    double cost = 0;
    for (Scan scan : input.stats().sources()) {
      double perByte = scan.isParsed() ? PARSING : 1;
      if (scan.isShuffled() && !scan.hasColumns(keyColumns)) {
        perByte += SideProfile.SHUFFLE;
      }
      cost += perByte * rowBytes * scan.sourceRows().orElse(keys.rows());
    }
    return cost;
  }

  @Override
  public boolean wholeFits(Side side) {
    return isSurelySmall(side) || isWeighedToFit(inputs.on(side).plan());
  }

  @Override
  public boolean keysFit(Side side, Set<Long> keys) {
    JoinInput input = inputs.on(side);
    return isSurelySmall(side)
        || (input.isGroupedByKey() && Shapes.variableColumns(input.plan().schema()) == 0)
        || isWeighedToFit(new Filter(input.keys().isAnyOf(keys), input.plan()));
  }

  private boolean isWeighedToFit(LogicalPlan rows) {
    boolean callsUsersCode =
        Plans.nodes(rows).stream()
            .anyMatch(
                node ->
                    node instanceof ObjectProducer
                        || Plans.expressions(node).stream().anyMatch(Expressions::isOpaque));
    return (directed || !callsUsersCode)
        && Weigher.fitsInHashTable(spark, rows, memory.broadcastLimit().bytes());
  }

  /**
   * Returns whether a side's one source is small, in rows whose width cannot vary. The count of a
   * table of many files comes from some of their footers, so it must fit four times over.
   */
  private boolean isSurelySmall(Side side) {
    JoinInput input = inputs.on(side);
    return Plans.children(Shapes.belowRowByRow(input.plan())).isEmpty()
        && fits(
            4 * input.stats().countedRows().orElse(Double.NaN),
            Shapes.fixedRowBytes(input.plan().schema()).orElse(Double.NaN));
  }

  private boolean fits(double rows, double rowBytes) {
    return rows * (rowBytes + JoinMemory.BYTES_PER_ENTRY) <= memory.broadcastLimit().bytes();
  }
}
