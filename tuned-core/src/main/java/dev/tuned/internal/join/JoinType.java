package dev.tuned.internal.join;

import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.Join;

/** A join type. Each name is one of Spark's spellings of it. */
enum JoinType {
  INNER,
  LEFT_OUTER,
  RIGHT_OUTER,
  FULL_OUTER,
  LEFT_SEMI,
  LEFT_ANTI;

  static JoinType of(Join join) {
    String sql = join.joinType().sql();
    return sql.equals("CROSS") ? INNER : valueOf(sql.replace(' ', '_'));
  }

  org.apache.spark.sql.catalyst.plans.JoinType inCatalyst() {
    return org.apache.spark.sql.catalyst.plans.JoinType.apply(name());
  }

  /** Returns whether the result is a subset of the left rows. */
  boolean onlyFilters() {
    return this == LEFT_SEMI || this == LEFT_ANTI;
  }

  boolean keepsUnmatched(Side side) {
    return this == FULL_OUTER
        || (side == Side.LEFT ? this == LEFT_OUTER || this == LEFT_ANTI : this == RIGHT_OUTER);
  }

  /**
   * Returns whether several tasks can each hold a row of this side, with no effect on the result.
   */
  boolean canCopy(Side side) {
    return !keepsUnmatched(side) && !(onlyFilters() && side == Side.LEFT);
  }

  /** Returns the sides that can be broadcast. */
  Stream<Side> copyableSides() {
    return Stream.of(Side.values()).filter(this::canCopy);
  }

  /** For an outer join, returns the type that drops the unmatched rows of this side. */
  JoinType droppingUnmatched(Side side) {
    if (this == FULL_OUTER) {
      return side == Side.LEFT ? RIGHT_OUTER : LEFT_OUTER;
    }
    return keepsUnmatched(side) ? INNER : this;
  }
}
