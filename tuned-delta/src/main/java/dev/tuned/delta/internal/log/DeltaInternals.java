package dev.tuned.delta.internal.log;

import static org.apache.spark.sql.functions.col;

import dev.tuned.delta.FileCount;
import dev.tuned.internal.runtime.Obstacles;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.analysis.ResolvedTable;
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute;
import org.apache.spark.sql.catalyst.analysis.UnresolvedTable;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.parser.ParseException;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.delta.DeltaColumnMapping;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.catalog.DeltaTableV2;
import org.apache.spark.sql.delta.commands.VacuumCommand$;
import org.apache.spark.sql.delta.skipping.clustering.ClusteredTableUtils;
import org.apache.spark.sql.delta.skipping.clustering.ClusteringColumnInfo$;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** One version of a table. Only it and {@link LogFiles} touch Delta's internals or Scala. */
public final class DeltaInternals {
  private final SparkSession session;
  private final DeltaTableV2 table;
  private final Snapshot snapshot;

  private DeltaInternals(SparkSession session, DeltaTableV2 table) {
    this.session = session;
    this.table = table;
    this.snapshot = table.update();
  }

  /** Finds a table, by the name or path that SQL's OPTIMIZE would take. */
  public static DeltaInternals latest(SparkSession session, String reference) {
    String problem = reference + " is not a Delta table";
    String remedy = "Give a table's name, or the folder that holds its _delta_log.";
    LogicalPlan plan;
    try {
      LogicalPlan command = session.sessionState().sqlParser().parsePlan("OPTIMIZE " + reference);
      plan =
          session
              .sessionState()
              .analyzer()
              .execute((LogicalPlan) LateBinding.call(command, "child"));
    } catch (AnalysisException e) {
      // Spark 3.5 has no lasting error class for this.
      if (e.getSimpleMessage().contains("expects a table")) {
        throw new OtherKindOfTable(problem + " but a view. Name the table that it reads.");
      }
      throw new IllegalArgumentException(problem + ". " + remedy, e);
    }
    if (plan instanceof ResolvedTable resolved) {
      if (!(resolved.table() instanceof DeltaTableV2 table)) {
        throw new OtherKindOfTable(
            problem + " but of another format. CONVERT TO DELTA turns Parquet into one.");
      }
      if (!table.hasPartitionFilters()) {
        DeltaInternals latest = new DeltaInternals(session, table);
        if (latest.version() >= 0) {
          return latest;
        }
      }
    }
    throw new IllegalArgumentException(
        plan instanceof UnresolvedTable
            ? problem + ": no table has that name. Check the database, or use forPath for a folder."
            : problem + ". " + remedy);
  }

  /** Returns the same table as it is now. */
  public DeltaInternals latest() {
    return new DeltaInternals(session, table);
  }

  /** Runs the work with a copy of the session as the active one, which is where Delta looks. */
  static <T> T inCopyOf(
      SparkSession spark, Map<String, String> settings, Function<SparkSession, T> work) {
    SparkSession copy = copyOf(spark);
    settings.forEach((key, value) -> copy.conf().set(key, value));
    Option<SparkSession> active = SparkSession.getActiveSession();
    SparkSession.setActiveSession(copy);
    try {
      return work.apply(copy);
    } finally {
      SparkSession.clearActiveSession();
      optional(active).ifPresent(SparkSession::setActiveSession);
    }
  }

  /**
   * Spark 4 gives each new session a class loader, and so compiles every query again. A session
   * without classes of its own needs none, but the setting only counts from the next copy on.
   */
  private static SparkSession copyOf(SparkSession spark) {
    SparkSession copy = (SparkSession) LateBinding.call(spark, "cloneSession");
    if (LateBinding.find(spark, "artifactManager").isEmpty()) {
      return copy;
    }
    Object artifacts = LateBinding.call(spark, "artifactManager");
    if (LateBinding.find(artifacts, "sessionArtifactAdded").isEmpty()
        || ((AtomicBoolean) LateBinding.call(artifacts, "sessionArtifactAdded")).get()) {
      return copy;
    }
    copy.conf().set("spark.sql.artifact.isolation.enabled", false);
    return (SparkSession) LateBinding.call(copy, "cloneSession");
  }

  static boolean understandsOptimize(SparkSession spark) {
    try {
      return spark.sessionState().sqlParser().parsePlan("OPTIMIZE t") != null;
    } catch (ParseException e) {
      return false;
    }
  }

  /** Splits a name at its dots, minding backticks. */
  public static List<String> nameParts(String name) {
    try {
      return strings(LateBinding.call(parseName(name.strip()), "nameParts"));
    } catch (AnalysisException e) {
      throw new IllegalArgumentException(
          "Not a name: '" + name + "'. Put backticks round each part that holds a dot.", e);
    }
  }

