package dev.tuned.internal.stats;

import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.stats.Scan.Likeness;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.internal.stats.sample.Storage;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import dev.tuned.size.SizeEstimate.Source;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.stream.DoubleStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.types.StructType;

/**
 * Estimates sizes from the cheapest evidence that can be trusted. It never runs a shuffle, the
 * user's functions or a database query, so grouped aggregates and large joins are unknown.
 */
public final class SizeEstimator {
  private static final Budget WIDTH = Budget.ofHeads(4, 1 << 14, 0);
  private static final Budget FIRST_LOOK = Budget.ofHeads(8, 1 << 15, 0);
  private static final Budget DEEP = new Budget(32, 1 << 25, 1 << 18, 0);
  private static final Budget DENSE = Budget.ofHeads(32, 1 << 22, 0);
  private static final int MOST_SOURCES = 16;
  private static final int ENOUGH_HITS = 100;
  private static final int ENOUGH_SLICES_HIT = 3;

  private SizeEstimator() {}

  /** Returns the estimate. It may run up to four small jobs for each source. */
  public static SizeEstimate estimate(Dataset<?> dataset) {
    return distribution(dataset).estimate();
  }

  /** Returns the estimate, and how the rows lie over the partitions. */
  public static Distribution distribution(Dataset<?> dataset) {
    if (Obstacles.in(dataset).isPresent()) {
      return Distribution.UNKNOWN;
    }
    if (Shapes.isOneRow(dataset)) {
      return new Distribution(
          of(1, Shapes.fixedRowBytes(dataset.schema()), Source.PLAN), List.of(1.0), false);
    }
    Distribution all = distribution(Lineage.of(dataset), dataset.schema());
    return Partitions.repartitionedTo(dataset)
        .filter(it -> all.estimate().rows().isPresent())
        .map(all::evenlyOver)
        .orElse(all);
  }

  /** Returns how the rows of a plan lie. It spends no job on their width. */
  public static Distribution ofRows(Stats stats) {
    return distribution(
        stats.scans().stream().map(Scan::withoutColumns).toList(), new StructType());
  }

  static Distribution distribution(List<Scan> scans, StructType schema) {
    if (scans.isEmpty()
        || scans.size() > MOST_SOURCES
        || !scans.stream().allMatch(scan -> scan.likeness() == Likeness.SAME_ROWS)
        || (scans.size() > 1 && scans.stream().anyMatch(scan -> scan.limit() < Long.MAX_VALUE))) {
      return Distribution.UNKNOWN;
    }
    return scans.stream()
        .map(scan -> distribution(scan, schema))
        .reduce(Distribution::plus)
        .orElseThrow();
  }

  private static Distribution distribution(Scan scan, StructType schema) {
    OptionalDouble counted = scan.keepsEveryRow() ? scan.sourceRows() : OptionalDouble.empty();
    OptionalDouble fixedWidth = Shapes.fixedRowBytes(schema);
    if (counted.isPresent()) {
      OptionalDouble width =
          fixedWidth.isPresent() ? fixedWidth : width(scan.sample(WIDTH), scan, schema);
      return spread(scan, counted.getAsDouble(), width, sourceOfCount(scan), true);
    }
    Optional<Sample> first =
        (fixedWidth.isPresent() ? scan.withoutColumns() : scan).sample(FIRST_LOOK);
    double rows = first.map(sample -> rows(scan, sample)).orElse(Double.NaN);
    if (Double.isNaN(rows)) {
      return Distribution.UNKNOWN;
    }
    OptionalDouble width =
        fixedWidth.isPresent()
            ? fixedWidth
            : width(
                first.filter(it -> it.hits() > 0).or(() -> scan.withoutFilters().sample(WIDTH)),
                scan,
                schema);
    double passed = rows / scan.sourceRows().orElse(Double.NaN);
    boolean even =
        scan.keepsEveryRow() || isEven(first.orElseThrow()) || Math.abs(passed - 1) < 0.1;
    return spread(scan, rows, width, Source.SAMPLE, even);
  }

