package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.optimizer.CollapseProject;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
import org.apache.spark.sql.catalyst.optimizer.RemoveNoopOperators;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Option;

/** Builds the operators that rules emit, and tidies up after a rule. */
public final class Rewrites {
  private Rewrites() {}

  public static LogicalPlan filter(List<Expression> conjuncts, LogicalPlan child) {
    return conjuncts.isEmpty() ? child : new Filter(Expressions.allOf(conjuncts), child);
  }

  /** Returns the child's columns, and these after them. */
  public static LogicalPlan withColumns(List<? extends Expression> columns, LogicalPlan child) {
    return Plans.project(concat(Plans.output(child), columns), child);
  }

  public static LogicalPlan aggregate(
      List<? extends Expression> keys, List<? extends Expression> columns, LogicalPlan child) {
    return CaseClass.AGGREGATE.create(Scala.seq(keys), Scala.seq(columns), child);
  }

  public static LogicalPlan distinct(List<Attribute> columns, LogicalPlan child) {
    return aggregate(columns, columns, child);
  }

  /** Returns one row for each projection and each row of the child. */
  public static LogicalPlan expand(
      List<List<Expression>> projections, List<Attribute> output, LogicalPlan child) {
    return CaseClass.EXPAND.create(
        Scala.seq(projections.stream().map(Scala::<Expression>seq).toList()),
        Scala.seq(output),
        child);
  }

  /**
   * Returns the child's rows under these columns, with no way for Spark to push a filter down to
   * them. It would part a conjunct that can fail from the conjuncts and joins that guard it.
   */
  public static LogicalPlan withoutPushdown(List<Attribute> output, LogicalPlan child) {
    LogicalPlan renamed =
        Plans.project(
            Plans.output(child).stream().map(it -> Expressions.alias(it, "_" + it.name())).toList(),
            child);
    return expand(List.of(List.copyOf(Plans.output(renamed))), output, renamed);
  }

  public static List<List<Expression>> projectionsOf(Expand expand) {
    return Getter.PROJECTIONS.of(expand).stream()
        .map(row -> Scala.list(row, Expression.class))
        .toList();
  }

  public static LogicalPlan union(List<LogicalPlan> branches) {
    return branches.size() == 1 ? branches.get(0) : CaseClass.UNION.create(Scala.seq(branches));
  }

  public static Join join(
      LogicalPlan left, LogicalPlan right, JoinType type, List<Expression> conjuncts) {
    Option<Expression> condition =
        conjuncts.isEmpty() ? Option.empty() : Option.apply(Expressions.allOf(conjuncts));
    return new Join(left, right, type, condition, JoinHint.NONE());
  }

  /** Returns a join of the same type and hints as the model. */
  public static Join joinLike(
      Join model, LogicalPlan left, LogicalPlan right, List<Expression> conjuncts) {
    return new Join(
        left,
        right,
        model.joinType(),
        join(left, right, model.joinType(), conjuncts).condition(),
        model.hint());
  }

  public static List<Expression> conjunctsOf(Join join) {
    return Scala.optional(join.condition()).map(Expressions::conjuncts).orElse(List.of());
  }

  public static LogicalPlan withChildren(LogicalPlan operator, List<LogicalPlan> children) {
    return (LogicalPlan) Call.WITH_NEW_CHILDREN.on(operator, Scala.seq(children));
  }

  /** Spark prunes columns before the rules run, and only in part after them. */
  public static LogicalPlan tidy(LogicalPlan plan) {
    return RemoveNoopOperators.apply(CollapseProject.apply(ColumnPruning.apply(plan)));
  }

  public static List<Expression> concat(
      List<? extends Expression> first, List<? extends Expression> second) {
    return Stream.<Expression>concat(first.stream(), second.stream()).toList();
  }
}
