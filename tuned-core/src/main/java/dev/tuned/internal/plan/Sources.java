package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationDef;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitioningAwareFileIndex;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import scala.Tuple2;

/**
 * Tells whether a source gives the same rows when one query reads it twice, or reads it with other
 * columns or filters. Many do not: JDBC and RDDs can change between reads, and CSV and JSON drop or
 * null a malformed row only if the bad field is among those that are read.
 *
 * <p>This class lists what is known to be safe, so a source that it does not know can change.
 */
public final class Sources {
  /** What a second read of a source gives. */
  public enum Reread {
    /** The same rows, whichever columns and filters it has. */
    SAME_ROWS,
    /** The same rows, but only if it has the same columns and filters. */
    SAME_ROWS_IF_READ_ALIKE,
    /** Any rows. */
    UNKNOWN
  }

  private static final Set<String> CONSTANT_LEAVES =
      Set.of("CommandResult", "EmptyRelation", "LocalRelation", "OneRowRelation", "Range");

  /** Like Parquet and ORC, these formats have no malformed rows to drop or to null. */
  private static final Set<String> EXACT_FORMATS =
      Set.of("AvroFileFormat", "BinaryFileFormat", "TextFileFormat");

  private static final Set<String> PARSED_FORMATS =
      Set.of("CSVFileFormat", "JsonFileFormat", "XmlFileFormat");

  private Sources() {}

  /**
   * Returns whether every leaf of an analyzed or optimized plan, and of its subqueries, gives
   * {@link Reread#SAME_ROWS}. The operators above the leaves are not considered.
   */
  public static boolean giveSameRows(SparkSession spark, LogicalPlan plan) {
    return giveSameRows(spark, plan, leaf -> false);
  }

  /** As above, where the caller holds some further leaves to one version of their table. */
  static boolean giveSameRows(
      SparkSession spark, LogicalPlan plan, Predicate<LogicalPlan> isPinned) {
    return !refersOutside(plan)
        && Plans.nodes(plan).stream()
            .filter(node -> !(node instanceof CTERelationRef))
            .allMatch(
                node -> {
                  return Plans.children(node).isEmpty()
                      ? reread(spark, node) == Reread.SAME_ROWS || isPinned.test(node)
                      : Plans.subqueries(node).stream()
                          .allMatch(subquery -> giveSameRows(spark, subquery));
                });
  }

  /**
   * Returns whether Spark may yet hand an aggregate of the plan to a V2 table, such as JDBC's.
   * Iceberg takes none that has keys or a sum.
   */
  public static boolean mayTakeOverAggregates(LogicalPlan plan) {
    return Plans.leaves(plan).stream()
        .anyMatch(it -> it instanceof DataSourceV2Relation && !IcebergTables.isUnplanned(it));
  }

  /** Returns what a second read of one leaf gives, within one query. */
  public static Reread reread(SparkSession spark, LogicalPlan leaf) {
    Optional<HadoopFsRelation> files = Plans.filesOf(leaf);
    if (files.isPresent()) {
      return isListedOnce(spark, files.get().location())
          ? rereadSameFiles(spark, files.get())
          : Reread.UNKNOWN;
    }
    boolean constant =
        CONSTANT_LEAVES.contains(leaf.nodeName())
            || (leaf instanceof LogicalRDD stored
                && (stored.rdd().isCheckpointed() || RowFiles.isSnapshot(stored.rdd())));
    return constant && !leaf.isStreaming() ? Reread.SAME_ROWS : Reread.UNKNOWN;
  }

  /** Returns whether a scan of the files gives the same rows whichever columns it reads. */
  static boolean hasIndependentColumns(SparkSession spark, HadoopFsRelation files) {
    return rereadSameFiles(spark, files) == Reread.SAME_ROWS;
  }

  /**
   * A folder is listed once for a Dataset, and Delta pins one version of a table for a query. A
   * partitioned table of the catalog is listed again for each scan, unless a filter has pruned it.
   */
  private static boolean isListedOnce(SparkSession spark, FileIndex index) {
    return switch (NarrowedIndex.original(index).getClass().getSimpleName()) {
      case "PreparedDeltaFileIndex" -> true;
      case "TahoeLogFileIndex" ->
          Boolean.parseBoolean(spark.conf().get("spark.databricks.delta.stats.skipping", "true"));
      default -> index instanceof PartitioningAwareFileIndex;
    };
  }

  /** How far a read gets in a damaged file depends on its columns, and on when it runs. */
  private static boolean skipsBadFiles(SparkSession spark, HadoopFsRelation files) {
    return Set.of("ignoreCorruptFiles", "ignoreMissingFiles").stream()
        .map(key -> option(files, key, spark.conf().get("spark.sql.files." + key)))
        .anyMatch(value -> Boolean.parseBoolean(value.strip()));
  }

  /** Returns what a second read gives, if it is known to have the same list of files. */
  public static Reread rereadSameFiles(SparkSession spark, HadoopFsRelation files) {
    if (skipsBadFiles(spark, files)) {
      return Reread.UNKNOWN;
    }
    String format = files.fileFormat().getClass().getSimpleName();
    if (files.fileFormat() instanceof ParquetFileFormat
        || files.fileFormat() instanceof OrcFileFormat
        || EXACT_FORMATS.contains(format)
        || (format.equals("CSVFileFormat") && nullsOnlyBadFields(spark, files))) {
      return Reread.SAME_ROWS;
    }
    return PARSED_FORMATS.contains(format) ? Reread.SAME_ROWS_IF_READ_ALIKE : Reread.UNKNOWN;
  }

  /** JSON has no such mode, as a bad array or a line that is cut short nulls other fields too. */
  private static boolean nullsOnlyBadFields(SparkSession spark, HadoopFsRelation csv) {
    String corrupt =
        option(
            csv,
            "columnNameOfCorruptRecord",
            spark.conf().get("spark.sql.columnNameOfCorruptRecord"));
    return option(csv, "mode", "permissive").toLowerCase(Locale.ROOT).equals("permissive")
        && Boolean.parseBoolean(option(csv, "enforceSchema", "true"))
        && csv.dataSchema().getFieldIndex(corrupt).isEmpty();
  }

  private static String option(HadoopFsRelation files, String key, String otherwise) {
    Map<String, String> options = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    Scala.list(files.options(), Object.class).stream()
        .map(entry -> (Tuple2<?, ?>) entry)
        .filter(entry -> entry._2() != null)
        .forEach(entry -> options.put((String) entry._1(), (String) entry._2()));
    return options.getOrDefault(key, otherwise);
  }

  /** Returns whether the plan reads a WITH query that it does not define. */
  static boolean refersOutside(LogicalPlan plan) {
    var nodes = Plans.nodes(plan);
    return nodes.stream()
        .anyMatch(
            node ->
                node instanceof CTERelationRef reference
                    && nodes.stream()
                        .noneMatch(
                            it ->
                                it instanceof CTERelationDef def && def.id() == reference.cteId()));
  }
}
