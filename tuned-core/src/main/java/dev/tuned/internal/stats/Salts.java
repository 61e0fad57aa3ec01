package dev.tuned.internal.stats;

import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.monotonically_increasing_id;
import static org.apache.spark.sql.functions.spark_partition_id;
import static org.apache.spark.sql.functions.xxhash64;

import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;

/**
 * Hashes that spread rows over tasks. A salt is made only of values that a retried task must
 * compute alike: one from {@code rand()} or a UUID would lose and repeat rows on a retry. Where the
 * query might not read a column, the salt reads it only if that can neither fail nor change the
 * source's rows.
 */
public final class Salts {
  private static final int MOST_CANDIDATES = 12;
  private static final int FROM_EACH_END = 16;
  private static final int ENOUGH_VALUES = 500;
  private static final Budget BUDGET = Budget.ofHeads(8, 1 << 14, 4 << 20);

  private Salts() {}

  /** Returns whether there is a column to salt a join or an aggregate by. */
  public static boolean canSpread(Dataset<?> dataset) {
    return !Stability.of(dataset).harmlessColumns().isEmpty();
  }

  /**
   * Returns a hash of the whole row, for a query that reads all of it anyway. In place of values
   * that a retry may change it takes the row's position where that stays, and else its partition.
   */
  public static Column ofRow(Dataset<?> dataset) {
    Stability stability = Stability.of(dataset);
    if (stability.isSameOnRetry()) {
      return hash(stability.stableColumns());
    }
    return stability.keepsPositions()
        ? xxhash64(monotonically_increasing_id())
        : xxhash64(Columns.concat(stability.stableColumns(), List.of(spark_partition_id())));
  }

  /**
   * Returns what to shuffle by, to spread all the rows evenly. That is nothing where a round robin
   * is safe: it sorts the rows by their values, so a retry that changes one would move the others.
   */
  public static List<Column> forEvenShuffle(Dataset<?> dataset) {
    return Stability.of(dataset).isSameOnRetry() ? List.of() : List.of(ofRow(dataset));
  }

  /**
   * Returns a hash of the whole row or, since every hashed column is read, of a wide one's ends.
   */
  public static Column ofSomeColumns(Dataset<?> dataset) {
    return hashOfEnds(Stability.of(dataset).harmlessColumns());
  }

  private static Column hashOfEnds(List<Column> all) {
    return hash(
        IntStream.range(0, all.size())
            .filter(at -> at < FROM_EACH_END || at >= all.size() - FROM_EACH_END)
            .mapToObj(all::get)
            .toList());
  }

  /**
   * Returns a hash of one column, or else of a few, that tells the hot rows apart. It runs one
   * small job, and falls back on {@link #ofSomeColumns}.
   */
  public static Column narrowest(Dataset<?> dataset, Column isHot) {
    List<Column> stable = Stability.of(dataset).harmlessColumns();
    if (stable.isEmpty()) {
      return hash(stable);
    }
    List<Column> tried = stable.stream().limit(MOST_CANDIDATES).toList();
    Stream<List<Column>> together =
        Stream.of(4, 8, MOST_CANDIDATES)
            .filter(count -> count <= tried.size())
            .map(count -> tried.subList(0, count));
    Column[] candidates =
        Stream.concat(tried.stream().map(List::of), together)
            .map(Salts::hash)
            .toArray(Column[]::new);
    return Lineage.of(dataset.filter(isHot).select(candidates)).stream()
        .filter(scan -> scan.schema().size() == candidates.length)
        .findFirst()
        .flatMap(scan -> scan.sample(BUDGET))
        .flatMap(sample -> firstVaried(sample, candidates))
        .orElseGet(() -> hashOfEnds(stable));
  }

  private static Column hash(List<Column> columns) {
    return columns.isEmpty() ? lit(0L) : xxhash64(columns.toArray(Column[]::new));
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
