package dev.tuned.internal.stats.sample;

import java.util.Locale;
import java.util.Map;
import java.util.OptionalDouble;

/**
 * What the footers of a scan's files add up to.
 *
 * @param bytes for each column of varying width, by its name in lower case, its decoded bytes
 */
public record FooterTotals(double rows, Map<String, Double> bytes) {
  /** Returns the decoded bytes of all the columns of varying width. */
  public double decodedBytes() {
    return bytes.values().stream().mapToDouble(Double::doubleValue).sum();
  }

  /** Returns the mean decoded bytes of a column's values, if the files have one of that name. */
  public OptionalDouble widthOf(String column) {
    Double total = bytes.get(column.toLowerCase(Locale.ROOT));
    return total == null ? OptionalDouble.empty() : OptionalDouble.of(total / Math.max(1, rows));
  }
}
