package dev.tuned.internal.events;

import com.google.common.collect.Sets;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.runtime.OwnQueries;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.QueryPlanningTracker;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.internal.SQLConf;

/**
 * A query in plain Java, which keeps none of Spark's plans alive.
 *
 * @param operators every operator, each after those that feed it
 * @param parts the Datasets that it was built from which are more than a plain read, largest last
 * @param statement its SQL without the literals, or nothing
 * @param stackedProjections the most projections that the user put directly on one another
 * @param computedColumns the width of the widest projection, where the former is unknown
 */
public record QueryOutline(
    List<Operator> operators,
    List<Part> parts,
    String statement,
    int stackedProjections,
    int computedColumns) {
  /** The outline of work that has no plan, such as an RDD job. */
  public static final QueryOutline NONE = new QueryOutline(List.of(), List.of(), "", 0, 0);

  private static final int MOST_PARTS = 100;
  private static final Pattern COSTLY_OPERATOR =
      Pattern.compile(
          "Join|Aggregate|Window|Sort|Generate|Distinct|Deduplicate|Intersect|Except|CoGroup"
              + "|Map(Elements|Partitions|Groups)|TypedFilter");
  private static final Pattern COSTLY_EXPRESSION =
      Pattern.compile("UDF|Json|Csv|Xml|XPath|RegExp|RLike|^Sha\\d|Md5|^Aes");

  /**
   * A Dataset within a query, as the user wrote it: before Spark pruned it for this consumer.
   *
   * @param identity equal wherever the same Dataset is used
   * @param work its costly steps, such as {@code Join}
   * @param sources the {@link ScanSource#identity} of what it reads
   */
  public record Part(int identity, List<String> work, Set<Integer> sources) {}

  /**
   * Plans a copy of the Dataset, as {@code explain} would. The optimizer is kept from working out
   * the result from a test's few local rows, which would leave no plan to judge.
   */
  public static QueryOutline planned(Dataset<?> dataset) {
    SQLConf conf = dataset.sparkSession().sessionState().conf().clone();
    String key = SQLConf.OPTIMIZER_EXCLUDED_RULES().key();
    conf.setConfString(key, ConvertToLocalRelation.ruleName() + "," + conf.getConfString(key, ""));
    QueryExecution copy = Plans.freshQuery(dataset);
    OwnQueries.run(() -> SQLConf.withExistingConf(conf, copy::executedPlan));
    return of(
        copy, PlanReader.read(PhysicalNode.rootOf(copy, false), metric -> Set.of()), List.of());
  }

  static QueryOutline finished(QueryExecution query, Function<Long, Set<Integer>> stagesOfMetric) {
    // Asking for the plan of a query that failed in planning would plan it again, jobs and all.
    if (!Scala.map(query.tracker().phases(), String.class, Object.class)
        .containsKey(QueryPlanningTracker.PLANNING())) {
      return new QueryOutline(List.of(), List.of(), StatementText.of(query.logical()), 0, 0);
    }
    List<Part> parts = new ArrayList<>();
    collectParts(query.withCachedData(), false, parts);
    return of(query, PlanReader.read(PhysicalNode.rootOf(query, true), stagesOfMetric), parts);
  }

  private static QueryOutline of(QueryExecution query, List<Operator> operators, List<Part> parts) {
    int longest = 0;
    int stacked = 0;
    for (LogicalPlan node : Plans.nodes(query.analyzed())) {
      stacked = node instanceof Project ? stacked + 1 : 0;
      longest = Math.max(longest, stacked);
    }
    return new QueryOutline(
        operators, List.copyOf(parts), StatementText.of(query.logical()), longest, 0);
  }

  /** Returns the operators that feed no other: those of the subqueries, and last of the query. */
  public List<Operator> roots() {
    Set<Operator> inputs = Sets.newIdentityHashSet();
    operators.forEach(operator -> inputs.addAll(operator.children()));
    return operators.stream().filter(operator -> !inputs.contains(operator)).toList();
  }

  /** Returns whether an operator of this name is worth computing only once. */
  public static boolean isCostly(String operator) {
    return COSTLY_OPERATOR.matcher(operator).matches();
  }

  /** Below a filter or a join, a join with no condition of its own may yet be given one. */
  private static Part collectParts(LogicalPlan plan, boolean belowCondition, List<Part> parts) {
    List<LogicalPlan> children = Plans.children(plan);
    List<String> work = new ArrayList<>();
    Set<Integer> sources = new HashSet<>();
    if (children.isEmpty()) {
      sources.add(ScanSources.identity(plan));
    }
    for (LogicalPlan child : children) {
      Part below =
          collectParts(
              child, belowCondition || plan instanceof Filter || plan instanceof Join, parts);
      work.addAll(below.work());
      sources.addAll(below.sources());
    }
    List<String> own =
        plan instanceof Command || (belowCondition && awaitsCondition(plan))
            ? List.of()
            : costlyWork(plan);
    work.addAll(own);
    boolean kept = !own.isEmpty() && parts.size() < MOST_PARTS;
    Part part =
        new Part(
            kept ? plan.semanticHash() : 0, work.stream().distinct().toList(), Set.copyOf(sources));
    if (kept) {
      parts.add(part);
    }
    return part;
  }

  /** SQL's {@code FROM a, b} is no work in itself: the filter above it says which join it is. */
  private static boolean awaitsCondition(LogicalPlan plan) {
    return plan instanceof Join join
        && join.joinType().equals(Inner$.MODULE$)
        && join.condition().isEmpty();
  }

  private static List<String> costlyWork(LogicalPlan plan) {
    if (plan instanceof Filter filter && awaitsCondition(filter.child())) {
      return List.of(filter.child().nodeName());
    }
    if (isCostly(plan.nodeName())) {
      return List.of(plan.nodeName());
    }
    return Expressions.all(Plans.expressions(plan), Expression.class)
        .map(Expression::nodeName)
        .filter(COSTLY_EXPRESSION.asPredicate())
        .toList();
  }
}
