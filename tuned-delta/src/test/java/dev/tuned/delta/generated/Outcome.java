package dev.tuned.delta.generated;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * What an action gave. Two outcomes agree if they are equal.
 *
 * @param summary the schema, or how the action failed
 * @param rows in their own order if that is certain, and else sorted
 */
record Outcome(String summary, List<String> rows) {
  /** Where several rows or columns are bad, it is chance which of them a job reports. */
  static final Outcome BAD_DATA = new Outcome("fails on a bad row", List.of());

  private static final String CRASH = "crashes: ";
  private static final Pattern DATA_ERRORS =
      Pattern.compile("CAST_INVALID_INPUT|DIVIDE_BY_ZERO|MALFORMED_RECORD|NumberFormatException");

  static Outcome of(boolean sorted, Supplier<Dataset<Row>> action) {
    try {
      Dataset<Row> result = action.get();
      Stream<String> rows = result.collectAsList().stream().map(Row::toString);
      return new Outcome(result.schema().catalogString(), (sorted ? rows : rows.sorted()).toList());
    } catch (Exception e) {
      StringWriter trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      return DATA_ERRORS.matcher(trace.toString()).find()
          ? BAD_DATA
          : new Outcome(CRASH + trace, List.of());
    }
  }

  /** Returns whether the action failed for another reason than the data. */
  boolean crashed() {
    return summary.startsWith(CRASH);
  }

  /** Says how the two differ, from the first row at which they do. */
  String against(Outcome plain) {
    int same = 0;
    while (same < Math.min(rows.size(), plain.rows.size())
        && rows.get(same).equals(plain.rows.get(same))) {
      same++;
    }
    return "plain Spark: " + plain.from(same) + "\nTuned:       " + from(same);
  }

  private String from(int first) {
    return rows.isEmpty()
        ? summary
        : "%s, %d rows, from row %d: %s"
            .formatted(
                summary, rows.size(), first + 1, rows.stream().skip(first).limit(5).toList());
  }
}
