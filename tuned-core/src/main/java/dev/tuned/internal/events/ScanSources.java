package dev.tuned.internal.events;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.DataSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.InMemoryFileIndex;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.execution.datasources.jdbc.JDBCRelation;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.jspecify.annotations.Nullable;

/** Describes scans from what the driver already holds. It never asks a file system or catalog. */
final class ScanSources {
  private ScanSources() {}

  /** Describes a leaf, if it reads files or a database. */
  static @Nullable ScanSource of(SparkPlan leaf, PlanNode node, boolean ran) {
    if (leaf instanceof DataSourceScanExec scan
        && scan.relation() instanceof JDBCRelation database) {
      return ScanSource.ofDatabase(database.parts().length);
    }
    return leaf instanceof DataSourceScanExec scan
            && scan.relation() instanceof HadoopFsRelation files
        ? ofFiles(scan, files, node, ran)
        : ScanSource.named(leaf.nodeName(), node);
  }

  /** Returns the {@link ScanSource#identity} of a logical leaf: zero for all but files. */
  static int identity(LogicalPlan leaf) {
    return leaf instanceof LogicalRelation table
            && table.relation() instanceof HadoopFsRelation files
        ? identity(files, Scala.optional(table.catalogTable()).map(known -> known.identifier()))
        : 0;
  }

  private static int identity(HadoopFsRelation relation, Optional<TableIdentifier> table) {
    return table.map(TableIdentifier::hashCode).orElseGet(() -> roots(relation).hashCode());
  }

  private static ScanSource ofFiles(
      DataSourceScanExec scan, HadoopFsRelation relation, PlanNode node, boolean ran) {
    String format = format(relation);
    Optional<TableIdentifier> table = Scala.optional(scan.tableIdentifier());
    List<Expression> pruning = Getter.PARTITION_FILTERS.ifAny(scan);
    Optional<List<FileStatusWithMetadata>> files =
        !ran || ScanSource.isRowFormat(format) ? listed(relation, pruning) : Optional.empty();
    return new ScanSource(
        identity(relation, table),
        table.map(TableIdentifier::table).orElseGet(() -> folderName(relation)),
        format,
        files.map(all -> (long) all.size()).orElse(node.metric("number of files read").orElse(-1L)),
        files.map(ScanSources::bytes).orElse(node.metric("size of files read").orElse(-1L)),
        files.map(all -> isSplittable(relation, all)).orElse(true),
        mergesSchemas(relation, format),
        ExpressionNames.filteredColumns(pruning).isEmpty()
            ? Arrays.asList(relation.partitionSchema().fieldNames())
            : List.of(),
        ExpressionNames.filteredColumns(Getter.DATA_FILTERS.ifAny(scan)));
  }

  private static String format(HadoopFsRelation relation) {
    return ScanSource.formatOfIndex(relation.location().getClass().getSimpleName())
        .orElseGet(
            () ->
                relation.fileFormat() instanceof DataSourceRegister named
                    ? named.shortName().toLowerCase(Locale.ROOT)
                    : "files");
  }

  private static List<Path> roots(HadoopFsRelation relation) {
    return Getter.ROOT_PATHS.of(relation.location());
  }

  private static String folderName(HadoopFsRelation relation) {
    List<Path> roots = roots(relation);
    return SourceNames.ofFolder(roots.isEmpty() ? null : roots.get(0), roots.size() > 1);
  }

  private static Optional<List<FileStatusWithMetadata>> listed(
      HadoopFsRelation relation, List<Expression> pruning) {
    boolean prunedBySubquery =
        pruning.stream()
            .flatMap(filter -> Plans.nodes(filter).stream())
            .anyMatch(PlanExpression.class::isInstance);
    if (prunedBySubquery || !(relation.location() instanceof InMemoryFileIndex index)) {
      return Optional.empty();
    }
    return Optional.of(Plans.listFiles(index, pruning));
  }

  private static long bytes(List<FileStatusWithMetadata> files) {
    return files.stream().mapToLong(FileStatusWithMetadata::getLen).sum();
  }

  private static boolean isSplittable(
      HadoopFsRelation relation, List<FileStatusWithMetadata> files) {
    return files.stream()
        .max(Comparator.comparingLong(FileStatusWithMetadata::getLen))
        .map(
            largest ->
                relation
                    .fileFormat()
                    .isSplitable(relation.sparkSession(), relation.options(), largest.getPath()))
        .orElse(true);
  }

  private static boolean mergesSchemas(HadoopFsRelation relation, String format) {
    if (!format.equals("parquet") && !format.equals("orc")) {
      return false;
    }
    String setting = "spark.sql." + format + ".mergeSchema";
    return Boolean.parseBoolean(
        Scala.map(relation.options(), String.class, String.class).entrySet().stream()
            .filter(option -> option.getKey().equalsIgnoreCase("mergeSchema"))
            .map(Map.Entry::getValue)
            .findFirst()
            .orElseGet(() -> relation.sparkSession().conf().get(setting, "false")));
  }
}
