package dev.tuned.internal.write;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.write.WriteRequest.Options;
import dev.tuned.internal.write.WriteRequest.OrderColumn;
import dev.tuned.internal.write.sink.Sink;
import dev.tuned.size.DataSize;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Sort;

/** One write: its sink, what is asked of it, and its measurements, each taken on first use. */
final class Write {
  final SparkSession spark;
  final Sink sink;
  final Options options;
  final DataSize target;

  /** The rows, without the sort that {@code sortBy} has put on them. */
  final Dataset<Row> query;

  /**
   * Whether {@code Tuned.write} makes it. That of an unchanged job is treated with more caution.
   */
  final boolean asked;

  /** Whether files of the target size are wanted whatever they cost. */
  final boolean strict;

  private final Supplier<List<Attribute>> directory;
  private final Supplier<WriteSurvey> survey;
  private final Supplier<Encodings> encodings;
  private final Supplier<RowSizes> measured;

  Write(SparkSession spark, Sink sink, Optional<Options> request, boolean forced) {
    this.spark = spark;
    this.sink = sink;
    options = request.orElse(Options.NONE);
    asked = request.isPresent();
    strict = forced || options.target().isPresent();
    target = options.target().orElse(WriteRequest.DEFAULT_TARGET);
    query =
        Plans.dataset(spark, options.sortBy().isEmpty() ? sink.query() : unsorted(sink.query()));
    directory = Suppliers.memoize(() -> named(sink.partitionColumns()));
    survey = Suppliers.memoize(() -> new WriteSurvey(query));
    encodings = Suppliers.memoize(() -> new Encodings(spark, sink.format(), sink.options()));
    measured =
        Suppliers.memoize(
            () ->
                survey
                    .get()
                    .measureRows(encodings.get(), directory.get(), find(options.sortBy()), target));
  }

  private static LogicalPlan unsorted(LogicalPlan query) {
    return Shapes.belowProjections(query) instanceof Sort sort && !sort.global()
        ? Shapes.replaceBelowProjections(query, sort.child())
        : query;
  }

  /** Returns the columns that choose a row's directory. */
  List<Attribute> directory() {
    return directory.get();
  }

  WriteSurvey survey() {
    return survey.get();
  }

  /** Returns whether the job says itself how many rows a file may have. */
  boolean limitsRows() {
    return sink.options().containsKey(Sink.MAX_RECORDS)
        || spark.sessionState().conf().maxRecordsPerFile() > 0;
  }

  /** Returns whether one of so many tasks may fill a file, so that a row's size on disk matters. */
  boolean mayFillAFile(int tasks) {
    return options.target().isPresent()
        || survey().explodes()
        || (Shapes.fileBytes(query) > LayoutCosts.STAGE_BYTES
            && survey().sourceRows().orElse(Double.POSITIVE_INFINITY) / tasks
                > fileRows(guessedSizes()));
  }

  /** Returns the size of a row, from a sample only if the whole output may fill a file. */
  RowSizes sizes() {
    return mayFillAFile(1) ? measuredSizes() : guessedSizes();
  }

  RowSizes measuredSizes() {
    return measured.get();
  }

  RowSizes guessedSizes() {
    return RowSizes.guess(survey().rowBytes(), encodings.get());
  }

  /** Returns the rows in a file of the target size. */
  double fileRows(RowSizes sizes) {
    return Math.max(1, target.bytes() / sizes.onDisk());
  }

  List<Attribute> find(List<OrderColumn> keys) {
    return keys.stream()
        .map(
            key ->
                key.position().isPresent()
                    ? Plans.output(sink.query()).get(key.position().getAsInt())
                    : named(List.of(key.name())).get(0))
        .toList();
  }

  /** Leaves out the names that the query does not have. */
  List<Attribute> named(List<String> names) {
    BiPredicate<String, String> same =
        spark.sessionState().conf().caseSensitiveAnalysis()
            ? String::equals
            : String::equalsIgnoreCase;
    List<Attribute> output = Plans.output(sink.query());
    return names.stream()
        .flatMap(name -> output.stream().filter(it -> same.test(it.name(), name)).limit(1))
        .toList();
  }
}
