package dev.tuned.join;

import static com.google.common.base.Preconditions.checkState;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.pmod;
import static org.apache.spark.sql.functions.when;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import dev.tuned.decision.Decision;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.internal.stats.Salts;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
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
  private static final double LEAST_ROWS = 10_000;
  private static final double ROWS_A_PART = 100_000;

  private final Dataset<?> dataset;
  private List<Column> keys = List.of();
  private List<Column> partial = List.of();

  private record Salting(String choice, String reason, Column salt) implements Decision {
    static Salting none(String reason) {
      return new Salting("no salt", reason, lit(0L));
    }

    @Override
    public String helper() {
      return "saltedAggregate";
    }
  }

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
    Salting salting =
        Decisions.announce(Obstacles.in(dataset).map(Salting::none).orElseGet(this::salting));
    return salting.choice().equals("no salt")
        ? unsalted
        : inTwoSteps(salting.salt(), aggregate, more);
  }

  private Dataset<Row> inTwoSteps(Column salt, Column aggregate, Column[] more) {
    Dataset<Row> parts =
        dataset
            .groupBy(Columns.concat(keys, List.of(salt.as("tuned_salt"))))
            .agg(partial.get(0), partial.subList(1, partial.size()).toArray(Column[]::new));
    Column[] groups = Columns.literally(List.of(parts.columns()).subList(0, keys.size()));
    return parts.groupBy(groups).agg(aggregate, more);
  }

  private Salting salting() {
    if (!Salts.canSpread(dataset)) {
      return Salting.none("no column is safe to read and sure to be the same in a retried task");
    }
    Keys key = Keys.grouping(dataset, keys);
    int cores = Sessions.cores(dataset.sparkSession());
    Optional<KeyCounts> sampled = KeyCounts.sample(dataset, key.fingerprint());
    if (sampled.isEmpty()) {
      return new Salting(
          "salt every group",
          "the key cannot be sampled cheaply",
          pmod(Salts.ofSomeColumns(dataset), lit(4 * cores)));
    }
    KeyCounts counts = sampled.get();
    double least = Math.max(LEAST_ROWS, Math.min(10 * ROWS_A_PART, counts.rows() / cores / 4));
    Set<Long> hot = Maps.filterValues(counts.frequent(), rows -> rows >= least).keySet();
    if (hot.isEmpty()) {
      return Salting.none("no group is hot");
    }
    double top = counts.rowsOf(hot.iterator().next());
    long parts = (long) Math.max(4 * cores, top / ROWS_A_PART);
    Column isHot = key.isAnyOf(hot);
    return new Salting(
        "salt the hot groups " + parts + " ways",
        String.format(Locale.ROOT, "the largest of %d has about %,.0f rows", hot.size(), top),
        when(isHot, pmod(Salts.narrowest(dataset, isHot), lit(parts))).otherwise(0L));
  }
}
