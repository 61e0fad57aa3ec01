package dev.tuned.internal.plan;

import com.google.common.collect.Lists;
import dev.tuned.internal.compat.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;

/** A join whose condition is deterministic and holds an equality between its sides. */
public record EquiJoin(Join join, Keys leftKey, Keys rightKey, boolean hasOtherConditions) {
  /** Returns nothing for any other operator, or for the join types that only subqueries have. */
  public static Optional<EquiJoin> of(LogicalPlan operator) {
    if (!(operator instanceof Join join)
        || join.condition().isEmpty()
        || join.joinType() instanceof ExistenceJoin
        || join.joinType().toString().equals("LeftSingle")) {
      return Optional.empty();
    }
    Expression condition = join.condition().get();
    if (!condition.deterministic()
        || Expressions.any(condition, PlanExpression.class::isInstance)) {
      return Optional.empty();
    }
    List<Keys.Part> left = new ArrayList<>();
    List<Keys.Part> right = new ArrayList<>();
    List<Expression> conjuncts = Expressions.conjuncts(condition);
    for (Expression conjunct : conjuncts) {
      List<Expression> keys = keysOf(conjunct, join);
      if (!keys.isEmpty()) {
        left.add(new Keys.Part(keys.get(0), conjunct instanceof EqualNullSafe));
        right.add(new Keys.Part(keys.get(1), conjunct instanceof EqualNullSafe));
      }
    }
    return left.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new EquiJoin(join, new Keys(left), new Keys(right), left.size() < conjuncts.size()));
  }

  /** Returns whether Spark has a key for a join of any type, and so needs no nested loop. */
  public static boolean hasKey(Join join) {
    return Rewrites.conjunctsOf(join).stream().anyMatch(it -> !keysOf(it, join).isEmpty());
  }

  /** Returns the left and the right key of an equality between the sides, or else nothing. */
  public static List<Expression> keysOf(Expression conjunct, Join join) {
    if (!(conjunct instanceof EqualTo || conjunct instanceof EqualNullSafe)) {
      return List.of();
    }
    List<Expression> operands = Plans.children(conjunct);
    return Stream.of(operands, Lists.reverse(operands))
        .filter(
            keys ->
                Expressions.isFrom(keys.get(0), join.left())
                    && Expressions.isFrom(keys.get(1), join.right()))
        .findFirst()
        .orElse(List.of());
  }

  public Expression condition() {
    return join.condition().get();
  }

  public List<DataType> keyTypes() {
    return leftKey.expressions().stream().map(Expression::dataType).toList();
  }

  /** Returns the same join with only its last equalities as the key, and the rest as conditions. */
  public EquiJoin keyedByLast(int count) {
    return new EquiJoin(
        join,
        leftKey.last(count),
        rightKey.last(count),
        hasOtherConditions || count < keyTypes().size());
  }

  /** Returns whether the rows leave a shuffle for this join partitioned by these expressions. */
  public boolean isPartitionedBy(List<Expression> keys) {
    return Stream.of(leftKey, rightKey)
        .anyMatch(own -> canonical(own.expressions()).equals(canonical(keys)));
  }

  private static Set<Expression> canonical(List<Expression> keys) {
    return keys.stream().map(Expression::canonicalized).collect(Collectors.toSet());
  }
}
