package dev.tuned.internal.join.filter;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ListMultimap;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.CostedRule;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.join.filter.FilterCandidates.Candidate;
import dev.tuned.internal.join.filter.FilterCandidates.Use;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.runtime.RuleName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/**
 * Drops the rows that a join will not match at their scan, before they are shuffled, joined to
 * others or aggregated.
 *
 * <pre>
 * Join on part                     Join on part
 *   Filter brand: parts      =&gt;      Filter brand: parts
 *   Aggregate by part                Aggregate by part
 *     lines                            Filter part may be in (Bloom filter of the brand's parts)
 *                                        lines
 * </pre>
 *
 * <p>The filter is built from a second read of the other side, or of a cheaper part of it that has
 * all its keys. That is right if the read gives the same keys and cannot fail. Spark adds such
 * filters only for scans of 10 GB, and without knowing how many rows they drop.
 */
public final class RuntimeFilters extends CostedRule {
  private static final int MAX_FILTERS = 12;

  public RuntimeFilters(SparkSession spark) {
    super(spark, RuleName.RUNTIME_FILTER, TreePattern.JOIN());
  }

  /** Filters compete for the same rows, so all are weighed before one is added. */
  @Override
  protected LogicalPlan rewriteAll(LogicalPlan query, Costs costs) {
    return conf().runtimeFilterBloomFilterEnabled() ? rewrite(query, costs).orElse(query) : query;
  }

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan query, Costs costs) {
    List<Candidate> candidates = FilterCandidates.in(spark, query, costs);
    Map<List<Integer>, Double> shares = new HashMap<>();
    ListMultimap<List<Integer>, Expression> filters = ArrayListMultimap.create();
    while (filters.size() < MAX_FILTERS && !candidates.isEmpty()) {
      Candidate best =
          Collections.max(candidates, Comparator.comparingDouble(it -> it.gain(shares)));
      if (!(best.gain(shares) > 0)) {
        break;
      }
      // Filters from one side's keys drop the same rows, at whichever depth they were taken.
      candidates.removeIf(it -> isSameSide(it.source(), best.source()));
      for (Use use : best.uses()) {
        if (use.gain(shares.getOrDefault(use.scan().path(), 1.0)) > 0) {
          shares.merge(use.scan().path(), use.passing(), (one, other) -> one * other);
          filters.put(use.scan().path(), filter(best, use));
        }
      }
    }
    return filters.isEmpty() ? Optional.empty() : Optional.of(with(filters, query, List.of()));
  }

  private static boolean isSameSide(KeyPaths.Place one, KeyPaths.Place other) {
    return top(one).path().equals(top(other).path());
  }

  private static KeyPaths.Place top(KeyPaths.Place place) {
    return place.above().filter(it -> !it.key().isEmpty()).map(RuntimeFilters::top).orElse(place);
  }

  private Expression filter(Candidate candidate, Use use) {
    announce(
        "Bloom filter on a scan",
        isForced()
            ? "it is forced"
            : "%.0f%% of %s rows have a match".formatted(100 * use.passing(), about(use.rows())));
    return BloomFilters.mayOccur(
        Keys.of(use.scan().key()),
        candidate.source().plan(),
        Keys.of(candidate.source().key()),
        (long) candidate.items());
  }

  private static LogicalPlan with(
      ListMultimap<List<Integer>, Expression> filters, LogicalPlan plan, List<Integer> path) {
    List<LogicalPlan> children = new ArrayList<>();
    for (LogicalPlan child : Plans.children(plan)) {
      children.add(
          with(
              filters,
              child,
              ImmutableList.<Integer>builder().addAll(path).add(children.size()).build()));
    }
    return Rewrites.filter(filters.get(path), Rewrites.withChildren(plan, children));
  }
}
