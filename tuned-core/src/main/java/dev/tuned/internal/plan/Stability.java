package dev.tuned.internal.plan;

import com.google.common.collect.Sets;
import com.google.common.collect.Streams;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Sources.Reread;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.logical.CollectMetrics;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;

/**
 * What stays the same when a plan is run again: its set of rows, and which of their columns. It
 * knows what is safe, and takes everything else to be unstable.
 */
public final class Stability {
  private static final Set<String> ORDER_FREE_OPERATORS =
      Set.of(
          "Aggregate",
          "Distinct",
          "Filter",
          "Generate",
          "Join",
          "Project",
          "RebalancePartitions",
          "Repartition",
          "RepartitionByExpression",
          "ResolvedHint",
          "Sort",
          "SubqueryAlias",
          "Union",
          "View",
          "Window");

  private static final Set<String> ROW_BY_ROW_OPERATORS =
      Set.of(
          "CollectMetrics",
          "DeserializeToObject",
          "Filter",
          "Generate",
          "MapElements",
          "Project",
          "SerializeFromObject",
          "SubqueryAlias",
          "Union",
          "View");

  private final SparkSession spark;

  /** The plan with each WITH query and each cached query in the place of its references. */
  private final LogicalPlan root;

  /** The columns that a retried task may compute differently. */
  private final Set<ExprId> unstable = new HashSet<>();

  /** The columns that are computed by something that can fail. */
  private final Set<ExprId> failing = new HashSet<>();

  /** The columns of sources that give other rows, or fail, once a further column is read. */
  private final Set<ExprId> parsed = new HashSet<>();

  private final boolean sameRowsOnRetry;

  private Stability(SparkSession spark, LogicalPlan plan) {
    this.spark = spark;
    root = expanded(plan);
    sameRowsOnRetry = visit(root);
  }

  public static Stability of(Dataset<?> dataset) {
    return of(dataset.sparkSession(), Plans.analyzed(dataset));
  }

  /** Judges an analyzed or an optimized plan. */
  public static Stability of(SparkSession spark, LogicalPlan plan) {
    return new Stability(spark, plan);
  }

  /** A cache is as stable as its query, which Spark runs again for a partition that is lost. */
  private static LogicalPlan expanded(LogicalPlan plan) {
    boolean alwaysInline = true;
    boolean definesAll = plan.containsPattern(TreePattern.CTE()) && !Sources.refersOutside(plan);
    return Plans.rewrite(
        definesAll ? CaseClass.INLINE_CTE.create(alwaysInline).apply(plan) : plan,
        node ->
            node instanceof InMemoryRelation cache
                ? Plans.queryOf(cache)
                    .map(query -> Plans.inPlaceOf(cache, expanded(query)))
                    .orElse(node)
                : node);
  }

  /**
   * Returns whether two reads in one query must give the same rows, as the expression sees them.
   */
  public boolean isRepeatableFor(Expression reader) {
    return isRepeatableFor(reader, leaf -> false);
  }

  private boolean isRepeatableFor(Expression reader, Predicate<LogicalPlan> isPinned) {
    // A second read would count its rows towards an observed metric again.
    return Plans.nodes(root).stream().noneMatch(CollectMetrics.class::isInstance)
        && sameRowsOnRetry
        && !isUnstable(reader)
        && !Ties.reachSeveralKeys(root, reader)
        && Sources.giveSameRows(spark, root, isPinned);
  }

  /**
   * Returns whether a rule may read the plan a second time, for these of its columns. It must then
   * pass its result through {@link IcebergTables#onOneSnapshot}.
   */
  public static boolean canReadTwice(SparkSession spark, LogicalPlan plan, Expression reader) {
    // Delta pins no version in the query of a V2 write, so a commit could come between the reads.
    return !DeltaScans.hasUnpinnedScan(plan)
        && of(spark, plan).isRepeatableFor(reader, IcebergTables::canBePinned);
  }

  /** Returns whether a retried task gives each row at the same position, whatever its values. */
  public boolean keepsPositions() {
    return Plans.nodes(root).stream().allMatch(this::keepsPositions);
  }

  private boolean keepsPositions(LogicalPlan operator) {
    if (operator instanceof LogicalRDD rows) {
      return rows.rdd().outputDeterministicLevel().equals(DeterministicLevel.DETERMINATE());
    }
    return Plans.children(operator).isEmpty()
        ? Plans.filesOf(operator).isPresent() || Sources.reread(spark, operator) == Reread.SAME_ROWS
        : ROW_BY_ROW_OPERATORS.contains(operator.nodeName())
            && rowDeciders(operator).stream().noneMatch(this::isUnstable);
  }

  /** Returns whether the expression can fail, or what computes one of its columns can. */
  public boolean canFail(Expression reader) {
    return Failures.canFail(reader) || readsAny(reader, failing);
  }

