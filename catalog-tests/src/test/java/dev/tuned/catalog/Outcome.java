package dev.tuned.catalog;

import dev.tuned.decision.Decision;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.Decisions;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** The schema and sorted rows of a statement, what Tuned decided, and the plan that ran. */
record Outcome(List<String> rows, List<Decision> decisions, SparkPlan plan) {
  static Outcome of(SparkSession spark, String sql) {
    return of(() -> spark.sql(sql));
  }

  static Outcome of(Supplier<Dataset<Row>> statement) {
    List<Decision> decisions = new CopyOnWriteArrayList<>();
    Decisions.Subscription listening = Decisions.listen(decisions::add);
    try {
      Dataset<Row> query = statement.get();
      List<String> rows =
          Stream.concat(
                  Stream.of(query.schema().catalogString()),
                  query.collectAsList().stream().map(Row::toString).sorted())
              .toList();
      return new Outcome(rows, decisions, query.queryExecution().executedPlan());
    } finally {
      listening.close();
    }
  }

  /** Returns the names of the rules that acted. */
  List<String> rules() {
    return decisions.stream().map(Decision::helper).toList();
  }

  long shuffledRows() {
    return sum("Exchange", "shuffleRecordsWritten");
  }

  /** Adds up a metric of the operators that have this in their name. */
  long sum(String operator, String metric) {
    return operators(plan)
        .filter(it -> it.nodeName().contains(operator) && it.metrics().contains(metric))
        .mapToLong(it -> it.longMetric(metric).value())
        .sum();
  }

  private static Stream<SparkPlan> operators(SparkPlan root) {
    return Plans.nodes(root).stream()
        .flatMap(
            node -> {
              if (node instanceof AdaptiveSparkPlanExec adaptive) {
                return operators(adaptive.executedPlan());
              }
              return node instanceof QueryStageExec stage
                  ? operators(stage.plan())
                  : Stream.of(node);
            });
  }
}
