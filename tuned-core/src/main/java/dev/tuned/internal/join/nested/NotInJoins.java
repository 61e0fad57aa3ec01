package dev.tuned.internal.join.nested;

import com.google.common.collect.Lists;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.runtime.RuleName;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BitwiseOr;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataTypes;

/**
 * Gives keys to a NOT IN over several columns, for which Spark tests every pair of rows.
 *
 * <pre>
 * Anti join on (a = x or unknown)         Anti join on a hash of the columns that are not null
 *   AND (b = y or unknown)          =&gt;      ... one more for each set of columns that is null on the right
 *   left                                    Expand: one key for each set of columns that is null on the left
 *   right                                     Filter x and y are not null: right
 * </pre>
 *
 * <p>A null matches anything here, so two rows are compared on the columns that neither has as
 * null. Two columns make the key, and each join keeps the whole condition. That is right if the
 * subquery gives the same rows when it is read again.
 */
public final class NotInJoins extends NestedLoopRule {
  private static final int MAX_KEY_COLUMNS = 2;

  /** A left and a right value, which match unless they are known to differ. */
  private record Pair(Expression left, Expression right) {}

  public NotInJoins(SparkSession spark) {
    super(spark, RuleName.NOT_IN);
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    return NestedLoops.changeable(operator)
        .filter(join -> join.joinType().equals(LeftAnti$.MODULE$) && !EquiJoin.hasKey(join))
        // Spark has a hash join of its own for one column.
        .filter(join -> Rewrites.conjunctsOf(join).size() > 1 && !pairs(join).isEmpty())
        .filter(join -> !Failures.defersFailure(join))
        .filter(
            join ->
                Stability.canReadTwice(
                    spark, join.right(), Expressions.hash(Plans.output(join.right()))))
        .filter(join -> isForced() || !NestedLoops.isCheap(join, 1 << MAX_KEY_COLUMNS, costs))
        .flatMap(join -> NestedLoops.withRoomForCopies(spark, join, false, 1 << MAX_KEY_COLUMNS))
        .map(join -> byKeys(join, mostVaried(join, costs)));
  }

  private static List<Pair> pairs(Join join) {
    return NestedLoops.leadingSafeConjuncts(join).stream()
        .filter(
            it ->
                it instanceof Or or
                    && or.right() instanceof IsNull test
                    && test.child().semanticEquals(or.left()))
        .map(it -> ((Or) it).left())
        .filter(EqualTo.class::isInstance)
        .map(equality -> EquiJoin.keysOf(equality, join))
        .filter(keys -> !keys.isEmpty() && Keys.isHashable(keys.get(0).dataType()))
        .map(keys -> new Pair(keys.get(0), keys.get(1)))
        .toList();
  }

  private List<Pair> mostVaried(Join join, Costs costs) {
    List<Pair> pairs = pairs(join);
    Comparator<Pair> byValues =
        Comparator.comparingDouble(
            it -> isForced() ? 0 : -costs.estimates().distinct(join.right(), List.of(it.right)));
    return pairs.size() <= MAX_KEY_COLUMNS
        ? pairs
        : pairs.stream().sorted(byValues).limit(MAX_KEY_COLUMNS).toList();
  }

  /** The join with the rows that have no null comes first. The others are mostly empty. */
  private LogicalPlan byKeys(Join join, List<Pair> pairs) {
    announce("join by keys", "Spark would test every pair of rows");
    List<Expression> left = Lists.transform(pairs, Pair::left);
    List<Expression> right = Lists.transform(pairs, Pair::right);
    LogicalPlan joined = join.left();
    for (int rightNulls : possibleNulls(right)) {
      Attribute key = Expressions.newColumn("key", DataTypes.LongType);
      LogicalPlan copies =
          NestedLoops.copied(
              new Filter(
                  new EqualTo(nullsOf(right), Expressions.literal(rightNulls)), join.right()),
              possibleNulls(left).stream()
                  .map(it -> hash(Expressions.literal(it), right, it | rightNulls))
                  .toList(),
              key);
      Expression sameKey = new EqualTo(hash(nullsOf(left), left, rightNulls), key);
      joined =
          Rewrites.joinLike(
              join, joined, copies, Rewrites.concat(List.of(sameKey), Rewrites.conjunctsOf(join)));
    }
    return joined;
  }

  /** Returns the sets of values that can be null together, each with one bit for a value. */
  private static List<Integer> possibleNulls(List<Expression> values) {
    int nullable =
        IntStream.range(0, values.size())
            .filter(at -> values.get(at).nullable())
            .map(at -> 1 << at)
            .sum();
    return IntStream.rangeClosed(0, nullable)
        .filter(set -> (set & ~nullable) == 0)
        .boxed()
        .toList();
  }

  private static Expression nullsOf(List<Expression> values) {
    return IntStream.range(0, values.size())
        .<Expression>mapToObj(
            at ->
                new If(
                    new IsNull(values.get(at)),
                    Expressions.literal(1 << at),
                    Expressions.literal(0)))
        .reduce(BitwiseOr::new)
        .orElseThrow();
  }

  /** Spark's hash passes over a null, just as over a value that is left out. */
  private static Expression hash(Expression leftNulls, List<Expression> values, int leftOut) {
    return Expressions.hash(
        Rewrites.concat(
            List.of(leftNulls),
            IntStream.range(0, values.size())
                .filter(at -> (leftOut & 1 << at) == 0)
                .mapToObj(values::get)
                .toList()));
  }
}
