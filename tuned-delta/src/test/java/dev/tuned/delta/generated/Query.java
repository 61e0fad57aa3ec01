package dev.tuned.delta.generated;

import dev.tuned.delta.generated.Step.Order;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * A source and its steps, which can be built in any session.
 *
 * @param sorted whether plain Spark gives the rows in one certain order
 */
record Query(String text, boolean sorted, Function<SparkSession, Dataset<Row>> code) {
  Query then(Step step) {
    return new Query(
        step.text().isEmpty() ? text : text + "\n  " + step.text(),
        step.order() == Order.KEEPS ? sorted : step.order() == Order.SORTS,
        code.andThen(step.code()));
  }

  Dataset<Row> in(SparkSession spark) {
    return code.apply(spark);
  }

  Outcome run(SparkSession spark) {
    return Outcome.of(sorted, () -> in(spark));
  }

  /** Returns the text as it reads inside another query's. */
  String nested() {
    return text.replace("\n", "\n    ");
  }
}
