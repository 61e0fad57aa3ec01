package dev.tuned.spark;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A plain join as Spark has resolved it: names, aliases, self-joins and casts are settled. An
 * equivalent plan can take the place of the join itself, under the same columns.
 */
public final class EquiJoin {
  private final Dataset<Row> plain;
  private final Join join;
  private final Expression condition;
  private final List<Keys.Part> leftKey = new ArrayList<>();
  private final List<Keys.Part> rightKey = new ArrayList<>();
  private boolean otherConditions;

  private EquiJoin(Dataset<Row> plain, Join join) {
    this.plain = plain;
    this.join = join;
    condition = join.condition().get();
    Expressions.conjuncts(condition).forEach(this::classify);
  }

  /** Returns nothing unless the condition is deterministic and holds an equality of the sides. */
  public static Optional<EquiJoin> of(Dataset<Row> plain) {
    if (Shapes.belowProjections(Plans.analyzed(plain)) instanceof Join join
        && join.condition().isDefined()
        && join.condition().get().deterministic()
        && !Expressions.any(join.condition().get(), PlanExpression.class::isInstance)) {
      return Optional.of(new EquiJoin(plain, join)).filter(it -> !it.leftKey.isEmpty());
    }
    return Optional.empty();
  }

  private void classify(Expression conjunct) {
    if (conjunct instanceof EqualTo || conjunct instanceof EqualNullSafe) {
      BinaryComparison equality = (BinaryComparison) conjunct;
      boolean nullSafe = conjunct instanceof EqualNullSafe;
      if (addKey(equality.left(), equality.right(), nullSafe)
          || addKey(equality.right(), equality.left(), nullSafe)) {
        return;
      }
    }
    otherConditions = true;
  }

  private boolean addKey(Expression left, Expression right, boolean nullSafe) {
    return isFrom(left, join.left())
        && isFrom(right, join.right())
        && leftKey.add(new Keys.Part(left, nullSafe))
        && rightKey.add(new Keys.Part(right, nullSafe));
  }

  private static boolean isFrom(Expression key, LogicalPlan side) {
    Set<ExprId> inputs = Expressions.inputs(key);
    return !inputs.isEmpty() && Expressions.outputs(side).containsAll(inputs);
  }

  public JoinInput left() {
    return new JoinInput(
        Plans.dataset(plain.sparkSession(), join.left()), new Keys(leftKey), condition);
  }

  public JoinInput right() {
    return new JoinInput(
        Plans.dataset(plain.sparkSession(), join.right()), new Keys(rightKey), condition);
  }

  /** Returns the type as SQL spells it, such as {@code LEFT OUTER}. */
  public String type() {
    return join.joinType().sql();
  }

  public Column condition() {
    return Plans.column(condition);
  }

  /** Returns whether equal keys are not enough for two rows to match. */
  public boolean hasOtherConditions() {
    return otherConditions;
  }

  /** Returns the plain join's Dataset over another plan, which gives the join's own columns. */
  public Dataset<Row> replacedBy(Dataset<Row> equivalent) {
    return Plans.dataset(
        plain.sparkSession(), replace(Plans.analyzed(plain), Plans.analyzed(equivalent)));
  }

  /** The projections above the join stay, and with them the hidden columns of a USING join. */
  private static LogicalPlan replace(LogicalPlan node, LogicalPlan equivalent) {
    return node instanceof Join
        ? equivalent
        : node.mapChildren(child -> replace(child, equivalent));
  }
}