  /** Rows lie as they do in the source if nothing moves them, and each partition loses alike. */
  private static Distribution spread(
      Scan scan, double unlimited, OptionalDouble width, Source source, boolean even) {
    double rows = Math.min(unlimited, (double) scan.limit());
    List<Double> shares = scan.isShuffled() ? List.of() : scan.partitionShares();
    return new Distribution(
        of(rows, width, source),
        even || shares.size() == 1
            ? shares.stream().map(share -> share * rows).toList()
            : List.of(),
        scan.keepsEveryRow() && scan.storage().filter(it -> it != Storage.ROW_FILES).isPresent());
  }

  /** The first rows of a slice mislead where a filter follows the order of the data, or is rare. */
  private static double rows(Scan scan, Sample first) {
    boolean oneForOne =
        scan.dropsNoRow()
            && first.parts().stream().allMatch(part -> part.rows() == part.inputRows());
    if (first.isComplete() || scan.keepsEveryRow() || oneForOne || isEven(first)) {
      return first.rows();
    }
    Scan rowsOnly = scan.withoutColumns();
    Sample deep = rowsOnly.sample(DEEP).orElse(first);
    Sample best =
        deep.hits() >= ENOUGH_HITS || deep.isComplete()
            ? deep
            : rowsOnly.sample(DENSE).filter(it -> it.hits() >= deep.hits()).orElse(deep);
    return isClustered(best) && scan.sourceRows().orElse(0) > DEEP.readRows()
        ? Double.NaN
        : best.rows();
  }

  /** Where few slices hold the rows that pass, those that were not read may hold any number. */
  private static boolean isClustered(Sample sample) {
    long slicesHit = sample.parts().stream().filter(part -> part.rows() > 0).count();
    return slicesHit < Math.min(ENOUGH_SLICES_HIT, sample.parts().size());
  }

  /** Returns whether several slices agree on a rate that is neither none nor all. */
  private static boolean isEven(Sample sample) {
    var rates =
        sample.parts().stream()
            .filter(part -> part.inputRows() > 0)
            .mapToDouble(part -> (double) part.rows() / part.inputRows())
            .summaryStatistics();
    return rates.getCount() >= 3
        && sample.hits() >= ENOUGH_HITS * rates.getCount()
        && rates.getMax() <= 1.5 * rates.getMin()
        && rates.getAverage() != 1;
  }

  /** Columns that the scan cannot compute, such as a UDF's, count only if their width is fixed. */
  private static OptionalDouble width(Optional<Sample> sample, Scan scan, StructType schema) {
    if (Shapes.variableColumns(scan.schema()) < Shapes.variableColumns(schema)) {
      return OptionalDouble.empty();
    }
    if (sample.isEmpty()) {
      double varying =
          Plans.output(scan.plan()).stream()
              .filter(column -> !Shapes.isFixed(column.dataType()))
              .mapToDouble(column -> scan.widthOf(column).orElse(Double.NaN))
              .sum();
      return DoubleStream.of(Shapes.leastRowBytes(schema) + varying)
          .filter(Double::isFinite)
          .findFirst();
    }
    double measured =
        sample.get().hits() == 0 ? Shapes.leastRowBytes(scan.schema()) : sample.get().rowBytes();
    return OptionalDouble.of(
        measured + Shapes.leastRowBytes(schema) - Shapes.leastRowBytes(scan.schema()));
  }

  private static Source sourceOfCount(Scan scan) {
    return scan.storage()
        .map(
            storage ->
                switch (storage) {
                  case COLUMNAR_FILES, ROW_FILES ->
                      scan.footers().isPresent() ? Source.FOOTERS : Source.STATISTICS;
                  case CACHE -> Source.CACHE;
                  case MEMORY -> Source.PLAN;
                })
        .orElse(Source.STATISTICS);
  }

  private static SizeEstimate of(double rows, OptionalDouble width, Source source) {
    return new SizeEstimate(
        OptionalLong.of(Math.round(rows)),
        width.stream().mapToObj(bytes -> DataSize.ofBytes(Math.round(rows * bytes))).findFirst(),
        source);
  }
}
