package dev.tuned.partition;

import dev.tuned.decision.Decision;
import java.util.Locale;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * How a write was laid out, and why.
 *
 * @param partitions the number of writing tasks, unless that was left to Spark
 * @param rowsPerFile where a task starts a new file, if it does
 */
public record WritePlan(
    Action action, OptionalInt partitions, OptionalLong rowsPerFile, String reason)
    implements Decision {

  @Override
  public String helper() {
    return "write";
  }

  @Override
  public String choice() {
    return action.describe(partitions)
        + (rowsPerFile.isPresent()
            ? String.format(Locale.ROOT, ", at most %,d rows a file", rowsPerFile.getAsLong())
            : "");
  }

  @Override
  public String toString() {
    return summary();
  }
}
