package dev.tuned.internal.join.nested;

import com.google.common.collect.Lists;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.runtime.RuleName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BitwiseAnd;
import org.apache.spark.sql.catalyst.expressions.BitwiseOr;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.ShiftLeft;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataTypes;

/**
 * Turns a join on one key OR another into a join by keys.
 *
 * <pre>
 * Join on a = x OR b = y       Join on key, where it is that of the first condition to hold
 *   left                 =&gt;      Expand: key = (1, a), and key = (2, b)
 *   right                          left
 *                                Expand: key = (1, x), and key = (2, y)
 *                                  right
 * </pre>
 *
 * <p>A pair that meets several of the conditions comes out once, and each side is read once. That
 * is right for an inner join whose conditions cannot fail. {@link PreservedSides} does the others.
 */
public final class OrJoins extends NestedLoopRule {
  /** The lowest bits of the key hold the number of the condition, and the rest a hash. */
  private static final int NUMBER_BITS = 4;

  public OrJoins(SparkSession spark) {
    super(spark, RuleName.OR_JOIN);
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    Optional<Join> found = NestedLoops.changeable(operator).filter(it -> !EquiJoin.hasKey(it));
    List<EquiJoin> choices = found.map(OrJoins::choices).orElse(List.of());
    if (choices.isEmpty()
        || Failures.defersFailure(operator)
        || (!isForced() && NestedLoops.isCheap(found.get(), choices.size(), costs))) {
      return Optional.empty();
    }
    return found
        .flatMap(join -> NestedLoops.withRoomForCopies(spark, join, true, choices.size()))
        .flatMap(join -> NestedLoops.withRoomForCopies(spark, join, false, choices.size()))
        .flatMap(join -> PreservedSides.rebuilt(spark, join, OrJoins::byKeys))
        .map(
            joined -> {
              announce(
                  "join by " + choices.size() + " keys", "Spark would test every pair of rows");
              return Plans.project(Plans.output(operator), joined);
            });
  }

  /** Returns a join for each alternative of the first conjunct in which all of them have a key. */
  private static List<EquiJoin> choices(Join join) {
    for (Expression conjunct : NestedLoops.leadingSafeConjuncts(join)) {
      List<Expression> alternatives =
          Expressions.disjuncts(conjunct).stream().flatMap(OrJoins::listed).toList();
      List<EquiJoin> keyed =
          alternatives.stream()
              .flatMap(
                  it ->
                      EquiJoin.of(
                          Rewrites.join(join.left(), join.right(), Inner$.MODULE$, List.of(it)))
                          .stream())
              .filter(it -> it.keyTypes().stream().allMatch(Keys::isHashable))
              .toList();
      if (keyed.size() == alternatives.size() && keyed.size() <= 1 << NUMBER_BITS) {
        return keyed;
      }
    }
    return List.of();
  }

  private static Stream<Expression> listed(Expression condition) {
    return condition instanceof In in
        ? Plans.children(condition).stream().skip(1).map(value -> new EqualTo(in.value(), value))
        : Stream.of(condition);
  }

  private static Join byKeys(Join join) {
    List<EquiJoin> choices = choices(join);
    Attribute leftKey = Expressions.newColumn("key", DataTypes.LongType);
    Attribute rightKey = Expressions.newColumn("key", DataTypes.LongType);
    Expression first = Expressions.literal(-1L);
    for (int at = choices.size() - 1; at >= 0; at--) {
      first = new If(choices.get(at).condition(), Expressions.literal((long) at), first);
    }
    Expression number = new BitwiseAnd(leftKey, Expressions.literal((1L << NUMBER_BITS) - 1));
    return Rewrites.joinLike(
        join,
        keyed(join.left(), Lists.transform(choices, EquiJoin::leftKey), leftKey),
        keyed(join.right(), Lists.transform(choices, EquiJoin::rightKey), rightKey),
        Rewrites.concat(
            List.of(new EqualTo(leftKey, rightKey), new EqualTo(first, number)),
            Rewrites.conjunctsOf(join)));
  }

  private static LogicalPlan keyed(LogicalPlan side, List<Keys> keys, Attribute column) {
    List<Expression> numbered = new ArrayList<>();
    for (Keys key : keys) {
      Expression hash = new ShiftLeft(key.hash(), Expressions.literal(NUMBER_BITS));
      Expression number = Expressions.literal((long) numbered.size());
      numbered.add(
          Expressions.onlyIf(new IsNotNull(key.fingerprint()), new BitwiseOr(hash, number)));
    }
    return new Filter(new IsNotNull(column), NestedLoops.copied(side, numbered, column));
  }
}
