package dev.tuned.internal.plan;

import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.catalyst.optimizer.JoinSelectionHelper;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.SQLConf;

/** The one answer to whether Spark will broadcast a side of a join by itself. */
public final class Broadcasts {
  private static final JoinSelectionHelper SPARK = new JoinSelectionHelper() {};

  private Broadcasts() {}

  /** Returns whether Spark takes the plan to be small enough. */
  public static boolean isSmall(LogicalPlan side, SQLConf conf) {
    return TableScans.hasSize(side) && SPARK.canBroadcastBySize(TableScans.withSizes(side), conf);
  }

  /** Returns whether the join's type and hints allow a broadcast of this side. */
  public static boolean isPossible(Join join, boolean left) {
    return left
        ? SPARK.canBuildBroadcastLeft(join.joinType()) && !SPARK.hintToNotBroadcastLeft(join.hint())
        : SPARK.canBuildBroadcastRight(join.joinType())
            && !SPARK.hintToNotBroadcastRight(join.hint());
  }

  /** Returns whether this side is hinted or small, and so may be the one that Spark broadcasts. */
  public static boolean isChosen(Join join, boolean left, SQLConf conf) {
    return isHinted(join, left)
        || (isPossible(join, left) && isSmall(JoinTypes.side(join, left), conf));
  }

  private static boolean isHinted(Join join, boolean left) {
    return isPossible(join, left)
        && (left
            ? SPARK.hintToBroadcastLeft(join.hint())
            : SPARK.hintToBroadcastRight(join.hint()));
  }

  /**
   * Returns whether this is the side that Spark broadcasts. A hint comes first, and then the
   * smaller.
   */
  public static boolean isBuildSide(Join join, boolean left, SQLConf conf) {
    if (isHinted(join, true) != isHinted(join, false)) {
      return isHinted(join, left);
    }
    return isChosen(join, left, conf)
        && (!isChosen(join, !left, conf)
            || SPARK
                    .getSmallerSide(
                        TableScans.withSizes(join.left()), TableScans.withSizes(join.right()))
                    .equals(BuildLeft$.MODULE$)
                == left);
  }

  /** Returns whether Spark broadcasts either side, and so shuffles neither. */
  public static boolean isChosen(Join join, SQLConf conf) {
    return isChosen(join, true, conf) || isChosen(join, false, conf);
  }
}
