package dev.tuned.internal.reuse.reads;

import static dev.tuned.internal.plan.Expressions.positions;
import static java.util.stream.Collectors.toSet;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.SparkCache;
import dev.tuned.internal.plan.DeltaScans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.reuse.reads.Demand.Part;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.execution.command.DataWritingCommand;
import org.apache.spark.sql.execution.datasources.LogicalRelation;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.types.StructType;

/**
 * Finds where a query reads a shared plan and what it needs there, and can swap those reads.
 *
 * <p>It asks Spark's optimizer. The shared plan and every other source are replaced by tables that
 * the optimizer knows nothing about, so optimizing runs no job and no UDF. What then stands
 * directly above such a table are the filters that Spark would push into the shared plan, however
 * the query wrote them.
 */
public final class ReadFinder {
  private final SharedPlan shared;
  private final PlannedQuery query;
  private final IdentityHashMap<LogicalPlan, Placeholder> placeholders = new IdentityHashMap<>();
  private final List<SharedRead> reads = new ArrayList<>();
  private final Set<ExprId> constants = new HashSet<>();
  private Optional<String> obstacle = Optional.empty();
  private boolean isJoined;
  private boolean joinsOnPartitions;

  /** A table in place of a node of the query, with the demands that are found on it. */
  private final class Placeholder extends BaseRelation {
    private final LogicalPlan node;
    private final boolean isShared;
    private final List<Demand> demands = new ArrayList<>();
    private final KeyConstraints constraints = new KeyConstraints();

    Placeholder(LogicalPlan node) {
      this.node = node;
      this.isShared = shared.is(node);
    }

    boolean mayBePrunedBy(Set<Integer> columns) {
      if (node.nodeName().matches("DataSourceV2Relation|HiveTableRelation")) {
        return !columns.isEmpty(); // These may prune by any column.
      }
      return !Collections.disjoint(
          columns, positions(Plans.output(node), CopyInputs.partitionColumns(node)));
    }

    LogicalPlan asLeaf() {
      // Without the flag that says it is no stream, this would fit an overload for tables too.
      Object leaf = CaseClass.LOGICAL_RELATION.create(this, false);
      return (LogicalPlan) Field.OUTPUT.replaceIn(leaf, Scala.seq(Plans.output(node)));
    }

    @Override
    public SQLContext sqlContext() {
      return query.session().sqlContext();
    }

    @Override
    public StructType schema() {
      return node.schema();
    }

    /** A small table gets no runtime filter, which would look like one more read. */
    @Override
    public long sizeInBytes() {
      return 1;
    }
  }

  ReadFinder(SharedPlan shared, PlannedQuery query) {
    this.shared = shared;
    this.query = query;
    LogicalPlan root = query.plan();
    boolean writes = root instanceof V2WriteCommand || root instanceof DataWritingCommand;
    LogicalPlan body = writes && shared.occursIn(query) ? Plans.children(root).get(0) : root;
    if (!shared.occursIn(query) || Plans.nodes(body).stream().anyMatch(Command.class::isInstance)) {
      return;
    }
    visitQuery(query.optimize(replace(body, this::placeholderFor, Clock::hide)));
    if (PlannedQuery.operators(body).stream().anyMatch(this::asksForItsFile)) {
      obstacle = Optional.of("the query asks for the names of files");
    }
    if (isJoined && joinsOnPartitions) {
      // Spark prunes only if it sees a filter on the other side, and a copy hides the plan's own.
      obstacle = Optional.of("the query may prune another table's partitions by the shared rows");
    }
    if (needsItsOwnDeltaScan(root)) {
      obstacle = Optional.of("the query also reads or writes a Delta table of the shared Dataset");
    }
  }

  /** Returns the reads, leaving out those that Spark has cached or would optimize away. */
  public List<SharedRead> reads() {
    return reads;
  }

  /** Returns why the query must compute its own rows, if there is a reason. */
  public Optional<String> obstacle() {
    return obstacle;
  }

  public PlannedQuery query() {
    return query;
  }

  /** Returns the nodes that are read, each of which is equal to the shared plan. */
  public List<LogicalPlan> occurrences() {
    return placeholders.values().stream()
        .filter(placeholder -> !placeholder.demands.isEmpty())
        .map(placeholder -> placeholder.node)
        .toList();
  }

  /** Returns the query with each occurrence replaced, given what is needed of it. */
  public PlannedQuery swap(BiFunction<LogicalPlan, List<Demand>, LogicalPlan> standIn) {
    LogicalPlan swapped =
        replace(
            query.plan(),
            node ->
                Optional.ofNullable(placeholders.get(node))
                    .map(
                        it ->
                            it.demands.isEmpty()
                                ? node
                                : it.constraints.statedOn(standIn.apply(node, it.demands))),
            UnaryOperator.identity());
    return new PlannedQuery(query.session(), swapped);
  }

  private Optional<LogicalPlan> placeholderFor(LogicalPlan node) {
    return isSource(node)
            || shared.is(node)
            || (!SharedPlan.isWrapper(node) && SparkCache.holds(query.session(), node))
        ? Optional.of(placeholders.computeIfAbsent(node, Placeholder::new).asLeaf())
        : Optional.empty();
  }

