package dev.tuned.internal.stats.estimate;

import com.google.common.collect.Range;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Numbers;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;

/**
 * Estimates what share of all the pairs of two tables' rows have equal keys.
 *
 * <p>The table with fewer keys is taken to have only keys of the other, before any filter. A
 * calendar reaches far beyond the dates of the facts, so whole numbers and dates are compared only
 * over the range that both tables cover.
 */
final class KeyMatches {
  /** A key, said in the columns of its table. */
  record Key(Table table, List<Expression> parts) {}

  private KeyMatches() {}

  /** Returns NaN if a key cannot be sampled. */
  static double selectivity(Key left, Key right) {
    Optional<Range<Double>> shared = sharedRange(left, right);
    Optional<Tally> leftRows = left.table.tallyOfMatches(left.parts, true, List.of());
    Optional<Tally> rightRows = right.table.tallyOfMatches(right.parts, true, List.of());
    if (leftRows.isEmpty() || rightRows.isEmpty()) {
      return Double.NaN;
    }
    double even =
        shareIn(left, shared)
            * shareIn(right, shared)
            / Math.max(keysIn(left, shared), keysIn(right, shared));
    double allPairs = Math.max(1, leftRows.get().rows() * rightRows.get().rows());
    return Math.max(even, leftRows.get().frequentPairsWith(rightRows.get()) / allPairs);
  }

  /** Returns the share of the first table's rows whose key lies in the range of the other's. */
  static double covered(Key key, Key by) {
    return key.table.tallyOfMatches(key.parts, true, List.of()).isPresent()
        ? shareIn(key, sharedRange(key, by))
        : 1;
  }

  private static double keysIn(Key key, Optional<Range<Double>> range) {
    return key.table.tallyOfMatches(key.parts, false, within(key, range)).orElseThrow().distinct();
  }

  /** A sample that has no row in the range may only have missed them, and so tells nothing. */
  private static double shareIn(Key key, Optional<Range<Double>> range) {
    double inside =
        key.table.tallyOfMatches(key.parts, true, within(key, range)).orElseThrow().rows();
    double all = key.table.tallyOfMatches(key.parts, true, List.of()).orElseThrow().rows();
    return inside == 0 ? 1 : inside / all;
  }

  private static List<Expression> within(Key key, Optional<Range<Double>> range) {
    return range.stream()
        .<Expression>flatMap(
            ends -> {
              Expression value = Numbers.of(key.parts.get(0)).orElseThrow();
              return Stream.of(
                  new GreaterThanOrEqual(value, Expressions.literal(ends.lowerEndpoint())),
                  new LessThanOrEqual(value, Expressions.literal(ends.upperEndpoint())));
            })
        .toList();
  }

  /** Returns nothing where both keys cover about the same range, or where they seem not to meet. */
  private static Optional<Range<Double>> sharedRange(Key left, Key right) {
    return rangeOf(left)
        .flatMap(
            one ->
                rangeOf(right)
                    .filter(one::isConnected)
                    .filter(other -> 2 * length(one.intersection(other)) < length(one.span(other)))
                    .map(one::intersection));
  }

  private static double length(Range<Double> range) {
    return range.upperEndpoint() - range.lowerEndpoint();
  }

  private static Optional<Range<Double>> rangeOf(Key key) {
    return Optional.of(key.parts.get(0))
        .filter(part -> key.parts.size() == 1)
        .flatMap(Numbers::of)
        .flatMap(key.table::range);
  }
}
