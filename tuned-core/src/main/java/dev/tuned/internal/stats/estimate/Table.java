package dev.tuned.internal.stats.estimate;

import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Range;
import com.google.common.primitives.Ints;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Pipeline;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.plan.TableScans;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.TaskCounts;
import dev.tuned.internal.stats.sample.Budget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.TryEval;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.StringType;

/**
 * One leaf of a query, with the filters directly above it. Its sample is taken when it is first
 * needed, in one job for all the columns that the query filters, joins or groups by. A later query
 * over the same files samples only the columns that are new.
 */
final class Table {
  private static final Budget BUDGET = new Budget(8, 1 << 22, 1 << 14, 8 << 20);
  private static final int MAX_COLUMNS = 24;
  private static final int MAX_VALUE_BYTES = 256;

  /** The samples of files may take this share of the driver's heap, and give way to anything. */
  private static final Cache<Object, SampledRows> OF_FILES =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumWeight(Math.min(Runtime.getRuntime().maxMemory() / 64, 128 << 20))
          .<Object, SampledRows>weigher((files, sample) -> Ints.saturatedCast(sample.bytes()))
          .softValues()
          .build();

  /** Any other source is sampled once for all the rules of one query. */
  private static final Cache<Object, SampledRows> OF_LEAVES =
      CacheBuilder.newBuilder().weakKeys().softValues().maximumSize(32).build();

  private final LogicalPlan leaf;
  private final List<Attribute> output;
  private final List<Expression> filters;
  private final Supplier<Set<ExprId>> wanted;
  private final Scan scan;
  private final Supplier<Optional<SampledRows>> sample = Suppliers.memoize(this::recallOrSample);
  private final Supplier<Double> roughRows;
  private final Map<Attribute, OptionalDouble> recordedValues = new HashMap<>();
  private final Map<Expression, Optional<Expression>> bound = new HashMap<>();

  /**
   * Takes a pipeline that reads a leaf.
   *
   * @param wanted the columns that the query filters, joins or groups by
   */
  Table(SparkSession spark, Pipeline pipeline, Supplier<Set<ExprId>> wanted) {
    this.wanted = wanted;
    leaf = pipeline.source();
    output = Plans.output(leaf);
    filters = pipeline.filters();
    scan = Scan.of(spark, leaf, filters.stream().filter(Table::canRunOnDriver).toList());
    roughRows = Suppliers.memoize(() -> TaskCounts.roughRows(scan));
  }

  /**
   * Most V2 tables have no size before their scan is planned, nor has Delta before it is pinned.
   */
  static boolean isKnown(LogicalPlan leaf) {
    return TableScans.hasSize(leaf) && !DeltaScans.hasUnpinnedScan(leaf);
  }

  private static boolean canRunOnDriver(Expression expression) {
    return expression.deterministic() && !Expressions.isOpaque(expression);
  }

  boolean isParsed() {
    return scan.isParsed();
  }

  /** Returns the rows before the filters, or zero if they are unknown. It runs no job. */
  double roughRows() {
    return roughRows.get();
  }

  /** Returns the rows before the filters, or NaN. Only a source without footers takes a sample. */
  double allRows() {
    return scan.sourceRows()
        .orElseGet(() -> sample.get().map(it -> it.rows(List.of())).orElse(Double.NaN));
  }

  Estimate rows() {
    List<Expression> selective = filters.stream().filter(it -> !(it instanceof IsNotNull)).toList();
    if (selective.isEmpty()) {
      return Estimate.of(allRows());
    }
    boolean allTried = selective.stream().allMatch(it -> bound(it).isPresent());
    double kept =
        sample
            .get()
            .filter(rows -> rows.size() > 0)
            .map(
                rows ->
                    Math.max(rows.rows(boundFilters()) / rows.rows(List.of()), 0.5 / rows.size()))
            .orElse(1.0);
    return new Estimate(kept * allRows(), !allTried);
  }

  private List<Expression> boundFilters() {
    return filters.stream().flatMap(it -> bound(it).stream()).toList();
  }

  /** Counts a key in the rows that pass the filters. */
  Optional<Tally> tally(List<Expression> key) {
    return tally(key, boundFilters());
  }