  /** Returns the hashable columns that a retried task must compute alike, the narrowest first. */
  public List<Attribute> stableColumns() {
    return columnsOtherThan(unstable);
  }

  /** Returns those stable columns that do no harm if they are read where the query would not. */
  public List<Attribute> harmlessColumns() {
    return columnsOtherThan(Sets.union(unstable, Sets.union(failing, parsed)));
  }

  private List<Attribute> columnsOtherThan(Set<ExprId> excluded) {
    return Plans.output(root).stream()
        .filter(column -> !excluded.contains(column.exprId()) && Keys.isHashable(column.dataType()))
        .sorted(Comparator.comparing(column -> !Shapes.isFixed(column.dataType())))
        .toList();
  }

  /** Marks the operator's columns, and returns whether a retry must give the same set of rows. */
  private boolean visit(LogicalPlan operator) {
    List<LogicalPlan> children = Plans.children(operator);
    if (children.isEmpty()) {
      return visitLeaf(operator);
    }
    String name = operator.nodeName();
    boolean sameInput = true;
    for (LogicalPlan child : children) {
      if (!visit(child)) {
        sameInput = false;
        if (name.equals("Join")) {
          // A row of the other side may meet another partner on a retry.
          unstable.addAll(Expressions.outputs(child));
        }
      }
    }
    if (operator instanceof CollectMetrics) {
      return sameInput;
    }
    if (ORDER_FREE_OPERATORS.contains(name)) {
      markComputedColumns(operator, sameInput);
      return decidesAlike(operator) && sameInput;
    }
    // A sample takes or leaves each row by itself, but a limit may take one in place of another.
    if (!name.equals("Sample")) {
      Set<ExprId> keys =
          name.equals("Deduplicate")
              ? Expressions.ids(Getter.DEDUPLICATION_KEYS.of(operator))
              : Set.of();
      unstable.addAll(Sets.difference(Expressions.outputs(operator), keys));
    }
    return false;
  }

  /** A retried task reads the same files, whatever a second scan would list. */
  private boolean visitLeaf(LogicalPlan leaf) {
    Optional<HadoopFsRelation> files = Plans.filesOf(leaf);
    if (files.isEmpty()
        && !HiveTables.isOfFiles(leaf)
        && !IcebergTables.isRead(leaf)
        && Sources.reread(spark, leaf) != Reread.SAME_ROWS) {
      unstable.addAll(Expressions.outputs(leaf));
      return false;
    }
    if (files.isPresent() && !Sources.hasIndependentColumns(spark, files.get())) {
      parsed.addAll(Expressions.outputs(leaf));
    }
    return true;
  }

  private void markComputedColumns(LogicalPlan operator, boolean sameInput) {
    for (Expression expression : Plans.expressions(operator)) {
      if (expression instanceof Alias alias) {
        // Once a row can come or go, any aggregate over it can change.
        if (isUnstable(alias)
            || (!sameInput && Expressions.any(alias, AggregateExpression.class::isInstance))) {
          unstable.add(alias.exprId());
        }
        if (canFail(alias)) {
          failing.add(alias.exprId());
        }
        if (readsAny(alias, parsed)) {
          parsed.add(alias.exprId());
        }
      }
    }
    if (operator.nodeName().equals("Union")) {
      for (LogicalPlan child : Plans.children(operator)) {
        Streams.forEachPair(
            Plans.output(child).stream(), Plans.output(operator).stream(), this::passMarks);
      }
    }
  }

  private void passMarks(Attribute from, Attribute to) {
    for (Set<ExprId> marked : List.of(unstable, failing, parsed)) {
      if (marked.contains(from.exprId())) {
        marked.add(to.exprId());
      }
    }
  }

  /** Returns whether the operator makes the same rows of the same input, and marks it if not. */
  private boolean decidesAlike(LogicalPlan operator) {
    if (rowDeciders(operator).stream().noneMatch(this::isUnstable)) {
      return Plans.expressions(operator).stream().allMatch(Expression::deterministic);
    }
    if (!operator.nodeName().equals("Filter")) {
      unstable.addAll(Expressions.outputs(operator));
    }
    return false;
  }

  /** Returns the expressions on which it depends which rows come out. */
  private static List<? extends Expression> rowDeciders(LogicalPlan operator) {
    return switch (operator.nodeName()) {
      case "Filter", "Generate", "Join" -> Plans.expressions(operator);
      case "Aggregate" -> Getter.GROUPING_EXPRESSIONS.of(operator);
      case "Distinct" -> Plans.output(operator);
      default -> List.of();
    };
  }

  private boolean isUnstable(Expression expression) {
    return !expression.deterministic()
        || Expressions.isOpaque(expression)
        || readsAny(expression, unstable)
        || Expressions.any(
            expression, node -> node instanceof WindowExpression || Ties.isOrdered(node));
  }

  private static boolean readsAny(Expression expression, Set<ExprId> columns) {
    return !Collections.disjoint(Expressions.inputs(expression), columns);
  }
}
