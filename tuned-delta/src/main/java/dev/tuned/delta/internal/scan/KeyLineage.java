package dev.tuned.delta.internal.scan;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Exists;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InSubquery;
import org.apache.spark.sql.catalyst.expressions.ListQuery;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;
import org.apache.spark.sql.types.IntegralType;

/**
 * Follows a key down to the scans whose column it is. It passes only operators in which leaving out
 * a row does nothing but leave out the rows that are made of it.
 */
final class KeyLineage {
  /** The columns by which Delta's MERGE tells which of the target's rows and files it has met. */
  static final Set<String> MERGE_COLUMNS = Set.of("_row_id_", "_file_name_");

  private static final Set<String> KEEP_LEFT =
      Set.of("Inner", "Cross", "LeftOuter", "LeftSemi", "LeftAnti");
  private static final Set<String> KEEP_RIGHT = Set.of("Inner", "Cross", "RightOuter");

  private KeyLineage() {}

  /** Returns the plan with each such scan passed through the rewrite, along with its column. */
  static LogicalPlan rewriteScans(
      LogicalPlan plan, Expression key, BiFunction<LogicalPlan, Attribute, LogicalPlan> rewrite) {
    if (key instanceof Cast cast && widensAWholeNumber(cast)) {
      return rewriteScans(plan, cast.child(), rewrite);
    }
    if (!(key instanceof Attribute column) || needsEveryRow(plan)) {
      return plan;
    }
    if (Plans.children(plan).isEmpty()) {
      return Plans.output(plan).stream()
          .filter(own -> own.exprId().equals(column.exprId()))
          .findFirst()
          .map(own -> rewrite.apply(plan, own))
          .orElse(plan);
    }
    if (plan instanceof Project || plan instanceof Filter) {
      return plan.mapChildren(
          input -> rewriteScans(input, KeySource.inTermsOfInput(plan, key), rewrite));
    }
    if (plan instanceof Union) {
      return plan.mapChildren(
          branch -> rewriteScans(branch, KeySource.inTermsOfBranch(plan, branch, key), rewrite));
    }
    if (plan instanceof Join join) {
      boolean isLeft = Expressions.outputs(join.left()).contains(column.exprId());
      if ((isLeft ? KEEP_LEFT : KEEP_RIGHT).contains(join.joinType().toString())) {
        LogicalPlan side = isLeft ? join.left() : join.right();
        return withInput(join, isLeft ? 0 : 1, rewriteScans(side, key, rewrite));
      }
    }
    return plan;
  }

  static LogicalPlan withInput(LogicalPlan operator, int position, LogicalPlan input) {
    List<LogicalPlan> inputs = new ArrayList<>(Plans.children(operator));
    inputs.set(position, input);
    return (LogicalPlan) Call.WITH_NEW_CHILDREN.on(operator, Scala.seq(inputs));
  }

  /**
   * Returns whether a skipped row could have made the operator fail, as it would in plain Spark, or
   * have changed what it gives for another row.
   */
  static boolean needsEveryRow(LogicalPlan operator) {
    return Plans.expressions(operator).stream()
        .filter(it -> !isMergeColumn(it, operator))
        .flatMap(it -> Expressions.conjuncts(it).stream())
        .flatMap(KeyLineage::withoutSubquery)
        .anyMatch(it -> !it.deterministic() || Failures.canFail(it));
  }

  /** A user's own column may have one of those names. */
  private static boolean isMergeColumn(Expression expression, LogicalPlan operator) {
    return expression instanceof Alias column
        && MERGE_COLUMNS.contains(column.name())
        && Plans.leaves(operator).stream().allMatch(leaf -> PinnedScan.ofTarget(leaf).isPresent());
  }

  private static Stream<Expression> withoutSubquery(Expression condition) {
    return condition instanceof InSubquery || condition instanceof Exists
        ? Plans.children(condition).stream().filter(child -> !(child instanceof ListQuery))
        : Stream.of(condition);
  }

  private static boolean widensAWholeNumber(Cast cast) {
    return cast.child().dataType() instanceof IntegralType from
        && cast.dataType() instanceof IntegralType to
        && from.defaultSize() <= to.defaultSize();
  }
}
