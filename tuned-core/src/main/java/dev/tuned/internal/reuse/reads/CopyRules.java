package dev.tuned.internal.reuse.reads;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.Sets;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Sources.Reread;
import dev.tuned.internal.reuse.reads.Demand.Part;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.ExpressionWithRandomSeed;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ObjectProducer;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.TypedFilter;
import org.apache.spark.sql.execution.LogicalRDD;

/**
 * Says which copies of a shared plan leave a job as it would be without them.
 *
 * <p>A copy holds the columns that any reader needs, for the rows that pass any reader's filters.
 * That is more than each reader computes alone. So whatever can fail must be computed for some
 * reader on all the rows of the copy anyway, and the filters must still reach the sources.
 */
public final class CopyRules {
  /** Like a seeded random number, these depend only on a row's place in the plan. */
  private static final Set<String> POSITIONAL =
      Set.of(
          "InputFileBlockLength",
          "InputFileBlockStart",
          "InputFileName",
          "MonotonicallyIncreasingID",
          "SparkPartitionID");

  private final List<LogicalPlan> operators;
  private final List<Reread> sources;
  private final Set<Integer> failingColumns;
  private final Set<Integer> pruningColumns;
  private final Set<Integer> constantColumns;
  private final boolean rowsCanFail;
  private final boolean rowByRow;
  private final boolean sorted;
  private final boolean listsOnDemand;

  CopyRules(SparkSession spark, LogicalPlan plan) {
    operators = PlannedQuery.operators(plan);
    sources =
        CopyInputs.leaves(spark, plan).stream().map(it -> CopyInputs.reread(spark, it)).toList();
    listsOnDemand = operators.stream().anyMatch(CopyInputs::isListedOnDemand);
    Dependents failing = new Dependents(plan, Failures::canFail);
    failingColumns = failing.columns();
    rowsCanFail =
        !failing.operators().isEmpty()
            || mustBeReadAlike()
            || operators.stream().anyMatch(CopyRules::runsUserCode);
    pruningColumns = pruningColumns(plan);
    constantColumns =
        new Dependents(plan, it -> it instanceof Alias alias && alias.child().foldable()).columns();
    rowByRow = operators.stream().allMatch(it -> Plans.children(it).isEmpty() || worksRowByRow(it));
    sorted =
        failing.operators().contains("Sort")
            || operators.stream().anyMatch(it -> it instanceof Sort sort && sort.global());
  }

  /** Returns why no copy of the plan can stand for a later run of it, if there is a reason. */
  public Optional<String> obstacle() {
    if (sources.contains(Reread.UNKNOWN)) {
      return Optional.of(
          "it reads a source that can change unnoticed, such as a database or an RDD");
    }
    if (operators.stream().anyMatch(CollectMetrics.class::isInstance)) {
      return Optional.of("it observes metrics, which each query must report");
    }
    if (expressions().anyMatch(Clock::isReadBy)) {
      return Optional.of("it reads the clock or the session, which each query reads anew");
    }
    return expressions().anyMatch(CopyRules::changesBetweenRuns)
        ? Optional.of("it calls a nondeterministic function, which each query calls anew")
        : Optional.empty();
  }

  /** Returns why one copy cannot be computed for all these demands, if there is a reason. */
  public Optional<String> obstacleTo(Collection<Demand> demands) {
    if (mustBeReadAlike() && !areAlike(demands)) {
      return Optional.of(
          "its reads differ in columns or filters, and by those its source drops or nulls"
              + " malformed rows");
    }
    if (listsMore(demands)) {
      return Optional.of("its reads choose different partitions, which Spark lists for each query");
    }
    List<Set<RowFilter>> widest = Demand.widestFilters(demands);
    if (!arePushedDownTogether(widest)) {
      return Optional.of("Spark could not push the filters of all its reads down together");
    }
    Set<Integer> failing = Sets.intersection(Set.copyOf(Demand.columnsOf(demands)), failingColumns);
    for (Set<RowFilter> filters : widest) {
      List<Demand> readers = demands.stream().filter(it -> it.filters().equals(filters)).toList();
      if (readers.stream().noneMatch(Demand::needsAllRows)) {
        return Optional.of("a read has a filter that cannot be tested on other reads' rows");
      }
      Set<Integer> computed =
          readers.stream().flatMap(it -> it.computedColumns().stream()).collect(toSet());
      if (!computed.containsAll(failing)
          || (rowsCanFail && readers.stream().noneMatch(Demand::computesAllRows))) {
        return Optional.of("an expression that can fail might meet rows that no read gives it");
      }
    }
    return Optional.empty();
  }

  /** Returns whether a copy made for the stored demands gives each reader its own rows. */
  public boolean serves(List<Demand> stored, List<Demand> readers) {
    return readers.stream().allMatch(reader -> reader.isMetBy(stored))
        && !listsMore(concat(stored, readers))
        && (!mustBeReadAlike() || areAlike(concat(stored, readers)));
  }

