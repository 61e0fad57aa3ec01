package dev.tuned.internal.runtime;

import dev.tuned.decision.Decision;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The base of the rules that make a query quicker. It leaves the plan as it is when Tuned is
 * switched off, when the rule is excluded, when the query is Tuned's own or Delta's read of its
 * log, and when the rule fails.
 */
public abstract class TunedRule<T extends TreeNode<?>> extends Rule<T> {
  private static final Logger LOG = LoggerFactory.getLogger(TunedRule.class);

  /** The session whose queries this rule sees. */
  protected final SparkSession spark;

  private final RuleName name;
  private final AtomicBoolean warned = new AtomicBoolean();

  private record RuleDecision(String helper, String choice, String reason) implements Decision {}

  protected TunedRule(SparkSession spark, RuleName name) {
    this.spark = spark;
    this.name = name;
  }

  /** A first test that every query meets, and that must therefore cost next to nothing. */
  protected boolean mayApplyTo(T plan) {
    return true;
  }

  /** Returns a plan with the same rows. */
  protected abstract T rewrite(T plan);

  /** Returns whether to apply the rule wherever it is right, whatever that costs. */
  protected final boolean isForced() {
    return Switches.isForced(spark);
  }

  /** Tells the log and the report what the rule has done. The reason must hold no row's value. */
  protected final void announce(String choice, String reason) {
    Decisions.announce(new RuleDecision(name.toString(), choice, reason));
  }

  @Override
  public final T apply(T plan) {
    if (OwnQueries.isInside() || !Switches.isOn(spark, name)) {
      return plan;
    }
    Optional<T> rewritten =
        Guard.attempt(
            name.toString(),
            () -> mayApplyTo(plan) && !DeltaLogReads.isIn(plan) ? rewrite(plan) : plan);
    if (rewritten.isEmpty() && !warned.getAndSet(true)) {
      LOG.warn("{} failed, and left a plan as it was. Log dev.tuned at DEBUG for the cause.", name);
    }
    return rewritten.orElse(plan);
  }
}
