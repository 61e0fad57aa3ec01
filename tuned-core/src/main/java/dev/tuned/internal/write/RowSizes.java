package dev.tuned.internal.write;

import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.Lineage;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.Scan.Likeness;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.size.DataSize;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The bytes that one row takes in a file of the target size, and in a shuffle.
 *
 * @param measured whether every column that varies in width could be sampled
 */
record RowSizes(double onDisk, double shuffled, boolean measured) {
  private static final Budget BUDGET = Budget.ofHeads(4, 1 << 16, 16 << 20);
  private static final Budget ROUGH = Budget.ofHeads(2, 1 << 14, 4 << 20);
  private static final Budget GLANCE = Budget.ofHeads(2, 1 << 12, 4 << 20);
  private static final int MOST_SOURCES = 4;
  private static final double GUESSED_ON_DISK = 0.3;
  private static final double GUESSED_SHUFFLED = 0.5;

  /** No format spells a row in more than this many times its size in memory. */
  private static final double MOST_GROWTH = 8;

  /**
   * Encodes a sample of each source's columns, and adds them up.
   *
   * @param written the columns that go into the files, those to sort by first
   */
  static RowSizes measure(
      Dataset<?> written, int sortedBy, OptionalLong rows, DataSize target, Encodings encodings) {
    List<Scan> scans = Lineage.of(written);
    if (!scans.isEmpty()
        && !Shapes.explodes(written)
        && scans.stream().allMatch(it -> isSmallSummary(written, it, target))) {
      return guess(written.schema());
    }
    Set<String> missing = new HashSet<>(List.of(written.columns()));
    RowSizes sum = new RowSizes(0, 0, true);
    for (Scan scan : scans.stream().limit(MOST_SOURCES).toList()) {
      List<String> columns = List.of(scan.schema().fieldNames());
      long fresh = columns.stream().filter(missing::contains).count();
      if (fresh > 0) {
        int sorted = columns.size() == written.columns().length ? sortedBy : 0;
        Function<Budget, Optional<RowSizes>> within =
            budget ->
                sample(scan, budget)
                    .flatMap(it -> encode(it, scan.schema(), sorted, rows, target, encodings));
        Optional<RowSizes> sizes =
            cheapest(scan, rows, target.bytes() / 2.0 / scans.size(), within);
        if (sizes.isPresent()) {
          sum = sum.plus(sizes.get(), (double) fresh / columns.size());
          columns.forEach(missing::remove);
        }
      }
    }
    return missing.isEmpty() ? sum : sum.plus(guess(only(missing, written.schema())), 1);
  }

  /**
   * Returns whether an aggregate would hardly fill a file even with a group for each row of this
   * source. Then any width gives the same files, unless a join multiplies the groups.
   */
  private static boolean isSmallSummary(Dataset<?> written, Scan scan, DataSize target) {
    return scan.likeness() == Likeness.SAME_VALUES
        && (Shapes.variableColumns(scan.schema()) == 0 || scan.sourceBytes() < target.bytes() / 2.0)
        && scan.sourceRows().orElse(Double.NaN)
                * Shapes.leastRowBytes(written.schema())
                * GUESSED_ON_DISK
            < target.bytes() / 2.0;
  }

  /**
   * Measures within the least budget that will do. A few rows are enough where the output is so
   * small that a poor figure gives the same files. Very wide rows fill any budget at once, so a
   * glance at them saves nothing.
   */
  private static Optional<RowSizes> cheapest(
      Scan scan,
      OptionalLong rows,
      double smallBytes,
      Function<Budget, Optional<RowSizes>> within) {
    if (rows.isEmpty()) {
      return within.apply(ROUGH);
    }
    boolean worthAGlance =
        scan.sourceBytes() < smallBytes / 2
            && Shapes.leastRowBytes(scan.schema()) * GLANCE.keptRows() <= GLANCE.collectedBytes();
    Optional<RowSizes> glanced = worthAGlance ? within.apply(GLANCE) : Optional.empty();
    return glanced
        .filter(sizes -> sizes.onDisk * rows.getAsLong() < smallBytes)
        .or(() -> within.apply(BUDGET));
  }

  private static Optional<Sample> sample(Scan scan, Budget budget) {
    return scan.sample(budget)
        .filter(
            sample ->
                sample.isComplete()
                    || sample.collectedRows()
                        >= Math.min(
                            sample.parts().stream().mapToLong(Sample.Part::inputRows).sum() / 20,
                            50))
        .filter(sample -> sample.collectedRows() > 0)
        .or(
            () ->
                scan.withoutFilters().sample(budget).filter(sample -> sample.collectedRows() > 0));
  }

  private static Optional<RowSizes> encode(
      Sample sample,
      StructType schema,
      int sortedBy,
      OptionalLong rows,
      DataSize target,
      Encodings encodings) {
    double count = (double) sample.collectedRows();
    if (rows.isPresent() && MOST_GROWTH * sample.rowBytes() * rows.getAsLong() < target.bytes()) {
      return Optional.of(new RowSizes(sample.rowBytes(), sample.rowBytes(), true));
    }
    return encodings
        .fileBytes(sample, schema, 1, sortedBy)
        .map(
            whole -> {
              double mean = whole / count;
              if (whole >= target.bytes()) {
                return mean;
              }
              // Footers and dictionaries are paid for once, so further rows cost only the slope.
              double half = encodings.fileBytes(sample, schema, 0.5, sortedBy).orElse(whole / 2);
              double slope = Math.max(mean / 20, (whole - half) / (count / 2));
              return target.bytes() / (count + (target.bytes() - whole) / slope);
            })
        .map(onDisk -> new RowSizes(onDisk, encodings.shuffleBytes(sample) / count, true));
  }

  private static StructType only(Set<String> names, StructType schema) {
    return new StructType(
        Arrays.stream(schema.fields())
            .filter(field -> names.contains(field.name()))
            .toArray(StructField[]::new));
  }

  /** Goes by the types alone. */
  static RowSizes guess(StructType columns) {
    double bytes = Shapes.guessedRowBytes(columns);
    return new RowSizes(
        bytes * GUESSED_ON_DISK, bytes * GUESSED_SHUFFLED, Shapes.variableColumns(columns) == 0);
  }

  private RowSizes plus(RowSizes other, double share) {
    return new RowSizes(
        onDisk + other.onDisk * share,
        shuffled + other.shuffled * share,
        measured && other.measured);
  }
}
