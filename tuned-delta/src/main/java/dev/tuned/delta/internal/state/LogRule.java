package dev.tuned.delta.internal.state;

import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.runtime.Switches;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;

/** The base of the rules for Delta's queries of its log, which Tuned's other rules pass over. */
abstract class LogRule extends Rule<LogicalPlan> {
  final SparkSession spark;

  LogRule(SparkSession spark) {
    this.spark = spark;
  }

  abstract LogicalPlan rewrite(LogicalPlan plan);

  @Override
  public final LogicalPlan apply(LogicalPlan plan) {
    return Switches.appliesToEveryQuery(spark) && Switches.isOn(spark, RuleName.DELTA_LOG)
        ? Guard.attempt(ruleName(), () -> rewrite(plan)).orElse(plan)
        : plan;
  }
}
