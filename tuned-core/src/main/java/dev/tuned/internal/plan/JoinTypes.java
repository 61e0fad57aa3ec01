package dev.tuned.internal.plan;

import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftExistence$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** What a join's type does with the rows of each side. */
public final class JoinTypes {
  private JoinTypes() {}

  public static LogicalPlan side(Join join, boolean left) {
    return left ? join.left() : join.right();
  }

  /** Returns false for a type that only some Sparks have, such as that of a scalar subquery. */
  public static boolean isKnown(Join join) {
    return isInner(join)
        || testsExistence(join)
        || isOptional(join, true)
        || isOptional(join, false);
  }

  public static boolean isInner(Join join) {
    return join.joinType() instanceof InnerLike;
  }

  /** Returns whether the join only asks if a left row has a match: semi, anti, IN and EXISTS. */
  public static boolean testsExistence(Join join) {
    return LeftExistence$.MODULE$.unapply(join.joinType()).isDefined();
  }

  /** Returns whether an outer join fills this side with nulls where it has no match. */
  public static boolean isOptional(Join join, boolean left) {
    return join.joinType().equals(FullOuter$.MODULE$)
        || join.joinType().equals(left ? RightOuter$.MODULE$ : LeftOuter$.MODULE$);
  }

  /** Returns whether a row of this side that has no match leaves no trace in the result. */
  public static boolean dropsUnmatched(Join join, boolean left) {
    return testsExistence(join)
        ? !left || join.joinType().equals(LeftSemi$.MODULE$)
        : isKnown(join) && !isOptional(join, !left);
  }
}
