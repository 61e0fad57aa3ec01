package dev.tuned.delta.generated;

import java.util.function.UnaryOperator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * One or more operators on a Dataset.
 *
 * @param text the same as a user would write it, for a failed test to show
 */
record Step(String text, Order order, UnaryOperator<Dataset<Row>> code) {
  /** What a step does to the order of rows in plain Spark. */
  enum Order {
    SORTS,
    KEEPS,
    LOSES
  }

  static final Step NONE = new Step("", Order.KEEPS, rows -> rows);

  static Step filter(String condition) {
    return new Step(".filter(\"" + condition + "\")", Order.KEEPS, rows -> rows.filter(condition));
  }

  static Step select(String... columns) {
    return new Step(
        ".selectExpr(\"" + String.join("\", \"", columns) + "\")",
        Order.KEEPS,
        rows -> rows.selectExpr(columns));
  }

  /** The query reads its input from the view {@code t}. */
  static Step sql(Order order, String query) {
    return new Step(
        ".sql(\"" + query + "\")",
        order,
        rows -> {
          rows.createOrReplaceTempView("t");
          return rows.sparkSession().sql(query);
        });
  }

  Step then(Step next) {
    return new Step(
        text.isEmpty() || next.text.isEmpty() ? text + next.text : text + "\n  " + next.text,
        next.order == Order.KEEPS ? order : next.order,
        rows -> next.code.apply(code.apply(rows)));
  }
}
