package dev.tuned.internal.reuse.reads;

import static dev.tuned.internal.reuse.reads.Demand.Part.WHOLE;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.reuse.reads.Demand.Part;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Generate;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.RebalancePartitions;
import org.apache.spark.sql.catalyst.plans.logical.RepartitionOperation;
import org.apache.spark.sql.catalyst.plans.logical.Sample;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.catalyst.plans.logical.Window;
import org.apache.spark.sql.catalyst.plans.logical.WithCTE;

/**
 * The columns of an operator's output that matter to those above it. Spark's optimizer knows this
 * too, but running it calls UDFs on local rows and starts jobs for some sources. An operator that
 * is not listed here needs all of its input.
 */
final class ColumnNeeds {
  /** Operators that pass columns through, and read only those that their expressions name. */
  private static final List<Class<?>> PASSING =
      List.of(
          Filter.class,
          Join.class,
          Sort.class,
          Window.class,
          Generate.class,
          Sample.class,
          GlobalLimit.class,
          LocalLimit.class,
          RepartitionOperation.class,
          RebalancePartitions.class);

  private final Map<ExprId, Set<Integer>> fields = new HashMap<>();

  private ColumnNeeds() {}

  static ColumnNeeds allOf(LogicalPlan plan) {
    ColumnNeeds needs = new ColumnNeeds();
    Plans.output(plan).forEach(column -> needs.add(column, WHOLE));
    return needs;
  }

  static ColumnNeeds of(Collection<Part> parts, LogicalPlan plan) {
    ColumnNeeds needs = new ColumnNeeds();
    List<Attribute> output = Plans.output(plan);
    parts.forEach(part -> needs.add(output.get(part.column()), part.field()));
    return needs;
  }

  static List<Attribute> references(Expression expression) {
    return Scala.list(expression.references(), Attribute.class);
  }

  Set<Part> partsOf(LogicalPlan plan) {
    Set<Part> parts = new HashSet<>();
    List<Attribute> output = Plans.output(plan);
    for (int column = 0; column < output.size(); column++) {
      Set<Integer> needed = fields.getOrDefault(output.get(column).exprId(), Set.of());
      for (int field : needed.contains(WHOLE) ? Set.of(WHOLE) : needed) {
        parts.add(new Part(column, field));
      }
    }
    return parts;
  }

  /** Returns the operator's expressions that must be evaluated to meet these needs. */
  List<Expression> liveIn(LogicalPlan node) {
    if (node instanceof Expand) {
      Set<Part> parts = partsOf(node);
      return Getter.PROJECTIONS.of(node).stream()
          .map(projection -> Scala.list(projection, Expression.class))
          .flatMap(projection -> parts.stream().map(part -> projection.get(part.column())))
          .toList();
    }
    boolean prunable = node instanceof Project || node instanceof Aggregate;
    List<Object> grouping =
        node instanceof Aggregate
            ? List.<Object>copyOf(Getter.GROUPING_EXPRESSIONS.of(node))
            : List.of();
    return Plans.expressions(node).stream()
        .filter(it -> !prunable || grouping.contains(it) || !isUnneeded(it))
        .toList();
  }

  /** Returns what the operator needs of one of its inputs, to meet these needs. */
  ColumnNeeds below(LogicalPlan node, LogicalPlan child) {
    if (node instanceof Union) {
      return of(partsOf(node), child);
    }
    if (SharedPlan.isWrapper(node) || (node instanceof WithCTE with && with.plan() == child)) {
      return this;
    }
    boolean selects =
        node instanceof Project || node instanceof Aggregate || node instanceof Expand;
    if (!selects && PASSING.stream().noneMatch(type -> type.isInstance(node))) {
      return allOf(child);
    }
    ColumnNeeds needs = new ColumnNeeds();
    fields.forEach((column, needed) -> needs.fields.put(column, new HashSet<>(needed)));
    liveIn(node).stream()
        .filter(expression -> !(node instanceof Project && expression instanceof Attribute))
        .forEach(needs::addInputsOf);
    return needs;
  }

  private boolean isUnneeded(Expression expression) {
    return (expression instanceof Alias || expression instanceof Attribute)
        && !fields.containsKey(((NamedExpression) expression).exprId());
  }

  private void addInputsOf(Expression expression) {
    if (expression instanceof GetStructField get && get.child() instanceof Attribute struct) {
      add(struct, get.ordinal());
      return;
    }
    List<Expression> children = Plans.children(expression);
    children.forEach(this::addInputsOf);
    for (Attribute column : references(expression)) {
      if (expression instanceof SubqueryExpression
          || children.stream().noneMatch(child -> child.references().contains(column))) {
        add(column, WHOLE);
      }
    }
  }

  private void add(Attribute column, int field) {
    fields.computeIfAbsent(column.exprId(), id -> new HashSet<>()).add(field);
  }
}
