package dev.tuned.internal.stats.estimate;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Range;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.stats.sample.Sample;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Some columns of a sample of one table, held by the driver. Any filter or key over those columns
 * can then be tried with no further job. Expressions name the columns by their position.
 */
final class SampledRows {
  private static final int BYTES_PER_REFERENCE = 8;
  private static final int BYTES_PER_VALUE = 48;
  private static final int MAX_REMEMBERED_ANSWERS = 256;

  private final double[] weights;
  private final Map<Integer, @Nullable Object[]> columns;
  private final long bytes;

  /** Each rule, and each copy of a WITH query, asks the same questions. */
  private final Cache<List<?>, Object> answers =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumSize(MAX_REMEMBERED_ANSWERS)
          .softValues()
          .build();

  private SampledRows(double[] weights, Map<Integer, @Nullable Object[]> columns, long bytes) {
    this.weights = weights;
    this.columns = columns;
    this.bytes = bytes;
  }

  /** Takes a sample whose rows have these columns of the table. */
  static SampledRows of(Sample sample, List<BoundReference> sampled) {
    List<UnsafeRow> rows = new ArrayList<>();
    double[] weights = new double[(int) sample.collectedRows()];
    sample.forEachRow(
        (row, weight) -> {
          weights[rows.size()] = weight;
          rows.add(row);
        });
    Map<Integer, @Nullable Object[]> columns = new HashMap<>();
    long bytes = (long) weights.length * BYTES_PER_REFERENCE * (1 + sampled.size());
    for (int at = 0; at < sampled.size(); at++) {
      Map<Object, Object> shared = new HashMap<>();
      @Nullable Object[] values = new Object[rows.size()];
      for (int row = 0; row < values.length; row++) {
        Object value = InternalRow.copyValue(rows.get(row).get(at, sampled.get(at).dataType()));
        values[row] = value == null ? null : shared.computeIfAbsent(value, same -> same);
      }
      columns.put(sampled.get(at).ordinal(), values);
      for (Object value : shared.keySet()) {
        bytes += BYTES_PER_VALUE + (value instanceof UTF8String text ? text.numBytes() : 0);
      }
    }
    return new SampledRows(weights, columns, bytes);
  }

  /** Two samples of the same files take the same rows, unless one was cut short. */
  Optional<SampledRows> with(SampledRows other) {
    Map<Integer, @Nullable Object[]> all = new HashMap<>(columns);
    all.putAll(other.columns);
    return Arrays.equals(weights, other.weights)
        ? Optional.of(new SampledRows(weights, all, bytes + other.bytes))
        : Optional.empty();
  }

  boolean has(BoundReference column) {
    return columns.containsKey(column.ordinal());
  }

  int size() {
    return weights.length;
  }

  long bytes() {
    return bytes;
  }

  /** Returns the number of the table's rows that pass the filters. */
  double rows(List<Expression> filters) {
    return remembered(
        List.of("rows", filters),
        () -> passing(filters).stream().mapToDouble(row -> weights[row]).sum());
  }

  /** Counts a key in the rows that pass the filters. */
  Tally tally(List<Expression> key, List<Expression> filters, double readShare) {
    return remembered(
        List.of("tally", key, filters),
        () ->
            Tally.of(
                key.stream().map(this::valuesOf).toList(), weights, passing(filters), readShare));
  }

  /** Returns a double for each row, with NaN for a null. */
  double[] numbers(Expression value) {
    return Arrays.stream(valuesOf(value))
        .mapToDouble(it -> it instanceof Number number ? number.doubleValue() : Double.NaN)
        .toArray();
  }

  Optional<Range<Double>> range(Expression value) {
    return remembered(
        List.of("range", value),
        () ->
            Optional.of(Arrays.stream(numbers(value)).filter(Double::isFinite).summaryStatistics())
                .filter(it -> it.getCount() > 0)
                .map(it -> Range.closed(it.getMin(), it.getMax())));
  }

  @SuppressWarnings("unchecked")
  private <T> T remembered(List<?> question, Supplier<T> answer) {
    Object known = answers.getIfPresent(question);
    if (known == null) {
      known = answer.get();
      answers.put(question, known);
    }
    return (T) known;
  }

  private BitSet passing(List<Expression> filters) {
    BitSet rows = new BitSet(size());
    rows.set(0, size());
    filters.forEach(filter -> rows.and(remembered(List.of("test", filter), () -> test(filter))));
    return rows;
  }

  private BitSet test(Expression filter) {
    @Nullable Object[] results = valuesOf(filter);
    BitSet rows = new BitSet(size());
    for (int row = 0; row < results.length; row++) {
      rows.set(row, Objects.equals(results[row], true));
    }
    return rows;
  }

  /** Returns the value for each row. The expression must be one that cannot fail. */
  private @Nullable Object[] valuesOf(Expression expression) {
    if (expression instanceof BoundReference column) {
      return Objects.requireNonNull(columns.get(column.ordinal()));
    }
    List<BoundReference> read =
        Expressions.all(List.of(expression), BoundReference.class).distinct().toList();
    int[] positions = read.stream().mapToInt(BoundReference::ordinal).toArray();
    List<@Nullable Object[]> inputs = read.stream().map(this::valuesOf).toList();
    InternalRow row = new GenericInternalRow(1 + Arrays.stream(positions).max().orElse(0));
    @Nullable Object[] values = new Object[size()];
    for (int at = 0; at < values.length; at++) {
      for (int input = 0; input < positions.length; input++) {
        row.update(positions[input], inputs.get(input)[at]);
      }
      values[at] = InternalRow.copyValue(expression.eval(row));
    }
    return values;
  }
}
