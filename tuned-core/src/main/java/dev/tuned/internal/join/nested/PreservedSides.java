package dev.tuned.internal.join.nested;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Stability;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import scala.Option;

/**
 * Builds an outer, semi or anti join from an inner one, for a rewrite that copies the rows of a
 * side. Each copy that has no match would otherwise come out.
 *
 * <pre>
 * Left join on c(a, b)        Left join on a &lt;=&gt; a'
 *   left                =&gt;      left
 *   right                       Inner join on c(a', b)
 *                                 Distinct a AS a': left
 *                                 right
 * </pre>
 *
 * <p>That is right if the preserved side gives the same values when it is read twice.
 */
final class PreservedSides {
  /** Each such join in a chain doubles the reads of all that lies below it. */
  private static final int MAX_EARLIER_READS = 2;

  private PreservedSides() {}

  /**
   * Returns the rows of the join, or nothing if they cannot be had in this way.
   *
   * @param inner rewrites an inner join with the same sides in the same places
   */
  static Optional<LogicalPlan> rebuilt(SparkSession spark, Join join, UnaryOperator<Join> inner) {
    if (JoinTypes.isInner(join)) {
      return Optional.of(inner.apply(join));
    }
    if (Rewrites.conjunctsOf(join).stream().anyMatch(it -> failsOnOneSide(it, join))) {
      return Optional.empty();
    }
    if (!(JoinTypes.isOptional(join, true) && JoinTypes.isOptional(join, false))) {
      return preserving(spark, join, !JoinTypes.isOptional(join, true), join.joinType(), inner);
    }
    return preserving(spark, join, true, LeftOuter$.MODULE$, inner)
        .filter(
            any ->
                Stability.canReadTwice(spark, join, Expressions.allOf(Rewrites.conjunctsOf(join))))
        .flatMap(
            matched ->
                preserving(spark, join, false, LeftAnti$.MODULE$, inner)
                    .map(
                        unmatched ->
                            Rewrites.union(
                                List.of(padded(join, matched), padded(join, unmatched)))))
        .map(union -> Rewrites.withoutPushdown(Plans.output(join), union));
  }

  /** Spark would take such a conjunct out of an inner join, and test it on every row. */
  private static boolean failsOnOneSide(Expression conjunct, Join join) {
    return Failures.canFail(conjunct)
        && (Expressions.isWithin(conjunct, join.left())
            || Expressions.isWithin(conjunct, join.right()));
  }

  private static boolean isReadOften(LogicalPlan side) {
    Multiset<Set<ExprId>> reads =
        HashMultiset.create(Lists.transform(Plans.leaves(side), Expressions::outputs));
    return reads.entrySet().stream().anyMatch(it -> it.getCount() > MAX_EARLIER_READS);
  }

  private static Optional<LogicalPlan> preserving(
      SparkSession spark, Join join, boolean left, JoinType type, UnaryOperator<Join> inner) {
    LogicalPlan side = JoinTypes.side(join, left);
    List<Attribute> read = Expressions.columnsOf(Rewrites.conjunctsOf(join), side);
    if (!read.stream().allMatch(it -> Keys.groupsExactly(it.dataType()))
        || isReadOften(side)
        || !Stability.canReadTwice(spark, side, Expressions.hash(read))) {
      return Optional.empty();
    }
    LogicalPlan domain =
        Rewrites.aggregate(
            read, read.stream().map(it -> Expressions.alias(it, it.name())).toList(), side);
    Map<ExprId, Expression> renamed = Expressions.byPosition(read, Plans.output(domain));
    Join pairs =
        new Join(
            left ? domain : join.left(),
            left ? join.right() : domain,
            Inner$.MODULE$,
            Option.apply(Expressions.replace(join.condition().get(), renamed)),
            join.hint());
    List<Expression> same =
        read.stream()
            .<Expression>map(it -> new EqualNullSafe(it, Expressions.replace(it, renamed)))
            .toList();
    Join rejoined =
        Rewrites.join(
            side,
            inner.apply(pairs),
            type.equals(RightOuter$.MODULE$) ? LeftOuter$.MODULE$ : type,
            same);
    // The matches can be many more than Spark would think from the sizes of the sides.
    return Optional.of(JoinHints.with(rejoined, false, JoinHints.of(NO_BROADCAST_HASH$.MODULE$)));
  }

  private static LogicalPlan padded(Join join, LogicalPlan part) {
    return Plans.project(
        Plans.output(join).stream()
            .map(
                it ->
                    Expressions.alias(
                        part.outputSet().contains(it) ? it : new Literal(null, it.dataType()),
                        it.name()))
            .toList(),
        part);
  }
}
