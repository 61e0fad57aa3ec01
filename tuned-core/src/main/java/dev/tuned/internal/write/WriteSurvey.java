package dev.tuned.internal.write;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.OwnQueries;
import dev.tuned.internal.stats.Distribution;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.SizeEstimator;
import dev.tuned.internal.stats.Stats;
import dev.tuned.internal.stats.TaskCounts;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.internal.stats.sample.Storage;
import dev.tuned.internal.write.FilePlanner.Directories;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Measures the query of a write. Each figure is taken when it is first asked for, so that a write
 * pays only for those that can change its plan.
 */
final class WriteSurvey {
  private static final Budget DIRECTORIES = new Budget(8, 1 << 21, 1 << 14, 1 << 20);

  /** These operators differ by version, and some are Python's or R's. */
  private static final Pattern GENERATORS =
      Pattern.compile(
          "Generate|MapPartitions.*|MapIn.*|.*Map(Co)?Groups.*|CoGroup|TransformWithState.*"
              + "|ScriptTransformation|UnionLoop");

  private final SparkSession spark;
  private final Dataset<?> query;

  private final LogicalPlan optimized;
  private final Stats stats;
  private final Supplier<List<LogicalPlan>> operators = Suppliers.memoize(this::listOperators);
  private final Supplier<Integer> tasks = Suppliers.memoize(this::countTasks);
  private final Supplier<Distribution> distribution = Suppliers.memoize(this::distribute);
  private final Supplier<OptionalDouble> sourceRows = Suppliers.memoize(this::countSourceRows);
  private final Supplier<Double> rowBytes = Suppliers.memoize(this::weighRow);

  WriteSurvey(Dataset<?> query) {
    this.query = query;

    spark = query.sparkSession();
    optimized = OwnQueries.optimized(query);
    stats = Stats.of(spark, optimized);
  }

  /** Returns how many tasks would write. It opens no file. */
  int tasks() {
    return tasks.get();
  }

  private int countTasks() {
    return TaskCounts.of(spark, optimized, stats.sources());
  }

  /** Returns whether the largest source is aggregated, which may leave any number of rows. */
  boolean aggregates() {
    return stats.sources().stream()
        .max(Comparator.comparingDouble(Scan::sourceBytes))
        .filter(scan -> scan.likeness() == Scan.Likeness.SAME_VALUES)
        .isPresent();
  }

  boolean shuffles() {
    return stats.sources().stream().anyMatch(Scan::isShuffled);
  }

  /** Returns whether the query may make any number of rows of one, as {@code explode} does. */
  boolean explodes() {
    return operators.get().stream().anyMatch(it -> GENERATORS.matcher(it.nodeName()).matches())
        || Plans.nodes(optimized).stream().anyMatch(WriteSurvey::isProduct);
  }

  /** Looks also into a cache and a stream's batch, whose sizes Spark guesses from their sources. */
  private List<LogicalPlan> listOperators() {
    LogicalPlan analyzed = Plans.analyzed(query);
    return Plans.nodes(StreamBatches.traced(spark, analyzed).orElse(analyzed));
  }

  private static boolean isProduct(LogicalPlan operator) {
    return operator instanceof Join join
        && !EquiJoin.hasKey(join)
        && Plans.children(operator).stream()
            .noneMatch(side -> Scala.optional(side.maxRows()).equals(Optional.of(1L)));
  }

  /** Returns whether the rows written can be told, and not only those read. */
  boolean countsRows() {
    return distribution().estimate().rows().isPresent();
  }

  /** Returns whether a join or the user's code may make the output far larger than it seems. */
  boolean mayBeLarger() {
    boolean multiplies = explodes() || operators.get().stream().anyMatch(Join.class::isInstance);
    return (multiplies && !countsRows())
        || (Partitions.runsUserCode(query) && Shapes.variableColumns(query.schema()) > 0);
  }

  /** Returns the decoded size of a row, by the footers, or else by a sample or a guess. */
  double rowBytes() {
    return rowBytes.get();
  }

  private double weighRow() {
    SizeEstimate size =
        knowsWidths() || optimized.containsPattern(TreePattern.JOIN())
            ? SizeEstimate.UNKNOWN
            : stats.size();
    return size.size().isPresent() && size.rows().orElse(0) > 0
        ? (double) size.size().get().bytes() / size.rows().getAsLong()
        : stats.rowBytes();
  }

