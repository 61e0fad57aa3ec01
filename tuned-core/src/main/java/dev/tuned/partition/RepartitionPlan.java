package dev.tuned.partition;

import dev.tuned.decision.Decision;
import dev.tuned.size.SizeEstimate;
import java.util.OptionalInt;
import org.apache.spark.sql.Dataset;

/**
 * How a Dataset is repartitioned, and why.
 *
 * @param partitions the resulting count, unless it is left to run time
 * @param dataset the same rows, of the same type
 */
public record RepartitionPlan<T>(
    Action action, OptionalInt partitions, SizeEstimate estimate, String reason, Dataset<T> dataset)
    implements Decision {

  @Override
  public String helper() {
    return "smartRepartition";
  }

  @Override
  public String choice() {
    return action.describe(partitions);
  }

  @Override
  public String toString() {
    return summary();
  }
}
