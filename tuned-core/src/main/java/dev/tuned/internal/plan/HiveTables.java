package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.runtime.Guard;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.InMemoryFileIndex;
import org.apache.spark.sql.execution.datasources.csv.CSVFileFormat;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import scala.Option;

/**
 * The tables that Spark reads through a Hive SerDe. Each scan lists such a table anew, so no rule
 * reads one twice.
 */
public final class HiveTables {
  private static final String TEXT = "LazySimpleSerDe TextInputFormat";
  private static final String PARQUET = "ParquetHiveSerDe MapredParquetInputFormat";
  private static final String ORC = "OrcSerde OrcInputFormat";

  /** Spark lists only those that are left at run time, which after a join may be a single one. */
  private static final int MAX_PARTITIONS = 500;

  private static final PerLeaf<LogicalPlan> AS_FILES = new PerLeaf<>();

  private HiveTables() {}

  /**
   * Returns whether the leaf is a SerDe table of delimited text, Parquet or ORC. Any other SerDe
   * may be the user's own code, or a way into a database.
   */
  public static boolean isOfFiles(LogicalPlan leaf) {
    return leaf instanceof HiveTableRelation hive
        && Set.of(TEXT, PARQUET, ORC).contains(formatOf(hive.tableMeta().storage()));
  }

  private static String formatOf(CatalogStorageFormat storage) {
    return nameInHive(storage.serde()) + " " + nameInHive(storage.inputFormat());
  }

  private static String nameInHive(Option<String> className) {
    return Scala.optional(className)
        .filter(name -> name.startsWith("org.apache.hadoop."))
        .map(name -> name.substring(name.lastIndexOf('.') + 1))
        .orElse("");
  }

  /**
   * Returns the same columns, read by Spark's own reader from the partitions that the conjuncts
   * leave. That is only for measuring, as the two readers differ over escapes and odd values.
   *
   * @return the leaf itself, if its files are not to be measured
   */
  public static LogicalPlan asFiles(
      SparkSession spark, LogicalPlan leaf, List<Expression> conjuncts) {
    if (!isOfFiles(leaf)) {
      return leaf;
    }
    CatalogTable table = ((HiveTableRelation) leaf).tableMeta();
    Set<ExprId> partitionColumns =
        Expressions.ids(
            Plans.output(leaf).stream()
                .filter(it -> table.partitionSchema().getFieldIndex(it.name()).isDefined())
                .toList());
    List<Expression> pruning =
        conjuncts.stream()
            .filter(it -> it.deterministic() && !Expressions.isOpaque(it))
            .filter(it -> partitionColumns.containsAll(Expressions.inputs(it)))
            .toList();
    return AS_FILES.get(
        leaf,
        pruning,
        () ->
            Guard.attempt("listing a Hive table", () -> listed(spark, table, pruning))
                .flatMap(it -> it)
                .map(index -> filesOf(spark, leaf, index))
                .orElse(leaf));
  }

  /** Returns the partitions that pass the filters, by a request to the metastore. */
  public static List<CatalogTablePartition> partitions(
      SparkSession spark, CatalogTable table, List<Expression> filters) {
    return Scala.list(
        Call.LIST_PARTITIONS_BY_FILTER.on(
            spark.sessionState().catalog(), table.identifier(), Scala.seq(filters)),
        CatalogTablePartition.class);
  }

  private static Optional<InMemoryFileIndex> listed(
      SparkSession spark, CatalogTable table, List<Expression> pruning) {
    if (table.partitionSchema().size() > 0
        && partitions(spark, table, pruning).size() > MAX_PARTITIONS) {
      return Optional.empty();
    }
    Object index =
        Call.FILTER_PARTITIONS.on(new CatalogFileIndex(spark, table, 0), Scala.seq(pruning));
    return Optional.of((InMemoryFileIndex) index).filter(it -> !hasSubfolders(it));
  }

  /** Hive may read the files in them, and Spark's reader does not. */
  private static boolean hasSubfolders(InMemoryFileIndex index) {
    Set<String> roots =
        Getter.ROOT_PATHS.of(index).stream()
            .map(root -> root.toUri().getPath())
            .collect(Collectors.toSet());
    return Scala.map(index.leafDirToChildrenFiles(), Path.class, Object.class).keySet().stream()
        .anyMatch(folder -> !roots.contains(folder.toUri().getPath()));
  }

  private static LogicalPlan filesOf(SparkSession spark, LogicalPlan leaf, FileIndex index) {
    CatalogTable table = ((HiveTableRelation) leaf).tableMeta();
    String stored = formatOf(table.storage());
    FileFormat format =
        switch (stored) {
          case PARQUET -> new ParquetFileFormat();
          case ORC -> new OrcFileFormat();
          default -> new CSVFileFormat();
        };
    HadoopFsRelation files =
        new HadoopFsRelation(
            index,
            table.partitionSchema().asNullable(),
            table.dataSchema().asNullable(),
            Option.empty(),
            format,
            Scala.immutableMap(stored.equals(TEXT) ? textOptions(table) : Map.of()),
            spark);
    return Field.OUTPUT.replaceIn(
        CaseClass.LOGICAL_RELATION.create(files, table), Scala.seq(Plans.output(leaf)));
  }

  private static Map<String, String> textOptions(CatalogTable table) {
    Map<String, String> serde =
        new HashMap<>(Scala.map(table.storage().properties(), String.class, String.class));
    serde.putAll(Scala.map(table.properties(), String.class, String.class));
    String delimiter =
        Optional.ofNullable(serde.getOrDefault("field.delim", serde.get("serialization.format")))
            .filter(it -> !it.isEmpty())
            .orElse("1");
    // Hive takes a number for the code of a character, and of any other text the first character.
    char separator =
        delimiter.matches("\\d{1,3}") ? (char) Integer.parseInt(delimiter) : delimiter.charAt(0);
    return Map.of(
        "sep",
        String.valueOf(separator),
        "quote",
        "",
        "nullValue",
        serde.getOrDefault("serialization.null.format", "\\N"));
  }
}
