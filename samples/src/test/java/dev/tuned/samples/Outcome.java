package dev.tuned.samples;

import com.google.common.base.Throwables;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.jdk.javaapi.CollectionConverters;

/**
 * What a statement gave.
 *
 * @param failure Spark's name for the error, or empty if there was none
 * @param plan the plan that ran
 */
record Outcome(String failure, String schema, List<String> rows, String plan) {
  static Outcome of(SparkSession spark, String sql) {
    try {
      Dataset<Row> result = spark.sql(sql);
      List<String> rows = result.collectAsList().stream().map(Outcome::text).toList();
      String plan = result.queryExecution().executedPlan().toString();
      return new Outcome(
          "", result.schema().toDDL(), rows, plan.replaceFirst("(?s)== Initial Plan ==.*", ""));
    } catch (Exception e) {
      return new Outcome(conditionOf(e), "", List.of(), "");
    }
  }

  private static String conditionOf(Exception failure) {
    return Throwables.getCausalChain(failure).stream()
        .map(cause -> cause instanceof SparkThrowable named ? named.getCondition() : null)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(Throwables.getRootCause(failure).getClass().getName());
  }

  /** The last digits of a floating-point sum depend on the order of the rows. */
  private static String text(Object value) {
    if (value instanceof Row row) {
      List<String> fields = new ArrayList<>();
      for (int index = 0; index < row.length(); index++) {
        fields.add(text(row.get(index)));
      }
      return fields.toString();
    }
    if (value instanceof scala.collection.Seq<?> items) {
      return CollectionConverters.asJava(items).stream().map(Outcome::text).toList().toString();
    }
    if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    }
    return value instanceof Double number
        ? String.format(Locale.ROOT, "%.11e", number)
        : String.valueOf(value);
  }

  boolean failed() {
    return !failure.isEmpty();
  }

  List<String> sortedRows() {
    return rows.stream().sorted().toList();
  }

  /** Returns whether Comet did more than read files. */
  boolean ranNatively() {
    return plan.matches("(?s).*Comet\\w*(Join|Aggregate|Window|Union|Filter|Project|Sort).*");
  }
}