  private LogicalPlan optimizedAlone(LogicalPlan plan) {
    return query.optimize(
        replace(
            plan,
            node ->
                Optional.of(node)
                    .filter(ReadFinder::isSource)
                    .map(it -> new Placeholder(it).asLeaf()),
            UnaryOperator.identity()));
  }

  private static boolean isSource(LogicalPlan node) {
    return Plans.children(node).isEmpty()
        && !node.nodeName().matches("CTERelationRef|OneRowRelation");
  }

  private static LogicalPlan replace(
      LogicalPlan node,
      Function<LogicalPlan, Optional<LogicalPlan>> replacement,
      UnaryOperator<Expression> rewrite) {
    UnaryOperator<Expression> inSubqueries =
        part ->
            part instanceof SubqueryExpression subquery
                ? subquery.withNewPlan(replace(subquery.plan(), replacement, rewrite))
                : rewrite.apply(part);
    return replacement
        .apply(node)
        .orElseGet(
            () ->
                node.mapChildren(child -> replace(child, replacement, rewrite))
                    .mapExpressions(expression -> Plans.rewrite(expression, inSubqueries)));
  }

  private void visitQuery(LogicalPlan root) {
    visit(root, ColumnNeeds.allOf(root), Evaluation.ofResult(root));
    if (ConstantGuards.existIn(root, constants)) {
      obstacle = Optional.of("a constant of the shared Dataset may guard something that can fail");
    }
  }

  private void visit(LogicalPlan node, ColumnNeeds needs, Evaluation evaluation) {
    SharedPlan.subqueries(node).forEach(this::visitQuery);
    LogicalPlan scan = node instanceof Filter filter ? filter.child() : node;
    if (scan instanceof LogicalRelation table && table.relation() instanceof Placeholder source) {
      if (source.isShared) {
        List<Expression> conditions =
            node instanceof Filter filter ? Expressions.conjuncts(filter.condition()) : List.of();
        ColumnNeeds all = conditions.isEmpty() ? needs : needs.below(node, scan);
        source.demands.add(
            read(source, Plans.output(scan), all.partsOf(scan), conditions, evaluation));
      } else {
        joinsOnPartitions |=
            source.mayBePrunedBy(positions(Plans.output(scan), evaluation.joinKeys()));
      }
      return;
    }
    for (LogicalPlan child : Plans.children(node)) {
      visit(child, needs.below(node, child), evaluation.below(node, child));
    }
  }

  private Demand read(
      Placeholder source,
      List<Attribute> output,
      Set<Part> parts,
      List<Expression> conditions,
      Evaluation above) {
    CopyRules rules = shared.rules();
    PushedFilters filters = new PushedFilters(conditions, output, rules);
    obstacle = filters.obstacle().or(this::obstacle);
    Set<Integer> keys = positions(output, above.joinKeys());
    if (keys.stream().anyMatch(rules::prunesBy)) {
      obstacle = Optional.of("the query may prune partitions by a join");
    }
    if (!keys.isEmpty() && !source.constraints.add(optimizedAlone(source.node), keys, parts)) {
      obstacle = Optional.of("Spark would repeat a filter of the shared Dataset across a join");
    }
    if (rules.isSorted() && !above.inOrder()) {
      // It drops a sort whose order is not used, and turns a sort and a limit into one step.
      obstacle = Optional.of("Spark plans the shared Dataset's sort as part of the query");
    }
    rules.constantColumns().forEach(column -> constants.add(output.get(column).exprId()));
    isJoined |= !above.joinKeys().isEmpty();
    boolean computesAllRows = filters.needAllRows() && above.allRows() && keys.isEmpty();
    Set<Integer> columns =
        positions(output, filters.computed(above)).stream()
            .filter(column -> computesAllRows && shared.computesWholeColumn(column, parts))
            .collect(toSet());
    Demand demand =
        new Demand(parts, filters.safe(), filters.needAllRows(), computesAllRows, columns);
    boolean shuffled = !keys.isEmpty() && !shared.isBroadcast(parts);
    reads.add(new SharedRead(demand, above.limited(), shuffled ? keys : Set.of()));
    return demand;
  }

  private boolean asksForItsFile(LogicalPlan node) {
    return Plans.expressions(node).stream()
            .anyMatch(root -> Expressions.any(root, it -> it.nodeName().startsWith("InputFile")))
        && !shared.is(node)
        && shared.occursIn(node);
  }

  /**
   * Delta gives all the scans of one query the same version, and checks a write for conflicts by
   * what its own scans have read. A copy would take part in neither.
   */
  private boolean needsItsOwnDeltaScan(LogicalPlan root) {
    List<LogicalPlan> sources = PlannedQuery.operators(shared.plan());
    List<LogicalPlan> others = new ArrayList<>();
    placeholders.values().stream().filter(it -> !it.isShared).forEach(it -> others.add(it.node));
    if (root instanceof V2WriteCommand write) {
      others.add((LogicalPlan) write.table());
    }
    return sources.stream().anyMatch(DeltaScans::isInTransaction)
        || !Collections.disjoint(deltaTables(sources), deltaTables(others));
  }

  private static Set<Object> deltaTables(List<LogicalPlan> nodes) {
    return nodes.stream().flatMap(node -> DeltaScans.tableOf(node).stream()).collect(toSet());
  }
}
