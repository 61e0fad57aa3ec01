package dev.tuned.join;

import dev.tuned.decision.Decision;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * How a join will run, and why.
 *
 * @param hotKeys how many keys get special treatment, null counting as one. Their values are never
 *     shown.
 * @param dataset the join, with plain Spark's rows and columns
 */
public record JoinPlan(JoinStrategy strategy, int hotKeys, String reason, Dataset<Row> dataset)
    implements Decision {
  @Override
  public String helper() {
    return "saltedJoin";
  }

  @Override
  public String choice() {
    return strategy.name();
  }

  @Override
  public String toString() {
    return summary();
  }
}
