package dev.tuned.internal.stats;

import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.stats.Scan.Likeness;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.jspecify.annotations.Nullable;

/**
 * How often keys occur, estimated from a bounded sample of the key's source. Keys are known only by
 * their fingerprints.
 *
 * @param rows all the rows, those with a null fingerprint included
 * @param frequent the rows of each key that the sample met often enough to judge, the most first
 */
public record KeyCounts(double rows, double nullRows, Map<Long, Double> frequent) {
  /** What is assumed where the key cannot be sampled. */
  public static final KeyCounts NONE = new KeyCounts(0, 0, Map.of());

  private static final int MOST_SOURCES = 8;
  private static final int MOST_KEYS = 10_000;
  private static final int LEAST_HITS = 4;
  private static final int KEPT_ROWS = 1 << 17;

  /**
   * Runs one small job for each source of the key, which reads the key's columns alone.
   *
   * @param fingerprint a long
   * @return empty if the key cannot be traced to a source that is cheap to read
   */
  public static Optional<KeyCounts> sample(Dataset<?> dataset, Column fingerprint) {
    List<Scan> scans =
        Lineage.of(dataset.select(fingerprint)).stream()
            .filter(scan -> !scan.schema().isEmpty() && scan.likeness() != Likeness.SAME_VALUES)
            .toList();
    if (scans.isEmpty() || scans.size() > MOST_SOURCES) {
      return Optional.empty();
    }
    int share = scans.size();
    Budget budget =
        new Budget(32 / share, (1 << 24) / share, KEPT_ROWS / share, 64L * KEPT_ROWS / share);
    Tally tally = new Tally();
    for (Scan scan : scans) {
      Optional<Sample> sample = scan.sample(budget);
      if (sample.isEmpty()) {
        return Optional.empty();
      }
      double kept = Math.min(1, scan.limit() / sample.get().rows());
      sample
          .get()
          .forEach((row, weight) -> tally.add(row[0], Double.isNaN(kept) ? weight : weight * kept));
    }
    return Optional.of(tally.counts());
  }

  /** Counts the first rows of the Dataset itself, whatever it costs, or none if that fails. */
  public static KeyCounts ofFirstRows(Dataset<?> dataset, Column fingerprint) {
    Tally tally = new Tally();
    Guard.attempt("reading the first keys", () -> dataset.select(fingerprint).takeAsList(KEPT_ROWS))
        .ifPresent(rows -> rows.forEach(row -> tally.add(row.getAs(0), 1)));
    return tally.counts();
  }

  /** Returns the rows of a key, taking one that the sample hardly met to have a single row. */
  public double rowsOf(long key) {
    return frequent.getOrDefault(key, 1.0);
  }

  /** Returns the rows of the most frequent key. */
  public double topRows() {
    return frequent.values().stream().findFirst().orElse(0.0);
  }

  private static final class Tally {
    private record Count(int hits, double rows) {
      Count plus(Count other) {
        return new Count(hits + other.hits, rows + other.rows);
      }

      boolean isReliable() {
        return hits >= LEAST_HITS || rows <= hits;
      }
    }

    private final Map<Long, Count> counts = new HashMap<>();
    private double rows;
    private double nullRows;

    void add(@Nullable Long key, double weight) {
      rows += weight;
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
          .limit(MOST_KEYS)
          .forEachOrdered(entry -> frequent.put(entry.getKey(), entry.getValue().rows()));
      return new KeyCounts(rows, nullRows, Collections.unmodifiableMap(frequent));
    }
  }
}
