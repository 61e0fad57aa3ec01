package dev.tuned.internal.join;

import dev.tuned.internal.plan.JoinHints;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * What a helper asks of the skew rule. It travels with the join as a hint.
 *
 * <p>The optimizer can add equalities to a join, and fold others away. The fingerprints in a
 * decision that was made earlier fit the join only if it still ends in keys of the same types.
 */
final class JoinRequest extends JoinHints.Mark {
  private static final long serialVersionUID = 1;

  /** A decision that {@code plan()} has made, and told its caller. */
  record Settled(Routes routes, List<DataType> keyTypes) {}

  /** Only the driver reads it. */
  private final transient @Nullable Settled settled;

  /** Leaves the decision to the rule. */
  JoinRequest() {
    settled = null;
  }

  JoinRequest(Settled settled) {
    this.settled = settled;
  }

  static Optional<JoinRequest> on(LogicalPlan operator) {
    return operator instanceof Join join
        ? JoinHints.strategy(join, true)
            .filter(JoinRequest.class::isInstance)
            .map(JoinRequest.class::cast)
        : Optional.empty();
  }

  Optional<Settled> settled() {
    return Optional.ofNullable(settled);
  }

  @Override
  public String displayName() {
    return "salted_join";
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof JoinRequest that && Objects.equals(settled, that.settled);
  }

  @Override
  public int hashCode() {
    return Objects.hashCode(settled);
  }
}
