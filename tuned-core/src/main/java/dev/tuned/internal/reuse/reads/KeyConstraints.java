package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.reuse.reads.Demand.Part;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * What Spark knows about a shared plan's join keys, such as {@code k < 3} from a filter within it.
 *
 * <p>Spark repeats such a constraint on the other side of a join, where it skips files and keeps
 * rows from what can fail. A copy has no constraints, so they are stated again as a filter above
 * it, which every stored row passes.
 */
final class KeyConstraints {
  private final Set<RowFilter> filters = new LinkedHashSet<>();

  /**
   * Notes the optimized shared plan's constraints on the keys of one read.
   *
   * @return false if one of them can fail, or may need a field that the read does not
   */
  boolean add(LogicalPlan optimized, Set<Integer> keys, Set<Part> parts) {
    List<Attribute> output = Plans.output(optimized);
    for (Expression constraint : Getter.CONSTRAINTS.of(optimized)) {
      Set<Integer> columns = Expressions.positions(output, Expressions.inputs(constraint));
      if (!columns.isEmpty() && keys.containsAll(columns)) {
        boolean isStored =
            (constraint instanceof IsNotNull test && test.child() instanceof Attribute)
                || columns.stream().allMatch(it -> parts.contains(new Part(it, Part.WHOLE)));
        Optional<RowFilter> filter = RowFilter.of(constraint, output);
        if (!isStored || filter.isEmpty()) {
          return false;
        }
        filters.add(filter.get());
      }
    }
    return true;
  }

  LogicalPlan statedOn(LogicalPlan copy) {
    return RowFilter.anyOf(List.of(filters), Plans.output(copy))
        .<LogicalPlan>map(condition -> new Filter(condition, copy))
        .orElse(copy);
  }
}
