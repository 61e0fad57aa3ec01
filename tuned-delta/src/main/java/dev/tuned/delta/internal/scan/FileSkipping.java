package dev.tuned.delta.internal.scan;

import dev.tuned.delta.internal.scan.FileBounds.Bounds;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.NativePlans;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedRule;
import dev.tuned.size.DataSize;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.delta.actions.AddFile;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.datasources.PruneFileSourcePartitions;
import org.apache.spark.sql.types.StructField;

/**
 * Leaves out of a join those files of a Delta table whose statistics rule out all the keys of the
 * other side.
 *
 * <pre>
 * Join (t.id = k.id)       becomes   Join (t.id = k.id)
 * :- Scan t, 400 files               :- Scan t, 3 files
 * +- k                               +- k
 * </pre>
 *
 * <p>It is right where a row without a match has no effect, and the keys are the same when they are
 * read twice. The join then gives exactly the rows that it would have given.
 *
 * <p>Delta finds the files of a MERGE by such a join. By then it has stored the source or pinned
 * its version, so the keys are those of the very rows that it joins. It has also put all the files
 * into its transaction's read set, so it sees the same conflicts with other writers.
 */
public final class FileSkipping extends TunedRule<LogicalPlan> implements DeltaScans.SkipsFiles {
  /** Reading the keys takes a job, in whose time Spark would read about this much. */
  private static final long MIN_BYTES_FOR_A_JOIN = 32 << 20;

  /** A MERGE does more with each row than read it. */
  private static final long MIN_BYTES_FOR_A_MERGE = 8 << 20;

  /** Opening a file takes about as long as reading this much. */
  private static final long BYTES_TO_OPEN_A_FILE = 256 << 10;

  /** Keeps the loss small if the keys turn out to lie all over the table. */
  private static final double MAX_KEY_BYTES_SHARE = 1.0 / 32;

  private static final long KEY_BYTES_THAT_COST_NOTHING = 1 << 20;

  /** If one key may be in more of the files than this, a few keys are in all of them. */
  private static final double MAX_SHARE_FOR_ONE_KEY = 0.6;

  /** The rule meets a plan several times, and reads its keys only the first time. */
  private static final TreeNodeTag<Boolean> CONSIDERED = new TreeNodeTag<>("tuned.fileSkipping");

  private final boolean isForMerges;

  private FileSkipping(SparkSession spark, RuleName name) {
    super(spark, name);
    this.isForMerges = name == RuleName.MERGE_SKIPPING;
  }

  public static FileSkipping forJoins(SparkSession spark) {
    return new FileSkipping(spark, RuleName.JOIN_SKIPPING);
  }

  public static FileSkipping forMerges(SparkSession spark) {
    return new FileSkipping(spark, RuleName.MERGE_SKIPPING);
  }

  @Override
  protected LogicalPlan rewrite(LogicalPlan plan) {
    boolean hasKeys =
        plan.containsPattern(TreePattern.JOIN())
            || plan.containsPattern(TreePattern.PLAN_EXPRESSION());
    if (!hasKeys
        || plan.isStreaming()
        || !Switches.appliesToEveryQuery(spark)
        || !trustsStatistics()) {
      return plan;
    }
    LogicalPlan pinned = DeltaScans.pinned(spark, plan);
    if (scansIn(pinned).allMatch(leaf -> leaf.getTagValue(CONSIDERED).isDefined())) {
      return pinned;
    }
    // Until it is pruned, a partitioned table of the catalog has no fixed list of files.
    LogicalPlan narrowed = skipBelow(PruneFileSourcePartitions.apply(pinned));
    scansIn(narrowed).forEach(leaf -> leaf.setTagValue(CONSIDERED, true));
    return narrowed;
  }

  private Stream<LogicalPlan> scansIn(LogicalPlan plan) {
    return Plans.leaves(plan).stream().filter(leaf -> scanOf(leaf).isPresent());
  }

  private boolean trustsStatistics() {
    return Boolean.parseBoolean(
        spark.conf().get("spark.databricks.delta.stats.skipping", "true").strip());
  }

  private Optional<PinnedScan> scanOf(LogicalPlan leaf) {
    return isForMerges ? PinnedScan.ofTarget(leaf) : PinnedScan.ofQuery(leaf);
  }

  private LogicalPlan skipBelow(LogicalPlan operator) {
    LogicalPlan narrowed = operator;
    for (KeyMatch match : matchesOf(operator)) {
      LogicalPlan input =
          KeyLineage.rewriteScans(
              Plans.children(narrowed).get(match.input()),
              match.key(),
              (leaf, column) ->
                  scanOf(leaf).flatMap(scan -> skip(scan, column, match, operator)).orElse(leaf));
      narrowed = KeyLineage.withInput(narrowed, match.input(), input);
    }
    return narrowed.mapChildren(this::skipBelow);
  }

  private List<KeyMatch> matchesOf(LogicalPlan operator) {
    List<KeyMatch> matches =
        !isForMerges || searchesTarget(operator) ? KeyMatch.of(operator) : List.of();
    // A filter's other conditions meet every row, where a join's meet only the matches.
    return operator instanceof Filter && !matches.isEmpty() && KeyLineage.needsEveryRow(operator)
        ? List.of()
        : matches;
  }

  /** The later joins of a MERGE read only the files in which this one has found a match. */
  private static boolean searchesTarget(LogicalPlan operator) {
    return operator instanceof Join join
        && (join.joinType().equals(LeftAnti$.MODULE$)
            || Plans.output(join.right()).stream()
                .anyMatch(column -> KeyLineage.MERGE_COLUMNS.contains(column.name())));
  }

