package dev.tuned.internal.runtime;

import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The base of the rules that make a query quicker. Such a rule leaves the plan as it is while Tuned
 * is switched off, and when it fails.
 */
public abstract class TunedRule<T extends TreeNode<?>> extends Rule<T> {
  private static final Logger LOG = LoggerFactory.getLogger(TunedRule.class);

  public final SparkSession spark;
  private final AtomicBoolean warned = new AtomicBoolean();

  public TunedRule(SparkSession spark) {
    this.spark = spark;
  }

  public abstract T rewrite(T plan);

  @Override
  public final T apply(T plan) {
    if (!Switches.rulesAreOn(spark)) {
      return plan;
    }
    Optional<T> rewritten = Guard.attempt(ruleName(), () -> rewrite(plan));
    if (rewritten.isEmpty() && !warned.getAndSet(true)) {
      LOG.warn(
          "{} failed, and left a plan as it was. Log dev.tuned at DEBUG for the cause.",
          ruleName());
    }
    return rewritten.orElse(plan);
  }
}
