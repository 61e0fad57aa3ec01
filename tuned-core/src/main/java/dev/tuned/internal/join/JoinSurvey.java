package dev.tuned.internal.join;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.join.JoinFacts.Scales;
import dev.tuned.internal.join.hash.HashJoins;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.JoinInput;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.internal.stats.Lineage;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.SizeEstimator;
import dev.tuned.internal.stats.sample.Storage;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Measures the two sides of a join. */
public final class JoinSurvey implements Scales {
  /** Shuffled rows usually compress to about half, and AQE goes by the compressed size. */
  private static final double DECODED_PER_SHUFFLED_BYTE = 2;

  /** How to learn which keys are hot. */
  public enum Search {
    /** Not at all: the caller has named them. */
    NONE,
    /** From a cheap sample, or else not at all. */
    IF_CHEAP,
    /** From a cheap sample, or else from the first rows of the side itself. */
    ALWAYS
  }

  private final EquiJoin join;
  private final Both<JoinInput> inputs;
  private final Both<List<Scan>> scans;
  private final Both<Supplier<Optional<KeyCounts>>> samples;
  private final SparkSession spark;
  private final DataSize broadcastLimit;

  public JoinSurvey(EquiJoin join, Both<JoinInput> inputs) {
    this.join = join;
    this.inputs = inputs;
    scans = Both.of(side -> Lineage.of(inputs.on(side).rows().select(fingerprint(side))));
    samples =
        Both.of(
            side ->
                Suppliers.memoize(
                    () -> KeyCounts.sample(inputs.on(side).rows(), fingerprint(side))));
    spark = inputs.left().rows().sparkSession();
    broadcastLimit = Memory.of(spark).broadcastLimit();
  }

  /** Returns the rows that go into a side, from metadata, or NaN if that does not bound them. */
  double sourceRows(Side side) {
    return scans.on(side).isEmpty()
        ? Double.NaN
        : scans.on(side).stream().mapToDouble(scan -> scan.sourceRows().orElse(Double.NaN)).sum();
  }

  /** Returns whether metadata alone shows the join to be too small to look at. */
  public boolean isTiny() {
    Both<Double> rows = Both.of(this::sourceRows);
    return Stream.of(Side.values())
            .flatMap(side -> scans.on(side).stream())
            .noneMatch(Scan::multipliesRows)
        && !Double.isNaN(rows.left() + rows.right())
        && !JoinPlanner.mayPay(rows.left(), rows.right());
  }

  /**
   * Returns whether Spark broadcasts a side in which no key is frequent. Nothing is then shuffled
   * and no key multiplies, however the other side is skewed.
   */
  public boolean isLookup() {
    return JoinType.ofSql(join.type())
        .copyableSides()
        .filter(side -> inputs.on(side).isBroadcastBySpark())
        .anyMatch(
            side -> keys(side, Search.IF_CHEAP).topRows() < JoinPlanner.LEAST_PARTNERS_TO_EXPLODE);
  }

  public JoinFacts facts(Search search) {
    var conf = spark.sessionState().conf();
    boolean aqeSplits =
        Sessions.isAdaptive(spark)
            && Boolean.parseBoolean(spark.conf().get("spark.sql.adaptive.skewJoin.enabled"));
    String threshold =
        spark.conf().get("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes");
    return new JoinFacts(
        JoinType.ofSql(join.type()),
        join.hasOtherConditions(),
        Both.of(side -> profile(side, search)),
        Sessions.cores(spark),
        conf.autoBroadcastJoinThreshold() > 0 ? broadcastLimit : DataSize.ZERO,
        aqeSplits
            ? DECODED_PER_SHUFFLED_BYTE * DataSize.parse(threshold).bytes()
            : Double.POSITIVE_INFINITY);
  }

  private SideProfile profile(Side side, Search search) {
    JoinInput input = inputs.on(side);
    KeyCounts keys = keys(side, search);
    boolean broadcastBySpark = input.isBroadcastBySpark();
    // A side with many rows is large at any width, and then a guess will do.
    boolean widthMatters =
        search == Search.IF_CHEAP
            && keys.rows() > 0
            && !broadcastBySpark
            && keys.rows()
                    * (Shapes.leastRowBytes(input.rows().schema()) + HashJoins.BYTES_PER_ENTRY)
                <= broadcastLimit.bytes();
    SizeEstimate size = widthMatters ? SizeEstimator.estimate(input.rows()) : SizeEstimate.UNKNOWN;
    double rowBytes =
        size.size()
            .map(bytes -> (double) bytes.bytes() / Math.max(1, size.rows().orElseThrow()))
            .orElse(Shapes.guessedRowBytes(input.rows().schema()));
    return new SideProfile(
        keys,
        rowBytes,
        size.isKnown(),
        input.isRepeatable() && !input.keyCanFail()
            ? rereadCost(side, keys, rowBytes)
            : Double.POSITIVE_INFINITY,
        input.isGroupedByKey(),
        broadcastBySpark);
  }

  private KeyCounts keys(Side side, Search search) {
    Dataset<Row> rows = inputs.on(side).rows();
    if (search == Search.NONE) {
      double count = sourceRows(side);
      return new KeyCounts(Double.isNaN(count) ? 0 : count, 0, Map.of());
    }
    return samples
        .on(side)
        .get()
        .orElseGet(
            () ->
                search == Search.ALWAYS
                    ? KeyCounts.ofFirstRows(rows, fingerprint(side))
                    : KeyCounts.NONE);
  }

  /** Each read filters by key at the key's source, so only the other sources are shuffled twice. */
  private double rereadCost(Side side, KeyCounts keys, double rowBytes) {
    double cost = 0;
    for (Scan scan : scans.on(side)) {
      double perByte =
          switch (scan.storage().orElse(Storage.ROW_FILES)) {
            case MEMORY, CACHE, COLUMNAR_FILES -> 1;
            case ROW_FILES -> 8;
          };
      if (scan.isShuffled() && scan.schema().isEmpty()) {
        perByte += SideProfile.SHUFFLE;
      }
      cost += perByte * rowBytes * scan.sourceRows().orElse(keys.rows());
    }
    return cost;
  }

  @Override
  public boolean wholeFits(Side side) {
    return isSurelySmall(side)
        || Weigher.fitsInHashTable(inputs.on(side).rows(), broadcastLimit.bytes());
  }

  @Override
  public boolean keysFit(Side side, Set<Long> keys) {
    JoinInput input = inputs.on(side);
    return isSurelySmall(side)
        || (input.isGroupedByKey() && Shapes.variableColumns(input.rows().schema()) == 0)
        || Weigher.fitsInHashTable(
            input.rows().filter(input.keys().isAnyOf(keys)), broadcastLimit.bytes());
  }

  /** Returns whether a side's one source is small, in rows whose width cannot vary. */
  private boolean isSurelySmall(Side side) {
    double rowBytes = Shapes.fixedRowBytes(inputs.on(side).rows().schema()).orElse(Double.NaN);
    return scans.on(side).size() == 1
        && !scans.on(side).get(0).multipliesRows()
        && scans.on(side).get(0).likeness() == Scan.Likeness.SAME_ROWS
        && 4 * sourceRows(side) * (rowBytes + HashJoins.BYTES_PER_ENTRY) <= broadcastLimit.bytes();
  }

  private Column fingerprint(Side side) {
    return inputs.on(side).keys().fingerprint();
  }
}
