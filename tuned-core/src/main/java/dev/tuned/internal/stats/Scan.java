package dev.tuned.internal.stats;

import com.google.common.base.Suppliers;
import com.google.common.collect.Comparators;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.HiveTables;
import dev.tuned.internal.plan.TableScans;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.FooterTotals;
import dev.tuned.internal.stats.sample.MemorySource;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.internal.stats.sample.Storage;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.TextBasedFileFormat;
import org.apache.spark.sql.types.StructType;

/** One source of a Dataset, with the row-by-row part of the plan above it. See {@link Lineage}. */
public final class Scan {
  /** How far a scan's rows stand for the Dataset's, from worst to best. */
  public enum Likeness {
    /** An aggregate lies between: the values are alike, but not their frequencies. */
    SAME_VALUES,
    /** A join, or a filter that cannot be tried, may drop or repeat rows. */
    SIMILAR_ROWS,
    /** Each row of the scan is one row of the Dataset. */
    SAME_ROWS
  }

  /** Spark decodes 4,096 rows at a time, so a sample of wider rows could exhaust a small heap. */
  public static final int MAX_SAMPLED_ROW_BYTES = 8 << 10;

  private final SparkSession spark;
  private final boolean isReadByHive;

  /** The source itself, or for a Hive SerDe table the files that stand for it. */
  private final LogicalPlan leaf;

  private final LogicalPlan plan;
  private final Likeness likeness;
  private final long limit;
  private final boolean shuffled;
  private final ScanReader reader;

  /** Even to recall the totals takes a listing of the files, and each column asks for them. */
  private final Supplier<Optional<FooterTotals>> footers = Suppliers.memoize(this::recallFooters);

  private final Supplier<OptionalDouble> catalogRows = Suppliers.memoize(() -> catalog().rows());

  /** Takes the conjuncts only to know which partitions of a Hive table to list. */
  Scan(SparkSession spark, LogicalPlan source, List<Expression> filters) {
    this(spark, source instanceof HiveTableRelation, HiveTables.asFiles(spark, source, filters));
  }

  private Scan(SparkSession spark, boolean isReadByHive, LogicalPlan leaf) {
    this(spark, isReadByHive, leaf, leaf, Likeness.SAME_ROWS, Long.MAX_VALUE, false);
  }

  private Scan(
      SparkSession spark,
      boolean isReadByHive,
      LogicalPlan leaf,
      LogicalPlan plan,
      Likeness likeness,
      long limit,
      boolean shuffled) {
    this.shuffled = shuffled;
    this.spark = spark;
    this.isReadByHive = isReadByHive;
    this.leaf = leaf;
    this.plan = plan;
    this.likeness = likeness;
    this.limit = limit;
    reader = new ScanReader(spark, new Pruning(leaf, plan)::readable);
  }

  public Likeness likeness() {
    return likeness;
  }

  /** Returns the most rows that a {@code limit} lets through. */
  public long limit() {
    return limit;
  }

  /** Returns whether the Dataset's plan is likely to shuffle these rows. */
  public boolean isShuffled() {
    return shuffled;
  }

  /** Returns those of the Dataset's columns that come from this source. */
  public StructType schema() {
    return plan.schema();
  }

  /** Returns all the columns of the source. */
  public StructType sourceSchema() {
    return leaf.schema();
  }

  /** Returns how the source is stored, or nothing if Tuned does not read sources of its kind. */
  public Optional<Storage> storage() {
    return reader.storage();
  }

  /**
   * Returns whether the source is files whose rows must be parsed, such as CSV. It lists nothing.
   */
  public boolean isParsed() {
    return Plans.filesOf(leaf)
        .filter(it -> it.fileFormat() instanceof TextBasedFileFormat)
        .isPresent();
  }

  /** Returns whether these columns of the plan come from this source. */
  public boolean hasColumns(Set<ExprId> columns) {
    return Expressions.outputs(plan).containsAll(columns);
  }

  /** Returns whether the scan has exactly one row for each row of its pruned source. */
  public boolean keepsEveryRow() {
    return reader.onlyProjects();
  }

  /** Returns whether the scan only adds columns, by projections and outer joins to small tables. */
  public boolean dropsNoRow() {
    return Lineage.dropsNoRow(plan);
  }

  /** Returns the rows of the pruned source, from footers or statistics. It runs no job. */
  public OptionalDouble sourceRows() {
    if (footers().isPresent()) {
      return OptionalDouble.of(footers().get().rows());
    }
    if (catalog().hasTable()) {
      return catalogRows.get();
    }
    return !hasFiles() && storage().isPresent()
        ? reader.rows()
        : MemorySource.rowCount(leaf.stats());
  }

