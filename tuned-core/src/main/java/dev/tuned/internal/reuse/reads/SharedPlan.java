package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.SparkCache;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.reuse.reads.Demand.Part;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.UpdateFields;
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
  private final CopyRules rules;
  private final boolean buildsStructs;

  private SharedPlan(SparkSession spark, LogicalPlan plan) {
    this.spark = spark;
    this.plan = plan;
    this.rules = new CopyRules(spark, plan);
    this.buildsStructs =
        Plans.nodes(plan).stream()
            .flatMap(node -> Plans.expressions(node).stream())
            .anyMatch(
                root ->
                    Expressions.any(
                        root, it -> it instanceof CreateNamedStruct || it instanceof UpdateFields));
  }

  /** Returns the Dataset's plan. The Dataset itself stays unplanned. */
  public static SharedPlan of(Dataset<?> dataset) {
    return new SharedPlan(dataset.sparkSession(), PlannedQuery.of(dataset).unwrapped().clone());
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

  /** Finds the query's reads of this plan. It runs Spark's optimizer, but no job. */
  public ReadFinder readsIn(PlannedQuery query) {
    return new ReadFinder(this, query);
  }

  /** Returns which copies of this plan are safe. */
  public CopyRules rules() {
    return rules;
  }

  /** Returns the demand for every column of every row. */
  public Demand everything() {
    return new Demand(ColumnNeeds.allOf(plan).partsOf(plan), Set.of(), true, false, Set.of());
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
    return PlannedQuery.operators(plan).size();
  }

  /** Estimates the work of computing, in one pass, what all the demands need. It runs no job. */
  public PlanCost costOf(Collection<Demand> demands) {
    return PlanCosts.of(spark, SparkCache.applyTo(spark, plan), Demand.partsOf(demands))
        .filtered(RowFilter.shareOf(Demand.widestFilters(demands)));
  }

  public LogicalPlan plan() {
    return plan;
  }

  boolean is(LogicalPlan node) {
    return areEqual(node, plan);
  }

  static boolean areEqual(LogicalPlan one, LogicalPlan other) {
    return one.getClass() == other.getClass() && one.sameResult(other);
  }

  boolean occursIn(LogicalPlan node) {
    return is(node)
        || Plans.children(node).stream().anyMatch(this::occursIn)
        || subqueries(node).stream().anyMatch(this::occursIn);
  }

  /** To read a field of a struct that the plan builds, Spark computes only that field. */
  boolean computesWholeColumn(int column, Set<Part> parts) {
    return !buildsStructs || parts.contains(new Part(column, Part.WHOLE));
  }

  boolean isBroadcast(Set<Part> parts) {
    return PlanCosts.isBroadcast(spark, plan, parts);
  }

  /** Returns whether the node only names or annotates its input. */
  static boolean isWrapper(LogicalPlan node) {
    return node instanceof SubqueryAlias || node instanceof ResolvedHint || node instanceof View;
  }

  /** Returns the hints within the plan that apply to a join above it, outermost first. */
  public static List<HintInfo> hintsOn(LogicalPlan plan) {
    var planAndHints = (Tuple2<?, ?>) Call.EXTRACT_HINTS_FROM_PLAN.onObject(plan);
    return Scala.list(planAndHints._2(), HintInfo.class);
  }

  static List<LogicalPlan> subqueries(LogicalPlan node) {
    return node.containsPattern(TreePattern.PLAN_EXPRESSION()) ? Plans.subqueries(node) : List.of();
  }

  private boolean sharesStorageWith(SparkSession other) {
    return spark.sparkContext() == other.sparkContext();
  }
}
