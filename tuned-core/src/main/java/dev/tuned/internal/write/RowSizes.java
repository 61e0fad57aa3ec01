package dev.tuned.internal.write;

import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.Scan;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.size.DataSize;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * The bytes that one row takes in a file of the target size, and in a shuffle.
 *
 * @param measured whether every column that varies in width could be sampled
 */
record RowSizes(double onDisk, double shuffled, boolean measured) {
  private static final Budget BUDGET = Budget.ofHeads(4, 1 << 16, 8 << 20);
  private static final int MAX_SOURCES = 4;
  private static final int MIN_SAMPLED_ROWS = 50;
  private static final double SHUFFLED_PER_DECODED_BYTE = 0.5;

  /** Goes by the decoded size alone. */
  static RowSizes guess(double decodedBytes, Encodings encodings) {
    return new RowSizes(
        decodedBytes * encodings.usualShare(), decodedBytes * SHUFFLED_PER_DECODED_BYTE, false);
  }

  /**
   * Encodes a sample of each source's columns, and adds them up.
   *
   * @param written the columns that go into the files, those to sort by first
   */
  static RowSizes measure(
      List<Scan> scans, StructType written, int sortedBy, DataSize target, Encodings encodings) {
    Set<String> missing = new HashSet<>(List.of(written.fieldNames()));
    RowSizes sum = new RowSizes(0, 0, true);
    for (Scan scan : scans.stream().limit(MAX_SOURCES).toList()) {
      List<String> columns = List.of(scan.schema().fieldNames());
      long fresh = columns.stream().filter(missing::contains).count();
      int sorted = columns.size() == written.size() ? sortedBy : 0;
      Optional<RowSizes> sizes =
          fresh == 0
              ? Optional.empty()
              : sample(scan).flatMap(it -> encode(it, scan.schema(), sorted, target, encodings));
      if (sizes.isPresent()) {
        sum = sum.plus(sizes.get(), (double) fresh / columns.size());
        columns.forEach(missing::remove);
      }
    }
    StructType rest =
        new StructType(
            Stream.of(written.fields())
                .filter(field -> missing.contains(field.name()))
                .toArray(StructField[]::new));
    RowSizes all = sum.plus(guess(Shapes.guessedRowBytes(rest), encodings), 1);
    return new RowSizes(
        Math.max(0.01, all.onDisk), all.shuffled, Shapes.variableColumns(rest) == 0);
  }

  /** Where a filter lets too few rows through, the others stand for them. */
  private static Optional<Sample> sample(Scan scan) {
    return scan.sample(BUDGET)
        .filter(sample -> sample.collectedRows() >= (sample.isComplete() ? 1 : MIN_SAMPLED_ROWS))
        .or(() -> scan.withoutFilters().sample(BUDGET).filter(it -> it.collectedRows() > 0));
  }

  private static Optional<RowSizes> encode(
      Sample sample, StructType schema, int sortedBy, DataSize target, Encodings encodings) {
    double count = (double) sample.collectedRows();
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

  private RowSizes plus(RowSizes other, double share) {
    return new RowSizes(onDisk + other.onDisk * share, shuffled + other.shuffled * share, measured);
  }
}
