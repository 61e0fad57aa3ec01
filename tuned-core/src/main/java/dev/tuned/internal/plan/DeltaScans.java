package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.DeltaCall;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** Questions about a scan of a Delta table. They go by name, as Delta may be absent. */
public final class DeltaScans {
  /**
   * The table features that leave a data file plain Parquet, or whose effect shows in the scan's
   * columns. Features that only writers need never change what a reader sees.
   */
  private static final Set<String> PARQUET_FEATURES =
      Set.of(
          "columnMapping",
          "deletionVectors",
          "timestampNtz",
          "v2Checkpoint",
          "vacuumProtocolCheck");

  /** A later protocol may change how files are read without naming a feature. */
  private static final int MAX_READER_VERSION = 3;

  private DeltaScans() {}

  /**
   * Returns the rows in the files that Delta has picked for a prepared scan, less those that
   * deletion vectors hide. No job runs. Delta counts them whenever the scan has a filter on a data
   * column, and the checksum of a table of few files has them too.
   */
  public static OptionalLong rows(LogicalPlan leaf) {
    return Plans.filesOf(leaf)
        .flatMap(DeltaScans::preparedIndexOf)
        .map(index -> DeltaCall.PREPARED_SCAN.on(index))
        .flatMap(
            scan ->
                DeltaCall.LOGICAL_ROWS
                    .optionalOn(DeltaCall.SCANNED.on(scan))
                    .map(Long.class::cast)
                    .or(() -> rowsByChecksum(scan)))
        .map(OptionalLong::of)
        .orElse(OptionalLong.empty());
  }

  private static Optional<Long> rowsByChecksum(Object scan) {
    Optional<Object> listed =
        DeltaCall.CHECKSUM
            .optionalOn(DeltaCall.SCANNED_SNAPSHOT.on(scan))
            .flatMap(DeltaCall.ALL_FILES::optionalOn);
    if (listed.isEmpty()) {
      return Optional.empty();
    }
    Map<Object, Long> rows = new HashMap<>();
    for (Object file : Scala.list(listed.get(), Object.class)) {
      DeltaCall.LOGICAL_RECORDS
          .optionalOn(file)
          .ifPresent(count -> rows.put(DeltaCall.PATH.on(file), (Long) count));
    }
    List<Object> paths =
        DeltaCall.FILES.listOn(scan).stream().map(file -> DeltaCall.PATH.on(file)).toList();
    return rows.keySet().containsAll(paths)
        ? Optional.of(paths.stream().mapToLong(path -> rows.getOrDefault(path, 0L)).sum())
        : Optional.empty();
  }

  /**
   * Returns whether this is a query's scan of a Delta table whose files are known to be plain
   * Parquet. Streams, change feeds and the targets of Delta's commands have other indexes.
   */
  public static boolean isPlainParquet(HadoopFsRelation table) {
    return table.fileFormat().getClass().getSimpleName().equals("DeltaParquetFileFormat")
        && preparedIndexOf(table)
            .map(index -> DeltaCall.PROTOCOL.on(index))
            .filter(
                protocol ->
                    (Integer) DeltaCall.MIN_READER_VERSION.on(protocol) <= MAX_READER_VERSION
                        && PARQUET_FEATURES.containsAll(
                            DeltaCall.READER_FEATURE_NAMES.listOn(protocol)))
            .isPresent();
  }

  /**
   * Returns whether a prepared scan reads nothing but the table's own columns. Deletion vectors,
   * row tracking and {@code _metadata} each add a column that only Delta's reader can fill.
   */
  public static boolean readsOnlyTableColumns(HadoopFsRelation table, List<Attribute> columns) {
    return preparedIndexOf(table)
        .map(DeltaScans::snapshotOf)
        .map(snapshot -> Set.of(((StructType) DeltaCall.SCHEMA.on(snapshot)).fieldNames()))
        .filter(
            names ->
                columns.stream()
                    .allMatch(
                        it ->
                            names.contains(it.name()) && !it.metadata().contains("__metadata_col")))
        .isPresent();
  }

  private static Optional<FileIndex> preparedIndexOf(HadoopFsRelation table) {
    return Optional.of(NarrowedIndex.original(table.location()))
        .filter(index -> index.getClass().getSimpleName().equals("PreparedDeltaFileIndex"));
  }

  /** Returns the table's identity and the version that a query would read now. */
  public static Optional<Object> versionOf(LogicalPlan leaf) {
    return unpinnedIndexOf(leaf).map(index -> identityOf(Call.DELTA_SNAPSHOT.on(index)));
  }

