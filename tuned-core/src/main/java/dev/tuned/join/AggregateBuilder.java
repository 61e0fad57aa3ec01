package dev.tuned.join;

import static com.google.common.base.Preconditions.checkState;
import static org.apache.spark.sql.functions.lit;

import com.google.common.collect.Lists;
import dev.tuned.internal.join.GroupSalt;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Aggregates hot groups in two steps: a partial step for each key and salt, then a merge for each
 * key. It wins where a group's state grows with its rows, as with {@code collect_list}. Sums,
 * counts and the like are already aggregated before Spark's shuffle, and gain nothing.
 *
 * <p>The merge must give the same answer however a group's rows were divided.
 */
public final class AggregateBuilder {
  private final Dataset<?> dataset;
  private List<Column> keys = List.of();
  private List<Column> partial = List.of();

  private AggregateBuilder(Dataset<?> dataset) {
    this.dataset = dataset;
  }

  /** Starts a builder. {@code Tuned.saltedAggregate(dataset)} is the usual way here. */
  public static AggregateBuilder of(Dataset<?> dataset) {
    return new AggregateBuilder(dataset);
  }

  /**
   * Sets the columns to group by.
   *
   * @throws IllegalArgumentException if there is no such column
   */
  public AggregateBuilder by(String... columns) {
    keys = Columns.named(dataset, List.of(columns));
    return this;
  }

  /** Sets the aggregates over a part of a group. Name each with {@code as} for the merge to use. */
  public AggregateBuilder partial(Column aggregate, Column... more) {
    partial = Lists.asList(aggregate, more.clone());
    return this;
  }

  /**
   * Returns the keys and these aggregates over each group's partial results. It runs up to two
   * small jobs, to find the hot groups and a column that spreads them.
   *
   * @throws IllegalStateException if the keys or the partial step are missing
   */
  public Dataset<Row> merge(Column aggregate, Column... more) {
    checkState(
        !keys.isEmpty() && !partial.isEmpty(),
        "The aggregation is incomplete. Call by(..) and partial(..) before merge(..).");
    Dataset<Row> unsalted = inTwoSteps(lit(0L), aggregate, more);
    GroupSalt decision =
        Obstacles.in(dataset)
            .map(GroupSalt::none)
            .orElseGet(() -> GroupSalt.Finder.of(dataset, keys));
    return Decisions.announce(decision)
        .salt()
        .map(salt -> inTwoSteps(salt, aggregate, more))
        .orElse(unsalted);
  }

  private Dataset<Row> inTwoSteps(Column salt, Column aggregate, Column[] more) {
    Dataset<Row> parts =
        dataset
            .groupBy(Columns.concat(keys, List.of(salt.as("tuned_salt"))))
            .agg(partial.get(0), partial.subList(1, partial.size()).toArray(Column[]::new));
    Column[] groups = Columns.literally(List.of(parts.columns()).subList(0, keys.size()));
    return parts.groupBy(groups).agg(aggregate, more);
  }
}
