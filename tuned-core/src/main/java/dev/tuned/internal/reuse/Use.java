package dev.tuned.internal.reuse;

import dev.tuned.internal.reuse.copy.SqlExecutions.ExecutionId;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.SharedRead;
import java.util.List;
import java.util.Optional;

/**
 * A query that reads the shared plan, as it is about to be optimized.
 *
 * @param obstacle why no copy may serve it, if there is a reason
 * @param isRunning false if it is only planned, as by {@code explain()}
 */
record Use(
    List<SharedRead> reads,
    Optional<String> obstacle,
    Optional<ExecutionId> execution,
    boolean isRunning) {

  List<Demand> demands() {
    return reads.stream().map(SharedRead::demand).toList();
  }
}
