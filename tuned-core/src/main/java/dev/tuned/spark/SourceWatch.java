package dev.tuned.spark;

import static org.apache.spark.sql.functions.lit;

import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.TableIdentifier;
import org.apache.spark.sql.catalyst.catalog.CatalogStorageFormat;
import org.apache.spark.sql.catalyst.catalog.CatalogTable;
import org.apache.spark.sql.catalyst.catalog.CatalogTableType;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.execution.columnar.CachedRDDBuilder;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.storage.StorageLevel;

/**
 * Tells when Spark would have dropped a {@code cache()} of a plan. It files an entry in Spark's
 * cache that names the plan's tables, has no rows and is never read. Spark replaces or removes that
 * entry when it writes to or refreshes one of the tables.
 */
final class SourceWatch {
  private final SparkSession spark;
  private final String name;
  private final LogicalPlan entry;
  private final Optional<CachedRDDBuilder> original;

  /** The name must be unique. */
  SourceWatch(SharedPlan shared, String name) {
    this.spark = shared.session();
    this.name = name;
    Dataset<Row> noRows =
        tablesOf(shared.plan())
            .distinct()
            .map(table -> Plans.dataset(spark, table).where(lit(false)).select(lit(name)))
            .reduce(spark.emptyDataFrame().select(lit(name)), Dataset::union);
    Dataset<Row> view = Plans.dataset(spark, asView(noRows)).alias(name);
    SparkCache.add(view, name, StorageLevel.MEMORY_ONLY());
    this.entry = Plans.analyzed(view);
    this.original = current();
  }

  @SuppressWarnings("ReferenceEquality") // A replacement is equal to the original.
  boolean hasFired() {
    return original.isEmpty() || current().filter(now -> now == original.get()).isEmpty();
  }

  /** Removes the entry by its name, as refreshing a table can change its plan. */
  void close() {
    Members.call(SparkCache.of(spark), "uncacheTableOrView", spark, Scala.seq(List.of(name)), true);
  }

  private Optional<CachedRDDBuilder> current() {
    return SparkCache.entryFor(spark, entry).map(InMemoryRelation::cacheBuilder);
  }

  private View asView(Dataset<Row> rows) {
    CatalogTable description =
        Members.create(
            CatalogTable.class,
            TableIdentifier.apply(name),
            CatalogTableType.VIEW(),
            CatalogStorageFormat.empty(),
            rows.schema());
    return Members.create(View.class, description, true, Plans.analyzed(rows));
  }

  private static Stream<LogicalPlan> tablesOf(LogicalPlan node) {
    return SourceCosts.isTable(node)
        ? Stream.of(node)
        : PlannedQuery.below(node).stream().flatMap(SourceWatch::tablesOf);
  }
}
