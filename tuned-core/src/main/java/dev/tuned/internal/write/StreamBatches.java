package dev.tuned.internal.write;

import dev.tuned.internal.compat.Plans;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.logical.EventTimeWatermark;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.OneRowRelation;
import org.apache.spark.sql.execution.LogicalRDD;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.execution.SQLExecutionRDD;

/**
 * Looks into the Dataset that {@code foreachBatch} is given. Spark hands it over as a bare RDD,
 * which might be sorted and might change on a retry, for all that it shows.
 */
final class StreamBatches {
  private StreamBatches() {}

  /**
   * Returns the plan with the stream's own query in the place of its batch, if it reads one. It is
   * only to be judged: constants stand for the stream's sources, which must replay the same rows.
   */
  static Optional<LogicalPlan> traced(SparkSession spark, LogicalPlan plan) {
    Optional<QueryExecution> stream =
        Optional.ofNullable(
                spark.sparkContext().getLocalProperty(SQLExecution.EXECUTION_ROOT_ID_KEY()))
            .map(id -> SQLExecution.getQueryExecution(Long.parseLong(id)))
            .filter(query -> query.analyzed().isStreaming());
    if (stream.isEmpty()) {
      return Optional.empty();
    }
    LogicalPlan traced =
        Plans.rewrite(
            plan,
            node ->
                node instanceof LogicalRDD rows && isBatchOf(stream.get(), rows)
                    ? Plans.inPlaceOf(
                        rows, Plans.rewrite(stream.get().analyzed(), StreamBatches::bare))
                    : node);
    return traced.fastEquals(plan) ? Optional.empty() : Optional.of(traced);
  }

  private static boolean isBatchOf(QueryExecution stream, LogicalRDD rows) {
    return rows.rdd() instanceof SQLExecutionRDD && rows.rdd().equals(stream.toRdd());
  }

  private static LogicalPlan bare(LogicalPlan operator) {
    List<LogicalPlan> children = Plans.children(operator);
    if (children.isEmpty() && operator.isStreaming()) {
      return Plans.project(
          Plans.output(operator).stream()
              .map(column -> Plans.aliasedAs(new Literal(null, column.dataType()), column))
              .toList(),
          new OneRowRelation());
    }
    return operator instanceof EventTimeWatermark || operator.nodeName().startsWith("WriteTo")
        ? children.get(0)
        : operator;
  }
}
