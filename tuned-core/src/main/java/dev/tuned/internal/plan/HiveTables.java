package dev.tuned.internal.plan;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;
import org.apache.spark.sql.execution.datasources.FileFormat;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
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

  /** All the rules of one query share an index, so that the files are listed once. */
  private static final Cache<LogicalPlan, LogicalPlan> AS_FILES =
      CacheBuilder.newBuilder().weakKeys().softValues().maximumSize(64).build();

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
   * Returns the same columns, read from the table's files by Spark's own reader, or else the leaf.
   * That is only for measuring: the two readers differ over escapes, subfolders and odd values.
   */
  public static LogicalPlan asFiles(SparkSession spark, LogicalPlan leaf) {
    return isOfFiles(leaf)
        ? AS_FILES.asMap().computeIfAbsent(leaf, it -> filesOf(spark, it))
        : leaf;
  }

  private static LogicalPlan filesOf(SparkSession spark, LogicalPlan leaf) {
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
            new CatalogFileIndex(spark, table, leaf.stats().sizeInBytes().longValue()),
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
        Optional.ofNullable(serde.get("field.delim"))
            .orElse(serde.getOrDefault("serialization.format", "1"));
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
