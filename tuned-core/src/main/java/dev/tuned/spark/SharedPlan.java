package dev.tuned.spark;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.optimizer.EliminateResolvedHint;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.ResolvedHint;
import org.apache.spark.sql.catalyst.plans.logical.SubqueryAlias;
import org.apache.spark.sql.catalyst.plans.logical.View;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import scala.Tuple2;

/** A plan that queries may hold. It is recognised as Spark's cache recognises plans. */
public final class SharedPlan {
  private final SparkSession spark;
  private final LogicalPlan plan;
  private final Map<ExprId, Expression> definitions = new HashMap<>();

  private SharedPlan(SparkSession spark, LogicalPlan plan) {
    this.spark = spark;
    this.plan = plan;
    for (LogicalPlan node : Plans.nodes(plan)) {
      for (Expression expression : Plans.expressions(node)) {
        if (expression instanceof Alias alias) {
          definitions.putIfAbsent(alias.exprId(), alias.child());
        }
      }
    }
  }

  /** Returns the Dataset's plan. The Dataset itself stays unplanned. */
  public static SharedPlan of(Dataset<?> dataset) {
    LogicalPlan plan = PlannedQuery.of(dataset).plan();
    while (isWrapper(plan)) {
      plan = Plans.children(plan).get(0);
    }
    return new SharedPlan(dataset.sparkSession(), plan.clone());
  }

  /** Returns the session that the plan came from. */
  public SparkSession session() {
    return spark;
  }

  /** Returns whether the two plans give the same rows in the same application. */
  public boolean sameAs(SharedPlan other) {
    return sharesStorageWith(other.spark) && is(other.plan);
  }

  /** Returns whether the query holds this plan. */
  public boolean occursIn(PlannedQuery query) {
    return sharesStorageWith(query.session()) && occursIn(query.plan());
  }

  /**
   * Returns the places where the query reads this plan, leaving out those that Spark has cached.
   */
  public List<SharedRead> readsIn(PlannedQuery query) {
    List<SharedRead> reads = new ArrayList<>();
    if (sharesStorageWith(query.session())) {
      ReadFinder.swapReads(
          query.plan(),
          this,
          (node, read) -> {
            reads.addAll(Collections.nCopies(read.times(), read));
            return node;
          });
    }
    return reads;
  }

  /** Returns the demand for every column of every row. */
  public Demand everything() {
    return new Demand(ColumnNeeds.allOf(plan).partsOf(plan), Set.of());
  }

  /** Returns the names of the columns that the demands need. */
  public List<String> columnsFor(Collection<Demand> demands) {
    List<Attribute> output = Plans.output(plan);
    return Demand.columnsOf(demands).stream().map(index -> output.get(index).name()).toList();
  }

  /** Returns whether Spark's own cache has an entry for this plan. */
  public boolean isCached() {
    return SparkCache.holds(spark, plan);
  }

  /** Returns the number of operators. A plan that holds another has more. */
  public int operators() {
    return operators(plan);
  }

  /** Estimates the work of computing, in one pass, what all the demands need. It runs no job. */
  public PlanCost costOf(Collection<Demand> demands) {
    return PlanCosts.of(spark, SparkCache.applyTo(spark, plan), Demand.partsOf(demands))
        .filtered(
            RowFilter.shareOf(demands.stream().map(this::earlyFilters).toList()),
            RowFilter.shareOf(demands.stream().map(Demand::filters).toList()));
  }

  LogicalPlan plan() {
    return plan;
  }

  boolean is(LogicalPlan node) {
    return node.getClass() == plan.getClass() && node.sameResult(plan);
  }

  boolean occursIn(LogicalPlan node) {
    return is(node)
        || Plans.children(node).stream().anyMatch(this::occursIn)
        || subqueries(node).stream().anyMatch(this::occursIn);
  }

  /** Returns the filters that can be tested ahead of the plan's costly work. */
  Set<RowFilter> earlyFilters(Demand demand) {
    List<Attribute> output = Plans.output(plan);
    return demand.filters().stream()
        .filter(filter -> filter.columns().stream().map(output::get).allMatch(this::isCheap))
        .collect(toSet());
  }

  boolean isComputed(Attribute column) {
    return definitions.containsKey(column.exprId());
  }

  /** Returns whether the node only names or annotates its input. */
  static boolean isWrapper(LogicalPlan node) {
    return node instanceof SubqueryAlias || node instanceof ResolvedHint || node instanceof View;
  }

  /** Returns the hints within the plan that apply to a join above it, outermost first. */
  static List<HintInfo> hintsOn(LogicalPlan plan) {
    Object rule = Members.object(EliminateResolvedHint.class.getName());
    var planAndHints = (Tuple2<?, ?>) Members.call(rule, "extractHintsFromPlan", plan);
    return Scala.list(planAndHints._2(), HintInfo.class);
  }

  static List<LogicalPlan> subqueries(LogicalPlan node) {
    return node.containsPattern(TreePattern.PLAN_EXPRESSION())
        ? Members.list(node, "subqueries", LogicalPlan.class)
        : List.of();
  }

  private boolean isCheap(Attribute column) {
    List<Expression> pending = new ArrayList<>(List.of(column));
    Map<ExprId, Expression> unvisited = new HashMap<>(definitions);
    while (!pending.isEmpty()) {
      for (Expression step : Plans.nodes(pending.remove(pending.size() - 1))) {
        if (step instanceof AggregateExpression || ExpressionCosts.causeOf(step).isPresent()) {
          return false;
        }
        if (step instanceof Attribute input && unvisited.containsKey(input.exprId())) {
          pending.add(unvisited.remove(input.exprId()));
        }
      }
    }
    return true;
  }

  private static int operators(LogicalPlan node) {
    return 1 + PlannedQuery.below(node).stream().mapToInt(SharedPlan::operators).sum();
  }

  private boolean sharesStorageWith(SparkSession other) {
    return spark.sparkContext() == other.sparkContext();
  }
}