  /** Returns whether these readers alone compute everything in the copy that can fail. */
  public boolean addsNoRisk(List<Demand> stored, List<Demand> readers) {
    return obstacleTo(concat(stored.stream().map(Demand::uncomputed).toList(), readers)).isEmpty();
  }

  /** Adds to each demand those columns of the others that can be computed on any row. */
  public List<Demand> widen(List<Demand> demands, Collection<Demand> others) {
    Set<Part> safe =
        Demand.partsOf(others).stream()
            .filter(part -> !mustBeReadAlike() && !failingColumns.contains(part.column()))
            .collect(toSet());
    return demands.stream().map(demand -> demand.withParts(safe)).distinct().toList();
  }

  /** Returns whether the column can be tested before anything in it that can fail. */
  public boolean isSafe(int column) {
    return !failingColumns.contains(column);
  }

  /** Returns whether a condition on the column may let Spark skip partitions of a source. */
  public boolean prunesBy(int column) {
    return pruningColumns.contains(column);
  }

  /** Returns whether the plan only projects and safely filters, so that any filter passes it. */
  public boolean isRowByRow() {
    return rowByRow && !rowsCanFail;
  }

  /** Returns the columns that Spark may know to be constant, in some branch of a union at least. */
  Set<Integer> constantColumns() {
    return constantColumns;
  }

  /** Returns whether the plan sorts its rows as a whole, or by a key that can fail. */
  boolean isSorted() {
    return sorted;
  }

  private boolean mustBeReadAlike() {
    return sources.contains(Reread.SAME_ROWS_IF_READ_ALIKE);
  }

  private static boolean areAlike(Collection<Demand> demands) {
    return demands.stream().allMatch(Demand::needsAllRows)
        && demands.stream().map(it -> List.of(it.parts(), it.filters())).distinct().count() <= 1;
  }

  /**
   * An OR of filters on several columns stops at a join or an aggregate that each would pass. And
   * if only some of them name a partition column, it skips neither partitions nor row groups.
   */
  private boolean arePushedDownTogether(List<Set<RowFilter>> sets) {
    if (sets.size() <= 1) {
      return true;
    }
    if (isRowByRow()) {
      return sets.stream().map(set -> pruningFilters(set).isEmpty()).distinct().count() == 1;
    }
    Set<Integer> columns = new HashSet<>();
    sets.stream()
        .flatMap(Set::stream)
        .filter(filter -> !sets.stream().allMatch(set -> set.contains(filter)))
        .forEach(filter -> columns.addAll(filter.columns()));
    return !rowsCanFail && columns.size() == 1;
  }

  /** Spark remembers a listing, so one that is made early would hide the files that come later. */
  private boolean listsMore(Collection<Demand> demands) {
    return listsOnDemand
        && demands.stream().map(it -> pruningFilters(it.filters())).distinct().count() > 1;
  }

  private Set<RowFilter> pruningFilters(Set<RowFilter> filters) {
    return Sets.filter(filters, filter -> filter.columns().stream().anyMatch(this::prunesBy));
  }

  /** A join on a partition column prunes by the other side's rows, and so by any of its columns. */
  private Set<Integer> pruningColumns(LogicalPlan plan) {
    Set<ExprId> partitionColumns =
        operators.stream()
            .flatMap(leaf -> CopyInputs.partitionColumns(leaf).stream())
            .collect(toSet());
    Dependents dependents =
        new Dependents(
            plan,
            it -> it instanceof Attribute column && partitionColumns.contains(column.exprId()));
    return !dependents.operators().isEmpty() && operators.stream().anyMatch(Join.class::isInstance)
        ? IntStream.range(0, Plans.output(plan).size()).boxed().collect(toSet())
        : dependents.columns();
  }

  private Stream<Expression> expressions() {
    return operators.stream()
        .flatMap(operator -> Plans.expressions(operator).stream())
        .flatMap(expression -> Plans.nodes(expression).stream());
  }

  private static boolean changesBetweenRuns(Expression node) {
    boolean inherited = Plans.children(node).stream().anyMatch(child -> !child.deterministic());
    return !node.deterministic()
        && (!inherited || node instanceof UserDefinedExpression)
        && !(node instanceof ExpressionWithRandomSeed)
        && !POSITIONAL.contains(node.nodeName());
  }

  private static boolean runsUserCode(LogicalPlan node) {
    return node instanceof ObjectProducer
        || node instanceof TypedFilter
        || node instanceof LogicalRDD
        || node.nodeName().equals("ScriptTransformation");
  }

  private static boolean worksRowByRow(LogicalPlan node) {
    return SharedPlan.isWrapper(node) || node.nodeName().matches("Project|Filter");
  }

  private static List<Demand> concat(List<Demand> some, List<Demand> more) {
    return Stream.concat(some.stream(), more.stream()).toList();
  }
}
