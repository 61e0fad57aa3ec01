package dev.tuned.internal.write;

import dev.tuned.internal.write.sink.Sink;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Rows that are ready for the writer, and the choice behind them.
 *
 * @param options what to tell the writer
 */
record Arranged(Dataset<Row> rows, Step step, Map<String, String> options) {
  Arranged(Dataset<Row> rows, Step step) {
    this(
        rows,
        step,
        step.rowsPerFile().isPresent()
            ? Map.of(Sink.MAX_RECORDS, Long.toString(step.rowsPerFile().getAsLong()))
            : Map.of());
  }
}
