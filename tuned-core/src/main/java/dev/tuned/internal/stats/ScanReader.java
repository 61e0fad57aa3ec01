package dev.tuned.internal.stats;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.stats.sample.Budget;
import dev.tuned.internal.stats.sample.FileSource;
import dev.tuned.internal.stats.sample.FooterTotals;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.internal.stats.sample.SampledSource;
import dev.tuned.internal.stats.sample.Sampler;
import dev.tuned.internal.stats.sample.Storage;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.optimizer.CollapseProject;
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;

/** Opens the source of a {@link Scan}, for its footers or a sample. What fails gives nothing. */
final class ScanReader {
  private final SparkSession spark;
  private final Supplier<LogicalPlan> plan;
  private final Supplier<Optional<SparkPlan>> physical = Suppliers.memoize(this::planPhysically);
  private final Supplier<Optional<SampledSource>> source = Suppliers.memoize(this::open);

  ScanReader(SparkSession spark, Supplier<LogicalPlan> plan) {
    this.spark = spark;
    this.plan = plan;
  }

  Optional<Storage> storage() {
    return source.get().map(SampledSource::storage);
  }

  /** Returns whether no filter is left once the source has pruned its partitions. */
  boolean onlyProjects() {
    return physical
        .get()
        .map(Plans::nodes)
        .filter(
            nodes ->
                nodes.stream()
                    .allMatch(it -> it instanceof ProjectExec || Plans.children(it).isEmpty()))
        .isPresent();
  }

  OptionalDouble rows() {
    return read(SampledSource::rows).orElse(OptionalDouble.empty());
  }

  List<Double> partitionShares() {
    return read(SampledSource::partitionShares).orElse(List.of());
  }

  Optional<FooterTotals> footers() {
    return read(ScanReader::totalsOf).flatMap(it -> it);
  }

  Optional<Sample> sample(Budget budget) {
    return read(this::bytesReadForEachRow)
        .filter(bytes -> bytes <= Scan.MAX_SAMPLED_ROW_BYTES)
        .flatMap(
            bytes ->
                Jobs.measure(
                    spark,
                    "sampling",
                    () ->
                        Sampler.sample(
                            spark,
                            physical.get().orElseThrow(),
                            source.get().orElseThrow(),
                            budget.forRowsOf(bytes))));
  }

  private <T> Optional<T> read(Function<SampledSource, T> question) {
    return source
        .get()
        .flatMap(it -> Jobs.measure(spark, "reading footers", () -> question.apply(it)));
  }

  private static Optional<FooterTotals> totalsOf(SampledSource source) {
    return source instanceof FileSource files ? files.totals() : Optional.empty();
  }

  private double bytesReadForEachRow(SampledSource from) {
    String[] columns = Sampler.streamedLeaf(physical.get().orElseThrow()).schema().fieldNames();
    return totalsOf(from).stream()
        .flatMapToDouble(
            totals -> Stream.of(columns).flatMapToDouble(name -> totals.widthOf(name).stream()))
        .sum();
  }

  /** Plans without AQE or a native engine, which would hide the source's own reader. */
  private Optional<SparkPlan> planPhysically() {
    return Jobs.measure(
        spark,
        "planning a sample",
        () ->
            spark
                .sessionState()
                .planner()
                .plan(ColumnPruning.apply(CollapseProject.apply(plan.get())))
                .next());
  }

  private Optional<SampledSource> open() {
    return physical
        .get()
        .flatMap(
            it ->
                Jobs.measure(
                    spark, "listing files", () -> SampledSource.of(Sampler.streamedLeaf(it))))
        .flatMap(it -> it);
  }
}
