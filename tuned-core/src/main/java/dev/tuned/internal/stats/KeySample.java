package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** How closely to look at a key. Each takes one small job for each source, unless remembered. */
public enum KeySample {
  /**
   * Whether the table has hot keys at all. It leaves the query's filters out, so that one sample
   * serves every query.
   */
  OF_THE_TABLE(8, 1 << 20, 1 << 13),
  /** Finds the keys that have a thousandth of the rows or more. */
  LIGHT(8, 1 << 21, 1 << 14),
  /** Finds a long tail of frequent keys. */
  DEEP(32, 1 << 24, 1 << 17);

  private static final int MAX_SOURCES = 8;
  private static final int MAX_BYTES_PER_KEY = 64;

  private final int slices;
  private final long readRows;
  private final long keptRows;

  KeySample(int slices, long readRows, long keptRows) {
    this.slices = slices;
    this.readRows = readRows;
    this.keptRows = keptRows;
  }

  /** Takes scans whose one column is the key's fingerprint, or that have none. */
  Optional<KeyCounts> count(List<Scan> all) {
    List<Scan> scans =
        all.stream()
            .filter(
                scan -> !scan.schema().isEmpty() && scan.likeness() != Scan.Likeness.SAME_VALUES)
            .toList();
    if (scans.isEmpty() || scans.size() > MAX_SOURCES) {
      return Optional.empty();
    }
    int count = scans.size();
    Budget budget =
        new Budget(
            slices / count,
            readRows / count,
            keptRows / count,
            MAX_BYTES_PER_KEY * keptRows / count);
    Supplier<Optional<KeyCounts>> jobs = () -> count(scans, budget);
    return count == 1 && !scans.get(0).isLimited()
        ? Remembered.of(scans.get(0), this, jobs)
        : jobs.get();
  }

  private static Optional<KeyCounts> count(List<Scan> scans, Budget budget) {
    KeyCounts.Tally tally = new KeyCounts.Tally();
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

  /** Counts the first rows of the plan itself, whatever that runs, or none if it fails. */
  public static KeyCounts ofFirstRows(
      SparkSession spark, LogicalPlan plan, Expression fingerprint) {
    LogicalPlan keys = Plans.project(List.of(Expressions.alias(fingerprint, "key")), plan);
    KeyCounts.Tally tally = new KeyCounts.Tally();
    Jobs.measure(
            spark,
            "reading the first keys",
            () ->
                Plans.rows(spark, keys)
                    .toJavaRDD()
                    .map(row -> row.isNullAt(0) ? null : (Long) row.getLong(0))
                    .take((int) DEEP.keptRows))
        .ifPresent(first -> first.forEach(key -> tally.add(key, 1)));
    return tally.counts();
  }
}