  /** Returns what the catalog knows of the source. */
  public CatalogCounts catalog() {
    return new CatalogCounts(spark, this);
  }

  /** Returns whether the source is a Hive SerDe table. Hive may read more files than Spark sees. */
  boolean isReadByHive() {
    return isReadByHive;
  }

  boolean hasFiles() {
    return Plans.filesOf(leaf).isPresent();
  }

  /** Returns the size that Spark gives the source: for files, their stored bytes. */
  public double sourceBytes() {
    return TableScans.pruned(leaf, partitionFilters()).stats().sizeInBytes().doubleValue();
  }

  /** Returns each input partition's share of the source's rows, or none if that is unknown. */
  public List<Double> partitionShares() {
    return isReadByHive ? List.of() : reader.partitionShares();
  }

  /**
   * Runs one bounded job, unless an earlier one has counted the same rows and no more than counts
   * is asked for. Returns nothing if the source cannot be sampled, its rows are too wide, or the
   * job fails.
   */
  public Optional<Sample> sample(Budget budget) {
    // Rows are too large to keep, so only a sample that merely counts is remembered.
    return budget.collectedBytes() == 0
        ? Remembered.of(this, budget, () -> reader.sample(budget))
        : reader.sample(budget);
  }

  /** Returns what the footers say of the partitions that the scan reads. It runs no job. */
  public Optional<FooterTotals> footers() {
    return footers.get();
  }

  private Optional<FooterTotals> recallFooters() {
    if (!hasFiles()) {
      return Optional.empty();
    }
    Scan whole = ofPartitions();
    return Remembered.of(whole, FooterTotals.class, whole.reader::footers);
  }

  /** Returns the scan of a leaf, of whose partitions these conjuncts may rule some out. */
  public static Scan of(SparkSession spark, LogicalPlan leaf, List<Expression> filters) {
    Scan whole = new Scan(spark, leaf, filters);
    LogicalPlan filtered = whole.leaf;
    for (Expression conjunct : filters) {
      filtered = new Filter(conjunct, filtered);
    }
    return whole.with(filtered).ofPartitions();
  }

  /** Returns these of the scan's columns. */
  public Scan select(List<Attribute> columns) {
    return with(Plans.project(columns, plan));
  }

  /** Returns what stays equal for as long as the scan reads the same files, if it reads files. */
  public Optional<?> version() {
    return Remembered.keyOf(this, Scan.class);
  }

  /** Returns the source with every column, and with only the filters that prune its partitions. */
  private Scan ofPartitions() {
    return with(
        partitionFilters().stream()
            .reduce(And::new)
            .<LogicalPlan>map(condition -> new Filter(condition, leaf))
            .orElse(leaf));
  }

  List<Expression> partitionFilters() {
    return new Pruning(leaf, plan).filters();
  }

  /** Returns the same columns over all the rows of the partitions that the scan reads. */
  Scan withOnlyPartitionFilters() {
    return with(new Pruning(leaf, plan).withoutOtherFilters());
  }

  /**
   * Returns the mean decoded bytes of one of the scan's columns of varying width, if the footers
   * know it.
   */
  OptionalDouble widthOf(Attribute column) {
    Expression origin = Lineage.originOf(column, plan);
    return origin instanceof Attribute read && Expressions.outputs(leaf).contains(read.exprId())
        ? footers().map(it -> it.widthOf(read.name())).orElse(OptionalDouble.empty())
        : OptionalDouble.empty();
  }

  LogicalPlan leaf() {
    return leaf;
  }

  /** Returns the same rows with no columns, which reads only what the filters need. */
  public Scan withoutColumns() {
    return with(Plans.project(List.of(), plan));
  }

  /** Returns the same columns over all the rows of the source, or of its pruned partitions. */
  public Scan withoutFilters() {
    return with(new Pruning(leaf, plan).withFewestFilters());
  }

  LogicalPlan plan() {
    return plan;
  }

  boolean hasAllOf(LogicalPlan other) {
    return hasColumns(Expressions.outputs(other));
  }

  boolean isLimited() {
    return limit != Long.MAX_VALUE;
  }

  Scan with(LogicalPlan other) {
    return new Scan(spark, isReadByHive, leaf, other, likeness, limit, shuffled);
  }

  Scan atMost(Likeness other) {
    return new Scan(
        spark, isReadByHive, leaf, plan, Comparators.min(likeness, other), limit, shuffled);
  }

  Scan limitedTo(long rows) {
    return new Scan(spark, isReadByHive, leaf, plan, likeness, Math.min(limit, rows), shuffled);
  }

  Scan shuffled() {
    return new Scan(spark, isReadByHive, leaf, plan, likeness, limit, true);
  }
}
