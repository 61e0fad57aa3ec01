package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Scala;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.JoinStrategyHint;
import scala.Option;

/** Reads and sets the strategy hint on one side of a join. */
public final class JoinHints {
  private JoinHints() {}

  public static Option<HintInfo> of(JoinStrategyHint strategy) {
    return Option.apply(new HintInfo(Option.apply(strategy)));
  }

  public static Option<HintInfo> on(Join join, boolean left) {
    return left ? join.hint().leftHint() : join.hint().rightHint();
  }

  public static Optional<JoinStrategyHint> strategy(Join join, boolean left) {
    return Scala.optional(on(join, left)).flatMap(info -> Scala.optional(info.strategy()));
  }

  /** Returns the join with another hint on one side. */
  public static Join with(Join join, boolean left, Option<HintInfo> hint) {
    JoinHint hints =
        left ? new JoinHint(hint, on(join, false)) : new JoinHint(on(join, true), hint);
    Join hinted = new Join(join.left(), join.right(), join.joinType(), join.condition(), hints);
    hinted.copyTagsFrom(join);
    return hinted;
  }

  /**
   * A note from Tuned to one of its rules, which travels with a join through the optimizer. Spark's
   * planner passes over a strategy that it does not know.
   */
  public abstract static class Mark extends JoinStrategyHint implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public scala.collection.immutable.Set<String> hintAliases() {
      return Scala.<String>seq(List.of()).toSet();
    }
  }

  /** Returns whether a helper has left a request on the join. */
  public static boolean isMarked(Join join) {
    return Stream.of(true, false)
        .anyMatch(left -> strategy(join, left).filter(Mark.class::isInstance).isPresent());
  }
}
