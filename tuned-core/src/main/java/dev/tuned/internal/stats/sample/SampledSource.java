package dev.tuned.internal.stats.sample;

import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;

/** A leaf of a plan that is safe and cheap to read a little of. */
public interface SampledSource {
  static Optional<SampledSource> of(SparkPlan leaf) {
    if (leaf instanceof BatchScanExec table) {
      return IcebergSource.of(table);
    }
    return leaf instanceof FileSourceScanExec files ? FileSource.of(files) : MemorySource.of(leaf);
  }

  Storage storage();

  /** Returns the source's rows, or batches of them, with no filter pushed into the reader. */
  RDD<InternalRow> rdd();

  /** Returns how many rows there are, if that is known without reading them. */
  OptionalDouble rows();

  /** Returns about so many slices, spread over the whole source. */
  List<Weighted<Slice>> slices(int most);

  /** Returns each partition's share of the rows. */
  List<Double> partitionShares();
}
