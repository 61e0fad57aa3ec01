package dev.tuned.internal.stats.estimate;

import com.google.common.primitives.ImmutableDoubleArray;
import com.google.common.primitives.ImmutableLongArray;
import dev.tuned.internal.stats.DistinctValues;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.jspecify.annotations.Nullable;

/**
 * How often the values of a key occur among some rows of a table's sample.
 *
 * @param rows the number of the table's rows that were counted
 * @param frequent the hashes of the values that are frequent beyond chance, rising
 * @param frequentRows the table's rows for each of those
 */
record Tally(
    double rows, double distinct, ImmutableLongArray frequent, ImmutableDoubleArray frequentRows) {
  /** A value that a sample has met this often is frequent beyond chance. */
  private static final int CERTAIN_HITS = 8;

  /** Rows that are within this share of the sample lie next to each other in the table. */
  private static final double NEARBY = 1.0 / 32;

  private static final double CLUSTERED_SHARE = 0.9;

  /** A row's number goes into the lowest bits of its hash, so that one sort groups the rows. */
  private static final long ROW_MASK = (1 << 20) - 1;

  /**
   * Counts the key in the chosen rows. Where equal keys lie together, the part of the table that
   * was not read is taken to have keys of its own.
   *
   * @param key the value of each of its parts, for each row
   * @param readShare the share of the table that the sample was drawn from
   */
  static Tally of(List<@Nullable Object[]> key, double[] weights, BitSet chosen, double readShare) {
    long[] sorted = chosen.stream().mapToLong(row -> (hash(key, row) & ~ROW_MASK) | row).toArray();
    Arrays.sort(sorted);
    IntStream.Builder hits = IntStream.builder();
    ImmutableLongArray.Builder frequent = ImmutableLongArray.builder();
    ImmutableDoubleArray.Builder frequentRows = ImmutableDoubleArray.builder();
    double rows = 0;
    int repeated = 0;
    int together = 0;
    for (int from = 0, to = 0; from < sorted.length; from = to) {
      double ofValue = 0;
      for (;
          to < sorted.length && (sorted[to] ^ sorted[from]) >>> Long.bitCount(ROW_MASK) == 0;
          to++) {
        ofValue += weights[(int) (sorted[to] & ROW_MASK)];
      }
      rows += ofValue;
      hits.add(to - from);
      if (to - from > 1) {
        repeated++;
        together += sorted[to - 1] - sorted[from] <= NEARBY * weights.length ? 1 : 0;
      }
      if (to - from >= CERTAIN_HITS || ofValue <= to - from) {
        frequent.add(sorted[from] & ~ROW_MASK);
        frequentRows.add(ofValue);
      }
    }
    double share = repeated > 0 && together >= CLUSTERED_SHARE * repeated ? readShare : 1;
    double distinct = DistinctValues.estimate(hits.build().toArray(), rows * share) / share;
    return new Tally(rows, Math.max(1, distinct), frequent.build(), frequentRows.build());
  }

  /** Returns the tally of a key of which no value is known to be frequent. */
  static Tally even(double rows, double distinct) {
    return new Tally(rows, distinct, ImmutableLongArray.of(), ImmutableDoubleArray.of());
  }

  Tally withDistinct(double values) {
    return new Tally(rows, values, frequent, frequentRows);
  }

  private static long hash(List<@Nullable Object[]> key, int row) {
    long hash = 0;
    for (@Nullable Object[] part : key) {
      hash = XXH64.hashInt(Objects.hashCode(part[row]), hash + (part[row] == null ? 1 : 0));
    }
    return hash;
  }

  /** Returns the pairs of rows that have a key which is frequent in both tables. */
  double frequentPairsWith(Tally other) {
    double pairs = 0;
    int at = 0;
    for (int own = 0; own < frequent.length(); own++) {
      while (at < other.frequent.length() && other.frequent.get(at) < frequent.get(own)) {
        at++;
      }
      if (at < other.frequent.length() && other.frequent.get(at) == frequent.get(own)) {
        pairs += frequentRows.get(own) * other.frequentRows.get(at);
      }
    }
    return pairs;
  }
}
