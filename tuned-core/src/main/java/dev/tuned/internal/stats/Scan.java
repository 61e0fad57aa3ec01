package dev.tuned.internal.stats;

import com.google.common.base.Suppliers;
import com.google.common.collect.Comparators;
import dev.tuned.internal.compat.Members;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.stats.RecentCounts.Subject;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.FileSource;
import dev.tuned.internal.stats.sample.MemorySource;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.internal.stats.sample.SampledSource;
import dev.tuned.internal.stats.sample.Sampler;
import dev.tuned.internal.stats.sample.Storage;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.optimizer.CollapseProject;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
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

  private final SparkSession spark;
  private final LogicalPlan leaf;
  private final LogicalPlan plan;
  private final Likeness likeness;
  private final long limit;
  private final boolean shuffled;
  private final Supplier<Optional<SparkPlan>> physical = Suppliers.memoize(this::planPhysically);
  private final Supplier<Optional<SampledSource>> source = Suppliers.memoize(this::open);

  Scan(SparkSession spark, LogicalPlan leaf) {
    this(spark, leaf, leaf, Likeness.SAME_ROWS, Long.MAX_VALUE, false);
  }

  private Scan(
      SparkSession spark,
      LogicalPlan leaf,
      LogicalPlan plan,
      Likeness likeness,
      long limit,
      boolean shuffled) {
    this.shuffled = shuffled;
    this.spark = spark;
    this.leaf = leaf;
    this.plan = plan;
    this.likeness = likeness;
    this.limit = limit;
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

  /** Returns how the source is stored, or nothing if Tuned does not read sources of its kind. */
  public Optional<Storage> storage() {
    return source.get().map(SampledSource::storage);
  }

  /** Returns whether the scan has exactly one row for each row of its pruned source. */
  public boolean keepsEveryRow() {
    return physical
        .get()
        .map(Plans::nodes)
        .filter(
            nodes ->
                nodes.stream()
                    .allMatch(it -> it instanceof ProjectExec || Plans.children(it).isEmpty()))
        .isPresent();
  }

  /** Returns whether the scan only adds columns, by projections and outer joins to small tables. */
  public boolean dropsNoRow() {
    return dropsNoRow(plan);
  }

  private static boolean dropsNoRow(LogicalPlan plan) {
    LogicalPlan below = Shapes.belowProjections(plan);
    return below instanceof Join join
        ? join.joinType().equals(LeftOuter$.MODULE$) && dropsNoRow(join.left())
        : Plans.children(below).isEmpty();
  }

  /** Returns whether the scan can give more rows than its source has. */
  public boolean multipliesRows() {
    return Plans.nodes(plan).stream()
        .anyMatch(node -> node instanceof Generate || node instanceof Join);
  }

  /** Returns the rows of the pruned source, from footers or statistics. It runs no job. */
  public OptionalDouble sourceRows() {
    return Jobs.measure(
            spark,
            "reading footers",
            () ->
                source
                    .get()
                    .map(SampledSource::rows)
                    .orElseGet(() -> MemorySource.rowCount(leaf.stats())))
        .orElse(OptionalDouble.empty());
  }

  /** Returns the size that Spark gives the whole source: for files, their stored bytes. */
  public double sourceBytes() {
    return leaf.stats().sizeInBytes().doubleValue();
  }

  /** Returns each input partition's share of the source's rows, or none if that is unknown. */
  public List<Double> partitionShares() {
    return source
        .get()
        .flatMap(it -> Jobs.measure(spark, "reading footers", it::partitionShares))
        .orElse(List.of());
  }

  /**
   * If the files lie in directories by the scan's columns, returns what each task reads of each.
   */
  public Optional<List<List<Double>>> sharesByDirectory() {
    Set<String> columns = Set.copyOf(List.of(schema().fieldNames()));
    return source.get().orElse(null) instanceof FileSource files
        ? Jobs.measure(spark, "reading footers", () -> files.sharesByDirectory(columns))
            .flatMap(it -> it)
        : Optional.empty();
  }

  /**
   * Runs one bounded job, unless an earlier one has counted the same rows and no more than counts
   * is asked for. Returns nothing if the source cannot be sampled, or the job fails.
   */
  public Optional<Sample> sample(Budget budget) {
    return source.get().flatMap(it -> Jobs.measure(spark, "sampling", () -> sample(it, budget)));
  }

  private Sample sample(SampledSource from, Budget budget) {
    Optional<Subject> subject =
        from instanceof FileSource files ? Subject.of(plan, leaf, files) : Optional.empty();
    Optional<Sample> earlier = subject.flatMap(it -> RecentCounts.recall(it, budget));
    if (earlier.isPresent()) {
      return earlier.get();
    }
    Sample sample = Sampler.sample(spark, physical.get().orElseThrow(), from, budget);
    subject.ifPresent(it -> RecentCounts.remember(it, budget, sample));
    return sample;
  }

  /** Returns the same rows with no columns, which reads only what the filters need. */
  public Scan withoutColumns() {
    return with(Members.create(Project.class, Scala.seq(List.of()), plan));
  }

  /** Returns the same columns over all the rows of the source. */
  public Scan withoutFilters() {
    return with(Plans.rewrite(plan, node -> node instanceof Filter filter ? filter.child() : node));
  }

  LogicalPlan plan() {
    return plan;
  }

  boolean hasAllOf(LogicalPlan other) {
    return Expressions.outputs(plan).containsAll(Expressions.outputs(other));
  }

  boolean isLimited() {
    return limit != Long.MAX_VALUE;
  }

  Scan with(LogicalPlan other) {
    return new Scan(spark, leaf, other, likeness, limit, shuffled);
  }

  Scan atMost(Likeness other) {
    return new Scan(spark, leaf, plan, Comparators.min(likeness, other), limit, shuffled);
  }

  Scan limitedTo(long rows) {
    return new Scan(spark, leaf, plan, likeness, Math.min(limit, rows), shuffled);
  }

  Scan shuffled() {
    return new Scan(spark, leaf, plan, likeness, limit, true);
  }

  /** Plans without AQE or a native engine, which would hide the source's own reader. */
  private Optional<SparkPlan> planPhysically() {
    return Jobs.measure(
        spark,
        "planning a sample",
        () ->
            spark
                .sessionState()
                .planner()
                .plan(ColumnPruning.apply(CollapseProject.apply(plan)))
                .next());
  }

  private Optional<SampledSource> open() {
    return physical
        .get()
        .flatMap(
            it ->
                Jobs.measure(
                    spark, "listing files", () -> SampledSource.of(Sampler.streamedLeaf(it))))
        .flatMap(it -> it);
  }
}