  /** The cheapest test comes first: sizes, then the log's statistics, and only then the keys. */
  private Optional<LogicalPlan> skip(
      PinnedScan scan, Attribute key, KeyMatch match, LogicalPlan operator) {
    List<AddFile> files = scan.remainingFiles();
    Optional<StructField> column =
        FileBounds.field(scan.snapshot().schema(), key.name())
            .filter(it -> it.dataType().equals(key.dataType()) && SortKeys.supports(it.dataType()));
    if (files.size() < 2 || column.isEmpty() || !(isForced() || isWorthAJob(files))) {
      return Optional.empty();
    }
    List<KeySource> sources =
        KeySource.of(match.other(), match.otherKey(), match.nullMatches()).orElse(List.of());
    if (sources.isEmpty() || !sources.stream().allMatch(it -> it.isRepeatable(spark))) {
      return Optional.empty();
    }
    if (!isForced()
        && (!areCheapToRead(sources, files)
            || sparkPrunes(scan, column.get(), sources, operator))) {
      return Optional.empty();
    }
    KeyRanges ranges = rangesOf(scan, column.get(), files);
    if (!isForced() && ranges.shareForOneKey() > MAX_SHARE_FOR_ONE_KEY) {
      return Optional.empty();
    }
    // If an earlier join's keys change, files come back that these keys were never tested against.
    Listings listings =
        Listings.of(Stream.concat(Stream.of(scan.leaf()), sources.stream().map(KeySource::leaf)));
    // Comet fixes a scan's files when it is planned, so they could not come back for later keys.
    if (!isForMerges && listings.canChange() && NativePlans.isOn(spark)) {
      return Optional.empty();
    }
    return Jobs.measure(spark, "reading a join's keys", () -> rangesOfKeys(sources, ranges, match))
        .map(hit -> ranges.filesIn(hit).mapToObj(files::get).toList())
        .map(kept -> kept.isEmpty() ? smallestOf(files) : kept)
        .map(kept -> listings.canChange() ? withAVector(kept, files) : kept)
        .filter(kept -> kept.size() < files.size())
        .map(
            kept -> {
              announceSkip(key, kept, files);
              // The size stays, so that Spark broadcasts nothing that it would not have before.
              return scan.narrowedTo(kept, scan.index().sizeInBytes(), listings);
            });
  }

  private boolean isWorthAJob(List<AddFile> files) {
    return PinnedScan.bytes(files) + files.size() * BYTES_TO_OPEN_A_FILE
        >= (isForMerges ? MIN_BYTES_FOR_A_MERGE : MIN_BYTES_FOR_A_JOIN);
  }

  /** A MERGE shuffles the source that it has stored twice, so one more read of it is little. */
  private boolean areCheapToRead(List<KeySource> sources, List<AddFile> files) {
    return sources.stream()
            .filter(source -> !(isForMerges && source.leaf() instanceof LogicalRDD))
            .mapToDouble(KeySource::bytes)
            .sum()
        <= Math.max(KEY_BYTES_THAT_COST_NOTHING, MAX_KEY_BYTES_SHARE * PinnedScan.bytes(files));
  }

  /** Dynamic partition pruning takes the same keys from the join's own broadcast, at no cost. */
  private boolean sparkPrunes(
      PinnedScan scan, StructField column, List<KeySource> sources, LogicalPlan operator) {
    return !isForMerges
        && FileBounds.isPartitionColumn(scan.snapshot(), column)
        && sources.stream().anyMatch(KeySource::isFiltered)
        && conf().dynamicPartitionPruningEnabled()
        && operator instanceof Join join
        && Broadcasts.isChosen(join, conf());
  }

  private KeyRanges rangesOf(PinnedScan scan, StructField column, List<AddFile> files) {
    Map<String, Bounds> bounds = FileBounds.of(spark, scan.snapshot(), column);
    return new KeyRanges(
        files.stream().map(file -> bounds.getOrDefault(file.path(), Bounds.UNKNOWN)).toList(),
        files.stream().mapToLong(AddFile::size).toArray());
  }

  private BitSet rangesOfKeys(List<KeySource> sources, KeyRanges ranges, KeyMatch match) {
    BitSet hit = new BitSet();
    sources.forEach(source -> hit.or(source.rangesOfKeys(spark, ranges, match.nullMatches())));
    return hit;
  }

  /** With no file at all, Spark would not run the other side, in which MERGE counts its rows. */
  private static List<AddFile> smallestOf(List<AddFile> files) {
    return List.of(Collections.min(files, Comparator.comparingLong(AddFile::size)));
  }

  /**
   * Delta filters deleted rows only in a scan that has a deletion vector when it is planned. If the
   * keys then change, the scan gets all its files back, and must have that filter.
   */
  private static List<AddFile> withAVector(List<AddFile> kept, List<AddFile> files) {
    List<AddFile> withVectors = files.stream().filter(PinnedScan::hasVector).toList();
    return withVectors.isEmpty() || kept.stream().anyMatch(PinnedScan::hasVector)
        ? kept
        : Stream.concat(kept.stream(), smallestOf(withVectors).stream()).toList();
  }

  private void announceSkip(Attribute key, List<AddFile> kept, List<AddFile> files) {
    announce(
        "SKIP " + (files.size() - kept.size()) + " of " + files.size() + " files",
        "by the statistics of %s, only %s of %s can hold the other side's keys"
            .formatted(
                key.name(),
                DataSize.ofBytes(PinnedScan.bytes(kept)),
                DataSize.ofBytes(PinnedScan.bytes(files))));
  }
}
