package dev.tuned.internal.stats.sample;

import dev.tuned.internal.plan.IcebergTables;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;

/** The tasks of an Iceberg scan. Its own reader runs them, so a sample has no deleted rows. */
record IcebergSource(RDD<InternalRow> rdd, OptionalDouble rows) implements SampledSource {
  static Optional<SampledSource> of(BatchScanExec leaf) {
    return IcebergTables.is(leaf.table()) && leaf.scan() instanceof SupportsReportStatistics scan
        ? Optional.of(
            new IcebergSource(
                leaf.inputRDD(),
                scan.estimateStatistics().numRows().stream().asDoubleStream().findFirst()))
        : Optional.empty();
  }

  @Override
  public Storage storage() {
    return Storage.COLUMNAR_FILES;
  }

  /** Iceberg packs its files into tasks of about the same size. */
  @Override
  public List<Weighted<Slice>> slices(int most) {
    return Slice.ofEvenPartitions(rdd, rows, most);
  }

  @Override
  public List<Double> partitionShares() {
    return List.of();
  }
}