  /** Counts a join's key in the rows that can match and that meet further conditions. */
  Optional<Tally> tallyOfMatches(List<Expression> key, boolean filtered, List<Expression> further) {
    List<Expression> conditions = new ArrayList<>(filtered ? boundFilters() : List.of());
    Stream.concat(key.stream().map(IsNotNull::new), further.stream())
        .forEach(it -> bound(it).ifPresent(conditions::add));
    return tally(key, conditions);
  }

  private Optional<Tally> tally(List<Expression> key, List<Expression> conditions) {
    List<Expression> parts = key.stream().flatMap(it -> bound(it).stream()).toList();
    Optional<Tally> sampled =
        sample
            .get()
            .filter(rows -> parts.size() == key.size())
            .map(rows -> rows.tally(parts, conditions, Math.min(1, BUDGET.readRows() / allRows())));
    OptionalDouble recorded = recordedValues(key);
    if (recorded.isEmpty()
        || (sampled.isPresent() && sample.get().orElseThrow().size() >= allRows())) {
      return sampled;
    }
    // The catalog counted the whole column, so for some of its rows that is only a bound.
    double values = Math.max(1, recorded.getAsDouble());
    boolean ofAllRows = conditions.stream().allMatch(IsNotNull.class::isInstance);
    return sampled
        .map(it -> it.withDistinct(ofAllRows ? values : Math.min(values, it.distinct())))
        .or(() -> Optional.of(Tally.even(allRows(), values)));
  }

  private OptionalDouble recordedValues(List<Expression> key) {
    return key.size() == 1 && key.get(0) instanceof Attribute column
        ? recordedValues.computeIfAbsent(column, scan.catalog()::distinct)
        : OptionalDouble.empty();
  }

  /** Returns a number for each sampled row, before the filters, with NaN where it has none. */
  Optional<double[]> numbers(Expression value) {
    return bound(value).map(it -> sample.get().orElseThrow().numbers(it));
  }

  /** Returns the least and the greatest of those. */
  Optional<Range<Double>> range(Expression value) {
    return bound(value).flatMap(it -> sample.get().orElseThrow().range(it));
  }

  /**
   * Returns the expression as the sample can compute it. One that can fail gives null instead,
   * since it meets rows here that its guards would keep from it.
   */
  private Optional<Expression> bound(Expression expression) {
    return bound.computeIfAbsent(
        expression, it -> canRunOnDriver(it) ? bind(it) : Optional.empty());
  }

  private Optional<Expression> bind(Expression expression) {
    Expression byPosition = Expressions.bound(expression, output);
    return sample
        .get()
        .filter(
            rows -> Expressions.all(List.of(byPosition), BoundReference.class).allMatch(rows::has))
        .map(rows -> Failures.canFail(expression) ? new TryEval(byPosition) : byPosition);
  }

  private Optional<SampledRows> recallOrSample() {
    Optional<?> files = scan.version();
    Cache<Object, SampledRows> cache = files.isPresent() ? OF_FILES : OF_LEAVES;
    Object key = files.isPresent() ? files.get() : leaf;
    Optional<SampledRows> earlier = Optional.ofNullable(cache.getIfPresent(key));
    List<Attribute> columns = output.stream().filter(this::isWanted).limit(MAX_COLUMNS).toList();
    List<Attribute> missing =
        columns.stream()
            .filter(it -> earlier.filter(rows -> rows.has(position(it))).isEmpty())
            .toList();
    if (earlier.isPresent() && missing.isEmpty()) {
      return earlier;
    }
    Optional<SampledRows> all =
        take(missing)
            .flatMap(
                added ->
                    earlier.isEmpty()
                        ? Optional.of(added)
                        : earlier.get().with(added).or(() -> take(columns)));
    all.ifPresent(rows -> cache.put(key, rows));
    return all;
  }

  private boolean isWanted(Attribute column) {
    return wanted.get().contains(column.exprId())
        && (Shapes.isFixed(column.dataType())
            || (column.dataType() instanceof StringType
                && scan.footers()
                    .filter(totals -> totals.widthOf(column.name()).orElse(0) > MAX_VALUE_BYTES)
                    .isEmpty()));
  }

  private Optional<SampledRows> take(List<Attribute> columns) {
    return scan.select(columns)
        .sample(BUDGET)
        .filter(taken -> !Double.isNaN(taken.rows()))
        .map(taken -> SampledRows.of(taken, columns.stream().map(this::position).toList()));
  }

  private BoundReference position(Attribute column) {
    return (BoundReference) Expressions.bound(column, output);
  }
}
