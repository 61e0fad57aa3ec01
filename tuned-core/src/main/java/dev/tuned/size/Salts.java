package dev.tuned.size;

import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.xxhash64;

import dev.tuned.spark.Budget;
import dev.tuned.spark.Lineage;
import dev.tuned.spark.Sample;
import dev.tuned.spark.Stability;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;

/**
 * Hashes that spread rows over tasks. A salt is made only of values that a retried task must
 * compute alike: one from {@code rand()} or a row's position would lose and repeat rows on a retry.
 */
public final class Salts {
  private static final int MOST_CANDIDATES = 12;
  private static final int ENOUGH_VALUES = 500;
  private static final Budget BUDGET = Budget.ofHeads(8, 1 << 14, 4 << 20);

  private Salts() {}

  /** Returns a hash of the whole row, or nothing if no column is fit for it. */
  public static Optional<Column> ofRow(Dataset<?> dataset) {
    List<Column> columns = Stability.of(dataset).stableColumns();
    return columns.isEmpty()
        ? Optional.empty()
        : Optional.of(xxhash64(columns.toArray(Column[]::new)));
  }

  /**
   * Returns a hash of one column that tells the hot rows apart, since every hashed column has to be
   * read. It runs one small job, and falls back on the whole row.
   */
  public static Column narrowest(Dataset<?> dataset, Column isHot) {
    Column[] candidates =
        Stability.of(dataset).stableColumns().stream()
            .limit(MOST_CANDIDATES)
            .map(column -> xxhash64(column))
            .toArray(Column[]::new);
    return Lineage.of(dataset.filter(isHot).select(candidates)).stream()
        .filter(scan -> scan.schema().size() == candidates.length)
        .findFirst()
        .flatMap(scan -> scan.sample(BUDGET))
        .flatMap(sample -> firstVaried(sample, candidates))
        .or(() -> ofRow(dataset))
        .orElse(lit(0L));
  }

  private static Optional<Column> firstVaried(Sample sample, Column[] candidates) {
    List<Long[]> rows = new ArrayList<>();
    sample.forEach((row, weight) -> rows.add(row));
    long enough = Math.max(2, Math.min(ENOUGH_VALUES, rows.size() * 9L / 10));
    return IntStream.range(0, candidates.length)
        .filter(at -> rows.stream().map(row -> row[at]).distinct().count() >= enough)
        .mapToObj(at -> candidates[at])
        .findFirst();
  }
}
