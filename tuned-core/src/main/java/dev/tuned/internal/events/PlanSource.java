package dev.tuned.internal.events;

import dev.tuned.internal.events.JobObserver.Outliner;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;

/** Where the plans and metrics of queries come from: a running driver, or the events of a log. */
public interface PlanSource {
  /** Returns the reader of a query's final plan. */
  Outliner outliner(SparkListenerSQLExecutionEnd end);

  /** Returns the names of those of a query's metrics that are known. */
  Map<Long, String> metricNames(long query, Set<Long> ids);

  /** Notes the latest value of a metric. */
  default void metricChanged(long id, long value) {}
}
