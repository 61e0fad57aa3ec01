package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.HiveTables;
import dev.tuned.internal.plan.IcebergTables;
import dev.tuned.internal.plan.PerLeaf;
import dev.tuned.internal.plan.TableScans;
import dev.tuned.internal.runtime.Jobs;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.CatalogStatistics;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTablePartition;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import scala.math.BigInt;

/**
 * What a metastore or Iceberg says of the partitions that a scan reads. Files can change behind a
 * metastore's back, so its figures count only while the files have about the size that it recorded.
 */
public record CatalogCounts(SparkSession spark, Scan scan) {
  private static final double MAX_DRIFT = 0.1;
  private static final PerLeaf<List<CatalogTablePartition>> PARTITIONS = new PerLeaf<>();

  boolean hasTable() {
    return isIceberg() || table().isPresent();
  }

  OptionalDouble rows() {
    return ask(() -> isIceberg() ? Scala.optional(reported().rowCount()) : recordedRows());
  }

  /** Returns the different values of one of the leaf's columns, if the scan reads every row. */
  public OptionalDouble distinct(Attribute column) {
    if (!pruning().isEmpty()) {
      return OptionalDouble.empty();
    }
    return ask(
        () ->
            isIceberg()
                ? Scala.optional(reported().attributeStats().get(column))
                    .flatMap(it -> Scala.optional(it.distinctCount()))
                : ofTable()
                    .flatMap(
                        table ->
                            Scala.optional(table.colStats().get(column.name()))
                                .flatMap(it -> Scala.optional(it.distinctCount()))
                                .filter(any -> isFresh(List.of(table)))));
  }

  private OptionalDouble ask(Supplier<Optional<BigInt>> question) {
    return hasTable()
        ? Jobs.measure(spark, "reading statistics", question).flatMap(it -> it).stream()
            .mapToDouble(BigInt::doubleValue)
            .findFirst()
        : OptionalDouble.empty();
  }

  private boolean isIceberg() {
    return IcebergTables.isRead(scan.leaf());
  }

  private Statistics reported() {
    return TableScans.pruned(scan.leaf(), pruning()).stats();
  }

  private List<Expression> pruning() {
    return scan.partitionFilters().stream().filter(it -> !(it instanceof IsNotNull)).toList();
  }

  private Optional<CatalogTable> table() {
    if (scan.leaf() instanceof HiveTableRelation hive) {
      return Optional.of(hive.tableMeta());
    }
    return scan.leaf() instanceof LogicalRelation relation && Plans.filesOf(relation).isPresent()
        ? Scala.optional(relation.catalogTable())
        : Optional.empty();
  }

  /** Once Spark has pruned a table, a guess has taken the place of its statistics. */
  private Optional<CatalogStatistics> ofTable() {
    boolean isPruned =
        !pruning().isEmpty()
            || (scan.leaf() instanceof HiveTableRelation hive
                && hive.prunedPartitions().isDefined());
    return table().flatMap(it -> Scala.optional(it.stats())).filter(any -> !isPruned);
  }

  private Optional<BigInt> recordedRows() {
    return ofTable().flatMap(it -> rowsIn(List.of(it))).or(this::rowsOfPartitions);
  }

  private Optional<BigInt> rowsOfPartitions() {
    CatalogTable table = table().orElseThrow();
    if (table.partitionSchema().size() == 0 || !scan.hasFiles()) {
      return Optional.empty();
    }
    List<CatalogTablePartition> partitions =
        PARTITIONS.get(
            scan.leaf(),
            pruning(),
            () -> HiveTables.partitions(spark, table, scan.partitionFilters()));
    return partitions.stream().allMatch(it -> it.stats().isDefined())
        ? rowsIn(partitions.stream().map(it -> it.stats().get()).toList())
        : Optional.empty();
  }

  private Optional<BigInt> rowsIn(List<CatalogStatistics> parts) {
    return parts.stream().allMatch(it -> it.rowCount().isDefined()) && isFresh(parts)
        ? parts.stream().map(it -> it.rowCount().get()).reduce(BigInt::$plus)
        : Optional.empty();
  }

  /** A table whose SerDe Tuned does not know has no files to check against. */
  private boolean isFresh(List<CatalogStatistics> parts) {
    double recorded = parts.stream().mapToDouble(it -> it.sizeInBytes().doubleValue()).sum();
    return !scan.hasFiles()
        || Math.abs(TaskCounts.storedBytes(scan) - recorded) <= MAX_DRIFT * recorded;
  }
}
