package dev.tuned.internal.stats;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.OwnQueries;
import dev.tuned.size.SizeEstimate;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * What is known of the rows of an optimized plan. Each figure may be unknown, and all are
 * estimates: they choose between equal plans, and never prove a key to be unique or not null.
 *
 * <p>Footers and the catalog's statistics cost no job. A sample costs one small job for each
 * source, reads only the columns that it needs, and runs no shuffle, none of the user's code and no
 * database query. What was measured of files is remembered until they change.
 */
public final class Stats {
  private static final int GUESSED_VALUE_BYTES = 24;

  /** Spark pads each value to eight bytes. */
  private static final int MEAN_PADDING_BYTES = 4;

  private final SparkSession spark;
  private final LogicalPlan plan;
  private final Supplier<List<Scan>> sources;
  private final Supplier<List<Scan>> scans;

  private Stats(SparkSession spark, LogicalPlan plan) {
    this.spark = spark;
    this.plan = plan;
    sources = Suppliers.memoize(() -> Lineage.of(spark, plan, false));
    scans = Suppliers.memoize(() -> Lineage.of(spark, plan, true));
  }

  public static Stats of(SparkSession spark, LogicalPlan optimized) {
    return new Stats(spark, optimized);
  }

  /** Returns nothing if the Dataset cannot be optimized. */
  public static Optional<Stats> of(Dataset<?> dataset) {
    SparkSession spark = dataset.sparkSession();
    return Jobs.measure(spark, "tracing", () -> of(spark, OwnQueries.optimized(dataset)));
  }

  /** Returns the plan's sources, each with the filters and look-ups that a sample can try. */
  public List<Scan> scans() {
    return scans.get();
  }

  /** Returns the plan's sources without their look-ups, which is quicker. */
  public List<Scan> sources() {
    return sources.get();
  }

  /**
   * Returns the rows that the plan reads, before any filter but those on partitions. No job runs.
   */
  public OptionalDouble sourceRows() {
    double rows = sources().stream().mapToDouble(it -> it.sourceRows().orElse(Double.NaN)).sum();
    return sources().isEmpty() || Double.isNaN(rows)
        ? OptionalDouble.empty()
        : OptionalDouble.of(rows);
  }

  /** As {@link #sourceRows}, with a guess for Hive's text, and zero if that is not enough. */
  public double roughRows() {
    return sourceRows()
        .orElseGet(
            () ->
                sources().stream().allMatch(it -> it.isReadByHive() || it.sourceRows().isPresent())
                    ? sources().stream().mapToDouble(TaskCounts::roughRows).sum()
                    : 0);
  }

  /** As {@link #sourceRows}, but never from a metastore, whose figures may be out of date. */
  public OptionalDouble countedRows() {
    return sources().stream().anyMatch(it -> it.isReadByHive() || it.isParsed())
        ? OptionalDouble.empty()
        : sourceRows();
  }

  /** Returns the decoded size of a row, by the footers or else by a guess. No job runs. */
  public double rowBytes() {
    return Shapes.leastRowBytes(plan.schema())
        + Plans.output(plan).stream()
            .filter(column -> !Shapes.isFixed(column.dataType()))
            .mapToDouble(column -> widthOf(column).orElse(GUESSED_VALUE_BYTES))
            .sum();
  }

  private OptionalDouble widthOf(Attribute column) {
    return sources().stream()
        .flatMapToDouble(scan -> scan.widthOf(column).stream())
        .map(bytes -> bytes + MEAN_PADDING_BYTES)
        .max();
  }

  /** Returns the rows and their decoded size, from a sample where the footers do not tell. */
  public SizeEstimate size() {
    return SizeEstimator.distribution(scans(), plan.schema()).estimate();
  }

  /** Returns the share of the rows read that the plan's filters and look-ups keep. */
  public OptionalDouble selectivity() {
    double read = scans().stream().mapToDouble(it -> it.sourceRows().orElse(Double.NaN)).sum();
    return size().rows().stream()
        .mapToDouble(rows -> rows / read)
        .filter(Double::isFinite)
        .findFirst();
  }

  /**
   * Returns how often the keys occur, and how many there are.
   *
   * @param fingerprint a long, as {@link Keys#fingerprint} gives
   */
  public Optional<KeyCounts> keys(Expression fingerprint, KeySample depth) {
    LogicalPlan keys = Plans.project(List.of(Expressions.alias(fingerprint, "key")), plan);
    boolean ofTheTable = depth == KeySample.OF_THE_TABLE;
    return depth.count(
        Lineage.of(spark, keys, !ofTheTable).stream()
            .map(scan -> ofTheTable ? scan.withOnlyPartitionFilters() : scan)
            .toList());
  }

  /** Returns the counts of a Dataset's key, from a deep sample. */
  public static Optional<KeyCounts> keys(Dataset<?> dataset, Keys key) {
    return KeySample.DEEP.count(Lineage.of(dataset.select(Plans.column(key.fingerprint()))));
  }
}
