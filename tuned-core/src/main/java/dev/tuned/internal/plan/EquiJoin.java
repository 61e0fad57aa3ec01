package dev.tuned.internal.plan;

import com.google.common.collect.Lists;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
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
    return Shapes.belowProjections(Plans.analyzed(plain)) instanceof Join join && hasKey(join)
        ? Optional.of(new EquiJoin(plain, join))
        : Optional.empty();
  }

  public static boolean hasKey(Join join) {
    return Scala.optional(join.condition())
        .filter(Expression::deterministic)
        .filter(condition -> !Expressions.any(condition, PlanExpression.class::isInstance))
        .stream()
        .flatMap(condition -> Expressions.conjuncts(condition).stream())
        .anyMatch(conjunct -> !keysOf(conjunct, join).isEmpty());
  }

  private void classify(Expression conjunct) {
    List<Expression> keys = keysOf(conjunct, join);
    if (keys.isEmpty()) {
      otherConditions = true;
    } else {
      leftKey.add(new Keys.Part(keys.get(0), conjunct instanceof EqualNullSafe));
      rightKey.add(new Keys.Part(keys.get(1), conjunct instanceof EqualNullSafe));
    }
  }

  /** Returns the left and the right key of an equality between the sides, or else nothing. */
  private static List<Expression> keysOf(Expression conjunct, Join join) {
    if (!(conjunct instanceof EqualTo || conjunct instanceof EqualNullSafe)) {
      return List.of();
    }
    List<Expression> operands = Plans.children(conjunct);
    return Stream.of(operands, Lists.reverse(operands))
        .filter(keys -> isFrom(keys.get(0), join.left()) && isFrom(keys.get(1), join.right()))
        .findFirst()
        .orElse(List.of());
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

  /**
   * Returns the plain join's Dataset over another plan, which gives the join's own columns. The
   * projections above the join stay, and with them the hidden columns of a USING join.
   */
  public Dataset<Row> replacedBy(Dataset<Row> equivalent) {
    return Plans.dataset(
        plain.sparkSession(),
        Shapes.replaceBelowProjections(Plans.analyzed(plain), Plans.analyzed(equivalent)));
  }
}
