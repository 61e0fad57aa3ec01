package dev.tuned.internal.reuse.reads;

import static java.util.stream.Collectors.toSet;

import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;

/**
 * The conditions that Spark would push into one read of a shared plan. A copy can apply those that
 * cannot fail, on columns that cannot fail. The others stay with the query.
 */
public final class PushedFilters {
  private final CopyRules rules;
  private final Set<RowFilter> safe = new HashSet<>();
  private final List<Expression> others = new ArrayList<>();
  private final Set<ExprId> tested;
  private final Set<Integer> testedColumns;
  private boolean safeOneComesLater;

  public PushedFilters(List<Expression> conditions, List<Attribute> output, CopyRules rules) {
    this.rules = rules;
    for (Expression condition : conditions) {
      Optional<RowFilter> filter =
          RowFilter.of(condition, output)
              .filter(it -> it.columns().stream().allMatch(rules::isSafe));
      // Spark tests for nulls and partitions first, and the rest in order.
      safeOneComesLater |=
          !withoutNullTests(others).isEmpty()
              && !(condition instanceof IsNotNull)
              && filter.filter(it -> !it.columns().stream().allMatch(rules::prunesBy)).isPresent();
      filter.ifPresentOrElse(safe::add, () -> others.add(condition));
    }
    tested = others.stream().flatMap(it -> Expressions.inputs(it).stream()).collect(toSet());
    testedColumns = Expressions.positions(output, tested);
  }

  public Set<RowFilter> safe() {
    return safe;
  }

  /** Returns why these conditions would prune less, or fail on other rows, above a copy. */
  public Optional<String> obstacle() {
    if (testedColumns.stream().anyMatch(rules::prunesBy)) {
      return Optional.of("the query may prune partitions by a filter that a copy cannot apply");
    }
    if (safeOneComesLater) {
      return Optional.of("the query tests a filter that can fail before one that cannot");
    }
    return !rules.isRowByRow() && others.stream().anyMatch(Failures::canFail)
        ? Optional.of("Spark would test a filter that can fail within the shared Dataset")
        : Optional.empty();
  }

  /** Returns whether Spark does the plan's work on every row that passes the safe filters. */
  public boolean needAllRows() {
    // To test a column that can fail, Spark must first compute it.
    return others.isEmpty()
        || (rules.isRowByRow() && testedColumns.stream().noneMatch(rules::isSafe));
  }

  /** Returns the columns that are computed on all those rows, given what the query does above. */
  public Set<ExprId> computed(Evaluation above) {
    if (others.isEmpty()) {
      return above.columns();
    }
    // Of several conditions, any may be tested first and spare the others.
    List<Expression> written = withoutNullTests(others);
    return tested.size() == 1
            && !written.isEmpty()
            && written.stream().allMatch(it -> Evaluation.strictInputs(it).equals(tested))
        ? tested
        : Set.of();
  }

  /** The optimizer adds tests for null of its own. */
  private static List<Expression> withoutNullTests(List<Expression> conditions) {
    return conditions.stream().filter(it -> !(it instanceof IsNotNull)).toList();
  }
}