  private static Object parseName(String name) throws AnalysisException {
    return UnresolvedAttribute.quotedString(name);
  }

  static Configuration hadoop(SparkSession spark) {
    return spark.sessionState().newHadoopConf();
  }

  static String physicalName(StructField field) {
    return DeltaColumnMapping.getPhysicalName(field);
  }

  public static boolean isOrderable(DataType type) {
    return RowOrdering.isOrderable(type);
  }

  public SparkSession session() {
    return session;
  }

  /** Returns SQL that names this table whatever the current catalog and database are. */
  public String reference() {
    if (table.catalogTable().isEmpty()) {
      return Sql.path(table.deltaLog().dataPath());
    }
    TableIdentifier name = table.catalogTable().get().identifier();
    return Sql.name(
        Stream.of(optional(name.catalog()), optional(name.database()), Optional.of(name.table()))
            .flatMap(Optional::stream)
            .toList());
  }

  /** As {@link #reference}, for the statements that take no path in quotes. */
  public String name() {
    return table.catalogTable().isEmpty()
        ? Sql.name(List.of("delta", table.deltaLog().dataPath().toString()))
        : reference();
  }

  public long version() {
    return snapshot.version();
  }

  public Configuration hadoop() {
    return table.deltaLog().newDeltaHadoopConf();
  }

  public StructType schema() {
    return snapshot.metadata().schema();
  }

  /** Returns the schema of an earlier version, unless the log can no longer rebuild it. */
  Optional<StructType> schemaAt(long version) {
    try {
      Object past = LateBinding.call(table.deltaLog(), "getSnapshotAt", version);
      return Optional.of(((Snapshot) past).metadata().schema());
    } catch (Exception e) {
      // Delta reports a truncated log with several types, checked ones among them.
      Obstacles.rethrowCancellation(e);
      return Optional.empty();
    }
  }

  public StructType partitionSchema() {
    return snapshot.metadata().partitionSchema();
  }

  /** Returns the columns for which writers collect statistics. */
  public StructType statisticsSchema() {
    return snapshot.statCollectionLogicalSchema();
  }

  Optional<String> property(String key) {
    return optional(snapshot.metadata().configuration().get(key));
  }

  boolean mapsColumns() {
    return !snapshot.metadata().columnMappingMode().name().equals("none");
  }

  /** Returns whether this is a clustered table, even one that is now clustered by nothing. */
  public boolean supportsClustering() {
    return ClusteredTableUtils.isSupported(snapshot.protocol());
  }

  public List<String> clusteringColumns() {
    return strings(
        LateBinding.call(ClusteringColumnInfo$.MODULE$, "extractLogicalNames", snapshot));
  }

  public Duration retention() {
    return Duration.ofMillis(DeltaLog.tombstoneRetentionMillis(snapshot.metadata()));
  }

  /** Returns the log's add action for each live file. */
  Dataset<Row> files() {
    return snapshot.stateDF().where(col("add").isNotNull()).select("add.*");
  }

  public FileCount total() {
    return optional(snapshot.checksumOpt())
        .map(checksum -> FileCount.of(checksum.numFiles(), checksum.tableSizeBytes()))
        .orElseGet(() -> FileCount.of(snapshot.numOfFiles(), snapshot.sizeInBytes()));
  }

  /** Returns the size of the checkpoint and the commits from which this version is rebuilt. */
  long logBytes() {
    return snapshot.checkpointSizeInBytes() + snapshot.deltaFileSizeInBytes();
  }

  public LogFiles log() {
    return new LogFiles(table.deltaLog(), snapshot);
  }

  /** Returns the paths that Delta's VACUUM would delete. SQL's dry run collects them all. */
  public Dataset<?> vacuumCandidates() {
    return vacuum(true, Option.empty());
  }

  /** Runs Delta's VACUUM, at the table's retention, as if there were no files but these. */
  public void vacuum(Dataset<Row> inventory) {
    vacuum(false, Option.apply(inventory));
  }

  private Dataset<?> vacuum(boolean dryRun, Option<Dataset<Row>> inventory) {
    Object command = VacuumCommand$.MODULE$;
    Class<?> wanted = LateBinding.find(command, "gc").orElseThrow().getParameterTypes()[1];
    Object target = wanted.isInstance(table) ? table : table.deltaLog();
    Option<String> type = Option.apply("FULL");
    return (Dataset<?>)
        LateBinding.call(command, "gc", session, target, dryRun, Option.empty(), inventory, type);
  }

  private static <T> Optional<T> optional(Option<T> option) {
    return Optional.ofNullable(option.isEmpty() ? null : option.get());
  }

  private static List<String> strings(Object sequence) {
    List<String> strings = new ArrayList<>();
    ((scala.collection.Iterable<?>) sequence).foreach(item -> strings.add((String) item));
    return List.copyOf(strings);
  }
}
