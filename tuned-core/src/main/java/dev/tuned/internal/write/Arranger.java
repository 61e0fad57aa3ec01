package dev.tuned.internal.write;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.Columns;
import dev.tuned.partition.Action;
import java.util.List;
import java.util.OptionalDouble;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.catalog.BucketSpec;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.internal.SQLConf;

/** Arranges the rows of one write as {@link WritePlanner} decides, or as they were asked for. */
final class Arranger {
  private final Write write;
  private final Dataset<Row> query;
  private final SQLConf conf;

  Arranger(Write write) {
    this.write = write;
    query = write.query;
    conf = write.spark.sessionState().conf();
  }

  Arranged arrange() {
    Arranged arranged = spread();
    if (write.options.sortBy().isEmpty()) {
      return arranged;
    }
    // The writer sorts by directory unless the rows already are, and that would undo this sort.
    Column[] order =
        Columns.concat(columns(write.directory()), columns(write.find(write.options.sortBy())));
    return new Arranged(
        arranged.rows().sortWithinPartitions(order), arranged.step(), arranged.options());
  }

  private Arranged spread() {
    if (write.sink.buckets().isPresent()) {
      return bucketed(write.sink.buckets().get());
    }
    if (!write.options.zOrderBy().isEmpty()) {
      return new ZOrder(write).arrange();
    }
    Step step = new WritePlanner(write).plan();
    return switch (step.action()) {
      case LEAVE -> left(step);
      case COALESCE ->
          new Arranged(
              query.coalesce(step.count()),
              rolling(step, largest(write.survey().distribution().coalescedTo(step.count()))));
      case SHUFFLE, REBALANCE -> canSplit() ? rebalanced(step.reason()) : grouped(step);
    };
  }

  private Arranged bucketed(BucketSpec spec) {
    if (!write.options.zOrderBy().isEmpty()) {
      WriteRequest.refuse("The table is bucketed, so it cannot be Z-ordered. Use sortBy.");
    }
    if (!write.asked
        || (Getter.SORT_COLUMN_NAMES.of(spec).isEmpty() && new WritePlanner(write).keepsOrder())) {
      return new Arranged(query, Step.KEEP_ORDER);
    }
    List<Column> keys = columns(write.named(Getter.BUCKET_COLUMN_NAMES.of(spec)));
    return new Arranged(
        query.repartition(spec.numBuckets(), keys.toArray(Column[]::new)),
        Step.of(Action.SHUFFLE, spec.numBuckets(), "the table has that many buckets"));
  }

  /** A task with too many rows starts new files as it goes, but only where Tuned was asked. */
  private Arranged left(Step step) {
    if (!write.asked || !write.mayFillAFile(write.survey().tasks())) {
      return new Arranged(query, step);
    }
    List<Double> tasks =
        write.directory().isEmpty() ? write.survey().distribution().partitionRows() : List.of();
    return new Arranged(query, rolling(step, largest(tasks)));
  }

  /** AQE does not split a shuffle that has a single partition. */
  private boolean canSplit() {
    return conf.adaptiveExecutionEnabled()
        && conf.numShufflePartitions() > 1
        && (Boolean)
            conf.getConf(SQLConf.ADAPTIVE_OPTIMIZE_SKEWS_IN_REBALANCE_PARTITIONS_ENABLED());
  }

  /**
   * Sends all the rows of a directory to one partition, which AQE splits between the outputs of the
   * map tasks if it is too large. That takes no salt, so a retried task sends its rows to the same
   * place. And rows that were neighbours stay so, and compress as well as before.
   */
  private Arranged rebalanced(String reason) {
    RowSizes sizes = write.sizes();
    double fileRows = write.fileRows(sizes);

    List<Column> keys =
        write.directory().isEmpty() ? List.of(functions.lit(0)) : columns(write.directory());
    return new Arranged(
        FullFiles.rebalanced(query, keys, fileRows * sizes.shuffled()),
        rolling(Step.of(Action.REBALANCE, reason), OptionalDouble.of(fileRows)));
  }

  /** Without AQE, one task writes all of a directory, however large that is. */
  private Arranged grouped(Step step) {
    boolean flat = write.directory().isEmpty();
    boolean small =
        !write.survey().mayBeLarger()
            && write.survey().rows().orElse(Double.POSITIVE_INFINITY)
                <= write.fileRows(write.sizes());
    if (!small && (flat || !write.asked)) {
      return left(Step.of(Action.LEAVE, "AQE is off, and the rows may be too many for one task"));
    }
    int tasks = flat ? 1 : Math.min(conf.numShufflePartitions(), write.survey().tasks());
    return new Arranged(
        flat
            ? query.repartition(1)
            : query.repartition(tasks, columns(write.directory()).toArray(Column[]::new)),
        rolling(Step.of(Action.SHUFFLE, tasks, step.reason()), OptionalDouble.empty()));
  }

  /** Bounds the files of a task that has about so many rows for one directory. */
  private Step rolling(Step step, OptionalDouble taskRows) {
    if (write.limitsRows() || !write.sizes().measured() || !write.sink.takesOptions()) {
      return step;
    }
    double fileRows = write.fileRows(write.sizes());
    return step.rollingAt(
        taskRows.isPresent()
            ? FilePlanner.rowsPerFile(taskRows.getAsDouble(), fileRows)
            : (long) Math.ceil(fileRows));
  }

  private static OptionalDouble largest(List<Double> rows) {
    return rows.stream().mapToDouble(Double::doubleValue).max();
  }

  private static List<Column> columns(List<Attribute> attributes) {
    return attributes.stream().map(Plans::column).toList();
  }
}