  /** Returns the rows that the query reads, taking a join to have those of its largest side. */
  OptionalDouble sourceRows() {
    return sourceRows.get();
  }

  private OptionalDouble countSourceRows() {
    DoubleStream each =
        stats.sources().stream()
            .mapToDouble(
                scan ->
                    scan.sourceRows()
                        .orElseGet(
                            () ->
                                TaskCounts.storedBytes(scan)
                                    / Shapes.guessedRowBytes(scan.sourceSchema())));
    double rows =
        optimized.containsPattern(TreePattern.UNION()) ? each.sum() : each.max().orElse(0);
    return Double.isFinite(rows) ? OptionalDouble.of(rows) : OptionalDouble.empty();
  }

  /** Returns how the rows lie, from a sample if the query has filters. */
  Distribution distribution() {
    return distribution.get();
  }

  private Distribution distribute() {
    return SizeEstimator.ofRows(stats);
  }

  /** Returns the rows written if they can be told, or else those read. */
  OptionalDouble rows() {
    OptionalLong told = distribution().estimate().rows();
    return told.isPresent() ? OptionalDouble.of((double) told.getAsLong()) : sourceRows();
  }

  /** Returns whether the rows are only read, with no filter or shuffle. It runs no job. */
  boolean isPlainRead() {
    return stats.sources().stream()
            .allMatch(
                scan ->
                    scan.likeness() == Scan.Likeness.SAME_ROWS
                        && !scan.isShuffled()
                        && scan.keepsEveryRow()
                        && scan.storage().filter(it -> it != Storage.ROW_FILES).isPresent())
        && knowsWidths()
        && computed().allMatch(WriteSurvey::isCheap)
        && !distribution().partitionRows().isEmpty()
        && !Partitions.runsUserCode(query);
  }

  /** Only footers tell the width of text, and only of text that is written as it was read. */
  private boolean knowsWidths() {
    return Shapes.variableColumns(optimized.schema()) == 0
        || (stats.sources().stream().allMatch(scan -> scan.footers().isPresent())
            && computed().allMatch(it -> Shapes.isFixed(it.dataType())));
  }

  private Stream<Expression> computed() {
    return Plans.nodes(optimized).stream()
        .flatMap(operator -> Expressions.all(Plans.expressions(operator), Alias.class))
        .map(Alias::child)
        .filter(value -> !(value instanceof Attribute));
  }

  /** A number that comes of text, or of many columns, takes far more work than its size shows. */
  private static boolean isCheap(Expression value) {
    return Expressions.inputs(value).size() <= 2
        && !Expressions.any(value, node -> !Shapes.isFixed(node.dataType()));
  }

  /** Counts the directories in a few slices of the source, each of which one task would read. */
  Directories directories(List<Attribute> directory) {
    if (directory.isEmpty()) {
      return Directories.ONE;
    }
    LogicalPlan keys =
        Plans.project(List.of(Expressions.alias(Expressions.hash(directory), "key")), optimized);
    return Stats.of(spark, keys).sources().stream()
        .filter(scan -> !scan.schema().isEmpty())
        .findFirst()
        .flatMap(scan -> scan.sample(DIRECTORIES).map(it -> count(it, scan.isShuffled())))
        .orElse(Directories.ONE);
  }

  private static Directories count(Sample sample, boolean shuffled) {
    List<Set<Long>> slices =
        sample.collectedBySlice().stream()
            .filter(rows -> !rows.isEmpty())
            .map(rows -> rows.stream().map(row -> row.getLong(0)).collect(Collectors.toSet()))
            .toList();
    double all = (double) Math.max(1, slices.stream().flatMap(Set::stream).distinct().count());
    return new Directories(
        all, shuffled ? all : slices.stream().mapToInt(Set::size).average().orElse(1));
  }

  /** Encodes a sample of the columns that go into the files. */
  RowSizes measureRows(
      Encodings encodings, List<Attribute> directory, List<Attribute> sortBy, DataSize target) {
    List<Attribute> stored =
        Stream.concat(sortBy.stream(), Plans.output(Plans.analyzed(query)).stream())
            .filter(column -> !directory.contains(column))
            .distinct()
            .toList();
    int sorted = (int) stored.stream().filter(sortBy::contains).count();
    LogicalPlan written = Plans.project(stored, optimized);
    return RowSizes.measure(
        Stats.of(spark, written).scans(), written.schema(), sorted, target, encodings);
  }
}
