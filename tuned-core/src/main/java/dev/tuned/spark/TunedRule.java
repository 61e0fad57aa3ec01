package dev.tuned.spark;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.catalyst.trees.TreeNode;

/**
 * The base of the rules that make a query quicker. Such a rule leaves the plan as it is while Tuned
 * is switched off, and when it fails.
 */
abstract class TunedRule<T extends TreeNode<?>> extends Rule<T> {
  final SparkSession spark;

  TunedRule(SparkSession spark) {
    this.spark = spark;
  }

  abstract T rewrite(T plan);

  @Override
  public final T apply(T plan) {
    return Guard.attempt(ruleName(), () -> Switches.isEnabled(spark) ? rewrite(plan) : plan)
        .orElse(plan);
  }
}
