package dev.tuned.internal.join;

import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Keys;
import dev.tuned.join.JoinStrategy;
import java.util.Map;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * A decision about one join that is ready to be applied.
 *
 * @param salts for each side whose hot rows are split, the hash that tells them apart
 */
record SkewedJoin(EquiJoin join, Routes routes, Map<Side, Expression> salts, long tableLimit) {
  boolean readsTwice() {
    return routes.readsTwice(JoinType.of(join.join()));
  }

  /** Takes the same join over sides that have the same rows, since other joins were rewritten. */
  LogicalPlan applyTo(Join rebuilt) {
    if (routes.strategy() == JoinStrategy.PLAIN) {
      // The request stays for the broadcast guard, settled in case Spark optimizes the plan again.
      JoinRequest settled = new JoinRequest(new JoinRequest.Settled(routes, join.keyTypes()));
      return JoinHints.with(rebuilt, true, JoinHints.of(settled));
    }
    return new JoinRewrite(this).over(new Both<>(rebuilt.left(), rebuilt.right()));
  }

  Keys keys(Side side) {
    return side == Side.LEFT ? join.leftKey() : join.rightKey();
  }
}
