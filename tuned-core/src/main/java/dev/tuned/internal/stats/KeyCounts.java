package dev.tuned.internal.stats;

import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How often keys occur, estimated from a bounded sample of the key's source. Keys are known only by
 * their fingerprints.
 *
 * @param rows all the rows, those with a null fingerprint included
 * @param frequent the rows of each key that the sample met often enough to judge, the most first
 * @param distinct the number of different keys
 * @param rowsPerHit how many rows each sampled row stands for
 */
public record KeyCounts(
    double rows, double nullRows, Map<Long, Double> frequent, double distinct, double rowsPerHit) {
  /** What is assumed where the key cannot be sampled. */
  public static final KeyCounts NONE = ofRows(0);

  private static final int MAX_KEYS = 5_000;
  private static final int MIN_HITS = 4;

  /** A key that a sample has met this often is frequent beyond chance. */
  private static final int CERTAIN_HITS = 16;

  /** Returns the counts of so many rows, whose keys are taken to be all different. */
  public static KeyCounts ofRows(double rows) {
    return new KeyCounts(rows, 0, Map.of(), rows, 1);
  }

  /** Returns whether some key is frequent beyond chance. */
  public boolean hasHotKey() {
    return topRows() >= CERTAIN_HITS * rowsPerHit;
  }

  /** Returns the share of the rows that belong to frequent keys, other than the first few. */
  public double shareBeyond(int keys) {
    return frequent.values().stream().skip(keys).mapToDouble(it -> it).sum() / Math.max(1, rows);
  }

  /** Returns the rows of a key, taking one that the sample hardly met to have a single row. */
  public double rowsOf(long key) {
    return frequent.getOrDefault(key, 1.0);
  }

  /** Returns the rows of the most frequent key. */
  public double topRows() {
    return frequent.values().stream().findFirst().orElse(0.0);
  }

  /** Adds up a sample. */
  static final class Tally {
    private record Count(int hits, double rows) {
      Count plus(Count other) {
        return new Count(hits + other.hits, rows + other.rows);
      }

      boolean isReliable() {
        return hits >= MIN_HITS || rows <= hits;
      }
    }

    private final Map<Long, Count> counts = new HashMap<>();
    private long sampled;
    private double rows;
    private double nullRows;

    void add(@Nullable Long key, double weight) {
      rows += weight;
      sampled++;
      if (key == null) {
        nullRows += weight;
      } else {
        counts.merge(key, new Count(1, weight), Count::plus);
      }
    }

    KeyCounts counts() {
      Map<Long, Double> frequent = new LinkedHashMap<>();
      counts.entrySet().stream()
          .filter(entry -> entry.getValue().isReliable())
          .sorted(Comparator.comparingDouble(entry -> -entry.getValue().rows()))
          .limit(MAX_KEYS)
          .forEachOrdered(entry -> frequent.put(entry.getKey(), entry.getValue().rows()));
      double rowsPerHit = rows / Math.max(1, sampled);
      return new KeyCounts(
          rows, nullRows, Collections.unmodifiableMap(frequent), distinct(), rowsPerHit);
    }

    private double distinct() {
      return DistinctValues.estimate(
          counts.values().stream().mapToInt(Count::hits).toArray(), rows - nullRows);
    }
  }
}
