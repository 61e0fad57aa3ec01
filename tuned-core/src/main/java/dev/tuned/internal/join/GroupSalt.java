package dev.tuned.internal.join;

import com.google.common.collect.Maps;
import dev.tuned.decision.Decision;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.OwnQueries;
import dev.tuned.internal.stats.KeyCounts;
import dev.tuned.internal.stats.Salts;
import dev.tuned.internal.stats.Stats;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Pmod;

/**
 * How {@code saltedAggregate} divides its groups.
 *
 * @param salt the further column to group by in the first step, if there is one
 */
public record GroupSalt(String choice, String reason, Optional<Column> salt) implements Decision {
  private static final double MIN_ROWS = 10_000;
  private static final double ROWS_PER_PART = 100_000;
  private static final int PARTS_PER_CORE = 4;

  public static GroupSalt none(String reason) {
    return new GroupSalt("no salt", reason, Optional.empty());
  }

  @Override
  public String helper() {
    return "saltedAggregate";
  }

  /** Kept out of the record, which must load on a Spark Connect client, without Catalyst. */
  public static final class Finder {
    private Finder() {}

    /** Runs up to two small jobs, to find the hot groups and a column that spreads them. */
    public static GroupSalt of(Dataset<?> dataset, List<Column> columns) {
      Keys key = Keys.grouping(dataset, columns);
      int cores = Sessions.cores(dataset.sparkSession());
      Optional<KeyCounts> sampled = Stats.keys(dataset, key);
      if (sampled.isEmpty()) {
        return spread(
            dataset,
            key,
            Expressions.literal(true),
            (long) PARTS_PER_CORE * cores,
            "salt every group",
            "the key cannot be sampled cheaply");
      }
      KeyCounts counts = sampled.get();
      double least =
          Math.max(MIN_ROWS, Math.min(10 * ROWS_PER_PART, counts.rows() / cores / PARTS_PER_CORE));
      Set<Long> hot = Maps.filterValues(counts.frequent(), rows -> rows >= least).keySet();
      if (hot.isEmpty()) {
        return none("no group is hot");
      }
      long parts = (long) Math.max(PARTS_PER_CORE * cores, counts.topRows() / ROWS_PER_PART);
      return spread(
          dataset,
          key,
          key.isAnyOf(hot),
          parts,
          "salt the hot groups " + parts + " ways",
          String.format(
              Locale.ROOT, "the largest of %d has about %,.0f rows", hot.size(), counts.topRows()));
    }

    private static GroupSalt spread(
        Dataset<?> dataset, Keys key, Expression isHot, long parts, String choice, String reason) {
      SparkSession spark = dataset.sparkSession();
      return Jobs.measure(spark, "tracing", () -> OwnQueries.optimized(dataset))
          .flatMap(plan -> Salts.forHotRows(spark, plan, key, isHot))
          .map(
              hash ->
                  new If(
                      isHot, new Pmod(hash, Expressions.literal(parts)), Expressions.literal(0L)))
          .map(salt -> new GroupSalt(choice, reason, Optional.of(Plans.column(salt))))
          .orElse(none("no column is safe to read and sure to be the same in a retried task"));
    }
  }
}
