package dev.tuned.internal.join.nested;

import dev.tuned.internal.cost.Costs;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Chooses the number of bins for a range join. More bins make fewer pairs to test, and more copies
 * of each interval. It is arithmetic alone.
 *
 * @param keySelectivity the share of the pairs that the join's other keys leave
 */
record BinPlanner(Side left, Side right, double keySelectivity) {
  private static final int MAX_PER_STRETCH = 1 << 16;

  /** Working out a bin, in the units of {@link Costs}. */
  private static final double BINNING = 40;

  /**
   * One side of the join.
   *
   * @param width the mean share of the bins that an interval covers
   * @param binsToBroadcast the most bins with which the side surely fits a broadcast, or zero
   * @param isHinted whether the user has asked for that broadcast
   */
  record Side(double rows, double width, double binsToBroadcast, boolean isHinted) {
    double copies(int bins) {
      return rows * (1 + width * bins);
    }

    boolean isBroadcast(int bins) {
      return bins <= binsToBroadcast;
    }
  }

  Optional<Bins> best(Bins coarse) {
    return IntStream.iterate(1, it -> it <= MAX_PER_STRETCH, it -> 2 * it)
        .mapToObj(coarse::withPerStretch)
        .filter(
            bins ->
                Stream.of(left, right).allMatch(it -> !it.isHinted || it.isBroadcast(bins.count())))
        .min(Comparator.comparingDouble(this::cost));
  }

  double cost(Bins bins) {
    int count = bins.count();
    double joining = (left.copies(count) + right.copies(count)) * Costs.SHUFFLE;
    for (List<Side> sides : List.of(List.of(left, right), List.of(right, left))) {
      if (sides.get(0).isBroadcast(count)) {
        joining =
            Math.min(
                joining,
                sides.get(0).copies(count) * Costs.BROADCAST
                    + sides.get(1).copies(count) * Costs.PROBE);
      }
    }
    double pairs = left.copies(count) * right.copies(count) * keySelectivity / count;
    return (left.rows + right.rows) * BINNING + joining + pairs * Costs.MATCH;
  }
}
