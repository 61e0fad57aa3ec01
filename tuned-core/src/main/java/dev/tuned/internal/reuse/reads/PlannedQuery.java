package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.OwnQueries;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.DeserializeToObject;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.QueryExecution;
import scala.Function0;

/** A query's plan in the form in which Spark compares plans: analyzed and normalized. */
public final class PlannedQuery {
  private final SparkSession spark;
  private final LogicalPlan plan;

  public PlannedQuery(SparkSession spark, LogicalPlan plan) {
    this.spark = spark;
    this.plan = plan;
  }

  /** Returns the Dataset's plan. The Dataset itself stays unplanned. */
  public static PlannedQuery of(Dataset<?> dataset) {
    return of(Plans.dataset(dataset.sparkSession(), Plans.analyzed(dataset)).queryExecution());
  }

  public static PlannedQuery of(QueryExecution execution) {
    SparkSession spark = (SparkSession) Call.SPARK_SESSION.on(execution);
    return new PlannedQuery(spark, QueryMark.removeFrom(execution.normalized()));
  }

  /** Returns whether the Dataset has fixed the plan that its {@code collect} will run. */
  public static boolean isFixed(Dataset<?> dataset) {
    return dataset.queryExecution().tracker().phases().contains("optimization");
  }

  /** Returns the session that runs the query. */
  public SparkSession session() {
    return spark;
  }

  /** Returns whether this is a Dataset being turned into an RDD, which no SQL execution covers. */
  public boolean becomesRdd() {
    return plan instanceof DeserializeToObject;
  }

  /**
   * Returns the positions of the parts that this query is made of. A part within another does not
   * count, and of equal parts the first does.
   */
  public List<Integer> outermostOf(List<PlannedQuery> parts) {
    List<Integer> found = new ArrayList<>();
    collectOutermost(plan, parts, found);
    return found.stream().distinct().toList();
  }

  public LogicalPlan plan() {
    return plan;
  }

  /** Returns the plan without the names and hints at its top. */
  LogicalPlan unwrapped() {
    LogicalPlan node = plan;
    while (SharedPlan.isWrapper(node)) {
      node = Plans.children(node).get(0);
    }
    return node;
  }

  /** Optimizes another plan as this query's session would. */
  LogicalPlan optimize(LogicalPlan other) {
    Function0<Object> optimizing = () -> spark.sessionState().optimizer().execute(other);
    return (LogicalPlan) OwnQueries.run(() -> Call.WITH_ACTIVE.on(spark, optimizing));
  }

  /** Returns the operators of the plan and of its subqueries, parents first. */
  static List<LogicalPlan> operators(LogicalPlan root) {
    List<LogicalPlan> operators = new ArrayList<>();
    for (LogicalPlan node : Plans.nodes(root)) {
      operators.add(node);
      SharedPlan.subqueries(node).forEach(subquery -> operators.addAll(operators(subquery)));
    }
    return operators;
  }

  /** Returns the node's inputs, and the plans in its subqueries or in its command. */
  private static List<LogicalPlan> below(LogicalPlan node) {
    List<LogicalPlan> below = new ArrayList<>(Plans.children(node));
    for (Object inner : Getter.INNER_CHILDREN.of(node)) {
      if (inner instanceof LogicalPlan innerPlan) {
        below.add(innerPlan);
      }
    }
    return below;
  }

  private static void collectOutermost(
      LogicalPlan node, List<PlannedQuery> parts, List<Integer> found) {
    Optional<PlannedQuery> match =
        parts.stream().filter(part -> SharedPlan.areEqual(node, part.unwrapped())).findFirst();
    if (match.isPresent()) {
      found.add(parts.indexOf(match.get()));
    } else {
      below(node).forEach(child -> collectOutermost(child, parts, found));
    }
  }
}
