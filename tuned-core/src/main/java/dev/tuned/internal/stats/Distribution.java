package dev.tuned.internal.stats;

import com.google.common.collect.Comparators;
import com.google.common.math.LongMath;
import dev.tuned.size.SizeEstimate;
import java.util.Collections;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A Dataset's size, and how its rows lie over its partitions.
 *
 * @param partitionRows the rows of each partition; empty if that is unknown
 * @param plainRead whether each row is simply read from a columnar file or from memory, so that
 *     little work lies behind it
 */
public record Distribution(SizeEstimate estimate, List<Double> partitionRows, boolean plainRead) {
  public static final Distribution UNKNOWN =
      new Distribution(SizeEstimate.UNKNOWN, List.of(), false);

  /** Returns the rows of each partition after a {@code coalesce}, which joins neighbours. */
  public List<Double> coalescedTo(int count) {
    long all = partitionRows.size();
    return IntStream.range(0, count)
        .mapToObj(
            at -> partitionRows.subList((int) (all * at / count), (int) (all * (at + 1) / count)))
        .map(group -> group.stream().mapToDouble(Double::doubleValue).sum())
        .toList();
  }

  Distribution evenlyOver(int count) {
    return estimate.rows().isEmpty()
        ? this
        : new Distribution(
            estimate,
            Collections.nCopies(count, (double) estimate.rows().getAsLong() / count),
            false);
  }

  /** Returns the distribution of a union. */
  Distribution plus(Distribution other) {
    SizeEstimate second = other.estimate;
    if (estimate.rows().isEmpty() || second.rows().isEmpty()) {
      return UNKNOWN;
    }
    return new Distribution(
        new SizeEstimate(
            OptionalLong.of(
                LongMath.saturatedAdd(estimate.rows().getAsLong(), second.rows().getAsLong())),
            estimate.size().flatMap(size -> second.size().map(size::plus)),
            Comparators.max(estimate.source(), second.source())),
        partitionRows.isEmpty() || other.partitionRows.isEmpty()
            ? List.of()
            : Stream.concat(partitionRows.stream(), other.partitionRows.stream()).toList(),
        plainRead && other.plainRead);
  }
}
