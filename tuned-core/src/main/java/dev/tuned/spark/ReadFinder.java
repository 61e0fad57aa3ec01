package dev.tuned.spark;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationDef;
import org.apache.spark.sql.catalyst.plans.logical.CTERelationRef;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.execution.command.DataWritingCommand;

/** Finds where a query reads a shared plan and what it needs there, and can swap each such read. */
final class ReadFinder {
  private static final int FEW_ROWS = 10_000;
  private static final Set<String> FILE_FUNCTIONS =
      Set.of("input_file_name", "input_file_block_start", "input_file_block_length");

  private final SharedPlan shared;
  private final BiFunction<LogicalPlan, SharedRead, LogicalPlan> swap;

  /** What the operators above a node ask of it. */
  private record Above(
      ColumnNeeds needs,
      List<Expression> conditions,
      boolean limited,
      boolean mirrored,
      int times) {}

  private ReadFinder(SharedPlan shared, BiFunction<LogicalPlan, SharedRead, LogicalPlan> swap) {
    this.shared = shared;
    this.swap = swap;
  }

  static LogicalPlan swapReads(
      LogicalPlan query, SharedPlan shared, BiFunction<LogicalPlan, SharedRead, LogicalPlan> swap) {
    return new ReadFinder(shared, swap).visitQuery(query);
  }

  private LogicalPlan visitQuery(LogicalPlan query) {
    // On Spark 3.5, isEmpty selects no columns and takes one row without a limit in its plan.
    boolean glance = query instanceof Project && Plans.output(query).isEmpty();
    return visit(query, new Above(ColumnNeeds.allOf(query), List.of(), glance, false, 1));
  }

  private LogicalPlan visit(LogicalPlan node, Above above) {
    if (shared.is(node)) {
      return swap.apply(node, read(node, above));
    }
    if (!shared.occursIn(node) || mustStay(node)) {
      return node;
    }
    List<LogicalPlan> children = Plans.children(node);
    List<LogicalPlan> visited =
        IntStream.range(0, children.size())
            .mapToObj(index -> visit(children.get(index), below(node, index, above)))
            .toList();
    LogicalPlan rebuilt = (LogicalPlan) Members.call(node, "withNewChildren", Scala.seq(visited));
    return SharedPlan.subqueries(node).isEmpty()
        ? rebuilt
        : rebuilt.mapExpressions(expression -> Plans.rewrite(expression, this::visitSubquery));
  }

  private Expression visitSubquery(Expression expression) {
    return expression instanceof SubqueryExpression subquery
        ? subquery.withNewPlan(visitQuery(subquery.plan()))
        : expression;
  }

  private boolean mustStay(LogicalPlan node) {
    if (node instanceof Command) {
      return !(node instanceof V2WriteCommand || node instanceof DataWritingCommand);
    }
    return asksForItsFile(node)
        || (!SharedPlan.isWrapper(node) && SparkCache.holds(shared.session(), node));
  }

  private static boolean asksForItsFile(LogicalPlan node) {
    return Plans.expressions(node).stream()
        .filter(expression -> !expression.deterministic())
        .flatMap(expression -> Plans.nodes(expression).stream())
        .anyMatch(expression -> FILE_FUNCTIONS.contains(expression.prettyName()));
  }

  private static SharedRead read(LogicalPlan node, Above above) {
    List<Attribute> columns = Plans.output(node);
    Set<RowFilter> filters =
        above.conditions().stream()
            .flatMap(condition -> RowFilter.of(condition, columns).stream())
            .collect(toSet());
    Demand demand = new Demand(above.needs().partsOf(node), filters);
    return new SharedRead(demand, above.limited(), above.mirrored(), above.times());
  }

  private Above below(LogicalPlan node, int index, Above above) {
    LogicalPlan child = Plans.children(node).get(index);
    ColumnNeeds needs = above.needs().below(node, child);
    List<Expression> conditions = new ArrayList<>();
    if (letsConditionsThrough(node, index)) {
      conditions.addAll(above.conditions());
      if (node instanceof Filter filter) {
        conditions.addAll(Expressions.conjuncts(filter.condition()));
      }
    }
    boolean limited = takesFewRows(node) || (above.limited() && worksRowByRow(node));
    boolean mirrored = above.mirrored() || (index == 1 && isMirror(node, needs));
    int times = child instanceof CTERelationDef table ? Math.max(1, references(node, table)) : 1;
    return new Above(needs, conditions, limited, mirrored, above.times() * times);
  }

  private static int references(LogicalPlan node, CTERelationDef table) {
    return node instanceof CTERelationRef reference && reference.cteId() == table.id()
        ? 1
        : PlannedQuery.below(node).stream().mapToInt(child -> references(child, table)).sum();
  }

  private static boolean letsConditionsThrough(LogicalPlan node, int index) {
    if (!Plans.expressions(node).stream().allMatch(Expression::deterministic)) {
      return false;
    }
    if (node instanceof Join join) {
      String type = join.joinType().sql();
      return type.equals("INNER") || type.startsWith(index == 0 ? "LEFT" : "RIGHT");
    }
    return worksRowByRow(node) || node instanceof Sort;
  }

  private static boolean worksRowByRow(LogicalPlan node) {
    return node instanceof Project || node instanceof Filter || SharedPlan.isWrapper(node);
  }

  private static boolean takesFewRows(LogicalPlan node) {
    return node instanceof LocalLimit limit
        && limit.limitExpr() instanceof Literal literal
        && literal.value() instanceof Integer rows
        && rows <= FEW_ROWS;
  }

  private boolean isMirror(LogicalPlan node, ColumnNeeds needs) {
    return node instanceof Join join
        && Set.of("INNER", "FULL OUTER").contains(join.joinType().sql())
        && join.left().sameResult(join.right())
        && join.condition().isDefined()
        && Expressions.conjuncts(join.condition().get()).stream()
            .allMatch(condition -> pairsOneColumn(condition, join))
        && !PlanCosts.isBroadcast(shared.session(), join.left(), needs.partsOf(join.right()))
        && !PlanCosts.isBroadcast(shared.session(), join.right(), needs.partsOf(join.right()));
  }

  private static boolean pairsOneColumn(Expression condition, Join join) {
    List<Attribute> left = Plans.output(join.left());
    List<Attribute> right = Plans.output(join.right());
    return IntStream.range(0, left.size())
        .mapToObj(column -> new EqualTo(left.get(column), right.get(column)))
        .anyMatch(condition::semanticEquals);
  }
}