  /**
   * Returns the table's folder, identity and version, if the scan lists whole partitions of it by a
   * query of the log. Without a filter on a data column it needs none, and a limit may have cut it
   * short.
   */
  public static Optional<Object> pinnedVersionOf(HadoopFsRelation table) {
    return preparedIndexOf(table)
        .filter(index -> !(table.location() instanceof NarrowedIndex) && hasDataFilter(index))
        .map(index -> List.of(folderOf(index), identityOf(snapshotOf(index))));
  }

  private static boolean hasDataFilter(FileIndex prepared) {
    Object scan = DeltaCall.PREPARED_SCAN.on(prepared);
    return DeltaCall.ALL_FILTERS.listOn(scan).size()
        > DeltaCall.PARTITION_FILTERS.listOn(scan).size();
  }

  private static Object snapshotOf(FileIndex prepared) {
    return DeltaCall.SCANNED_SNAPSHOT.on(DeltaCall.PREPARED_SCAN.on(prepared));
  }

  private static Object identityOf(Object snapshot) {
    return List.of(
        Call.DELTA_ID.on(Call.DELTA_METADATA.on(snapshot)), Call.DELTA_VERSION.on(snapshot));
  }

  /** Returns the folder of the Delta table that the leaf reads, or stands for in a write. */
  public static Optional<Object> tableOf(LogicalPlan leaf) {
    return ownerOfLog(leaf).map(DeltaScans::folderOf);
  }

  /** Returns whether this thread is writing to the table that the leaf reads. */
  public static boolean isInTransaction(LogicalPlan leaf) {
    Optional<Object> index = unpinnedIndexOf(leaf);
    if (index.isEmpty()) {
      return false;
    }
    return Scala.optional((Option<?>) Call.DELTA_ACTIVE_TRANSACTION.onObjectBeside(index.get()))
        .filter(active -> folderOf(active).equals(folderOf(index.get())))
        .isPresent();
  }

  /**
   * Returns whether the plan has a scan that takes whichever version is the latest when it runs.
   */
  public static boolean hasUnpinnedScan(LogicalPlan plan) {
    return Plans.leaves(plan).stream().anyMatch(leaf -> unpinnedIndexOf(leaf).isPresent());
  }

  private static Optional<Object> unpinnedIndexOf(LogicalPlan leaf) {
    return ownerOfLog(leaf).filter(it -> it.getClass().getSimpleName().equals("TahoeLogFileIndex"));
  }

  private static Optional<Object> ownerOfLog(LogicalPlan leaf) {
    Optional<Object> owner =
        leaf instanceof DataSourceV2Relation relation
            ? Optional.of(relation.table())
            : Plans.filesOf(leaf).<Object>map(HadoopFsRelation::location);
    return owner.filter(it -> Call.DELTA_LOG.isIn(it));
  }

  private static Object folderOf(Object ownerOfLog) {
    return Call.DELTA_DATA_PATH.on(Call.DELTA_LOG.on(ownerOfLog));
  }

  /**
   * Marks a pre-CBO rule that leaves files out of Delta's scans. It must see a plan before a Bloom
   * filter or an aggregate is put between a scan and its join, so {@link #prepared} applies it.
   */
  public interface SkipsFiles {}

  /**
   * Lets Delta pin its tables' versions and skip their files now, and not later in the same batch
   * of rules. Until then a scan has the size of the whole table, and listing its files runs a job.
   */
  public static LogicalPlan prepared(SparkSession spark, LogicalPlan plan) {
    return Plans.leaves(plan).stream().anyMatch(leaf -> ownerOfLog(leaf).isPresent())
        ? applyEarly(spark, pinned(spark, plan), SkipsFiles.class::isInstance)
        : plan;
  }

  /** As {@link #prepared}, but by Delta's own rule alone. */
  public static LogicalPlan pinned(SparkSession spark, LogicalPlan plan) {
    return hasUnpinnedScan(plan)
        ? applyEarly(
            spark, plan, rule -> rule.getClass().getSimpleName().equals("PrepareDeltaScan"))
        : plan;
  }

  @SuppressWarnings("unchecked")
  private static LogicalPlan applyEarly(
      SparkSession spark, LogicalPlan plan, Predicate<Object> isWanted) {
    LogicalPlan result = plan;
    for (Object rule : Getter.PRE_CBO_RULES.of(spark.sessionState().optimizer())) {
      if (isWanted.test(rule)) {
        result = ((Rule<LogicalPlan>) rule).apply(result);
      }
    }
    return result;
  }
}
