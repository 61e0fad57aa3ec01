package dev.tuned.internal.stats.sample;

import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import org.apache.spark.Dependency;
import org.apache.spark.OneToOneDependency;
import org.apache.spark.rdd.ParallelCollectionRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.Statistics;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.RDDScanExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import scala.Option;

/** A source whose rows are at hand: a filled cache, a range, local rows or a stored RDD. */
public record MemorySource(
    Storage storage, RDD<InternalRow> rdd, OptionalDouble rows, int partitions)
    implements SampledSource {
  /** A range is cut finer than it runs, so that a sample meets every stretch of it. */
  private static final int RANGE_SLICES = 32;

  static Optional<SampledSource> of(SparkPlan leaf) {
    if (leaf instanceof RangeExec range) {
      var cut = Field.NUM_SLICES.replaceIn(range.range(), Option.apply(RANGE_SLICES));
      return Optional.of(
          new MemorySource(
              Storage.MEMORY,
              new RangeExec(cut).execute(),
              OptionalDouble.of(range.numElements().doubleValue()),
              range.numSlices()));
    }
    if (leaf instanceof LocalTableScanExec) {
      int rows = Getter.LOCAL_ROWS.of(leaf).size();
      return of(Storage.MEMORY, leaf, OptionalDouble.of(rows));
    }
    if (leaf instanceof InMemoryTableScanExec cache
        && cache.relation().cacheBuilder().isCachedColumnBuffersLoaded()) {
      SparkPlan unpruned = Field.PREDICATES.replaceIn(cache, Scala.seq(List.of()));
      return of(Storage.CACHE, unpruned, rowCount(cache.relation().computeStats()));
    }
    if (leaf instanceof RDDScanExec scan && isAtHand(scan.rdd())) {
      return of(Storage.MEMORY, leaf, OptionalDouble.empty());
    }
    return Optional.empty();
  }

  private static Optional<SampledSource> of(Storage storage, SparkPlan leaf, OptionalDouble rows) {
    RDD<InternalRow> rdd = leaf.execute();
    return Optional.of(new MemorySource(storage, rdd, rows, rdd.getNumPartitions()));
  }

  public static OptionalDouble rowCount(Statistics statistics) {
    return statistics.rowCount().isDefined()
        ? OptionalDouble.of(statistics.rowCount().get().doubleValue())
        : OptionalDouble.empty();
  }

  /**
   * Any other RDD may hide a shuffle, a database or the user's own costly code. Spark's conversions
   * of rows are told from the user's functions by the call that made them.
   */
  private static boolean isAtHand(RDD<?> rdd) {
    if (rdd.isCheckpointed() || rdd instanceof ParallelCollectionRDD) {
      return true;
    }
    List<Object> parents = Getter.DEPENDENCIES.of(rdd);
    return rdd.creationSite().shortForm().startsWith("createDataFrame ")
        && parents.size() == 1
        && parents.get(0) instanceof OneToOneDependency
        && isAtHand(((Dependency<?>) parents.get(0)).rdd());
  }

  @Override
  public List<Weighted<Slice>> slices(int most) {
    return Slice.ofEvenPartitions(rdd, rows, most);
  }

  @Override
  public List<Double> partitionShares() {
    return Collections.nCopies(partitions, 1.0 / partitions);
  }
}
