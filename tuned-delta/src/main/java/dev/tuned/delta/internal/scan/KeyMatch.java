package dev.tuned.delta.internal.scan;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.Exists;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InSubquery;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;

/**
 * Says that a row of one of an operator's inputs has no effect unless its key is among those of
 * another plan.
 *
 * @param input the position of that input among the operator's children
 * @param nullMatches whether a null key may match another
 */
record KeyMatch(
    int input, Expression key, LogicalPlan other, Expression otherKey, boolean nullMatches) {
  private static final Set<String> DROP_LEFT = Set.of("Inner", "Cross", "LeftSemi", "RightOuter");
  private static final Set<String> DROP_RIGHT =
      Set.of("Inner", "Cross", "LeftSemi", "LeftAnti", "LeftOuter");

  /** Returns the matches that a join needs, or a filter by IN or EXISTS. */
  static List<KeyMatch> of(LogicalPlan operator) {
    if (operator instanceof Filter filter) {
      return Expressions.conjuncts(filter.condition()).stream()
          .flatMap(condition -> ofSubquery(filter.child(), condition).stream())
          .toList();
    }
    return EquiJoin.of(operator).map(KeyMatch::ofJoin).orElse(List.of());
  }

  private static List<KeyMatch> ofJoin(EquiJoin equi) {
    Join join = equi.join();
    List<Expression> left = equi.leftKey().expressions();
    List<Expression> right = equi.rightKey().expressions();
    boolean nullMatches = Expressions.any(equi.condition(), EqualNullSafe.class::isInstance);
    // A join computes all its keys for every row, so a skipped row might have made it fail.
    boolean dropsLeft =
        DROP_LEFT.contains(join.joinType().toString())
            && left.stream().noneMatch(Failures::canFail);
    boolean dropsRight =
        DROP_RIGHT.contains(join.joinType().toString())
            && right.stream().noneMatch(Failures::canFail);
    List<KeyMatch> matches = new ArrayList<>();
    for (int part = 0; part < left.size(); part++) {
      if (dropsLeft) {
        matches.add(new KeyMatch(0, left.get(part), join.right(), right.get(part), nullMatches));
      }
      if (dropsRight) {
        matches.add(new KeyMatch(1, right.get(part), join.left(), left.get(part), nullMatches));
      }
    }
    return matches;
  }

  private static List<KeyMatch> ofSubquery(LogicalPlan input, Expression condition) {
    if (condition instanceof InSubquery in && !makesRowsOfNothing(in.query())) {
      List<Expression> values = Plans.children(condition);
      List<Attribute> keys = Plans.output(in.query().plan());
      return IntStream.range(0, values.size() - 1)
          .mapToObj(at -> new KeyMatch(0, values.get(at), in.query().plan(), keys.get(at), false))
          .toList();
    }
    if (condition instanceof Exists exists
        && !makesRowsOfNothing(exists)
        && Collections.disjoint(Expressions.outputs(input), Expressions.outputs(exists.plan()))) {
      // The subquery's children are the outer columns that it reads, and then its join conditions.
      return Plans.children(condition).stream()
          .filter(child -> child.dataType().equals(DataTypes.BooleanType))
          .reduce(And::new)
          .map(
              on ->
                  new Join(
                      input, exists.plan(), LeftSemi$.MODULE$, Option.apply(on), JoinHint.NONE()))
          .map(KeyMatch::of)
          .orElse(List.of())
          .stream()
          .filter(match -> match.input() == 0)
          .toList();
    }
    return List.of();
  }

  /** A correlated aggregate, such as a count, has a row for a key that its input lacks. */
  private static boolean makesRowsOfNothing(SubqueryExpression subquery) {
    return subquery.isCorrelated() && subquery.plan().exists(Aggregate.class::isInstance);
  }
}
