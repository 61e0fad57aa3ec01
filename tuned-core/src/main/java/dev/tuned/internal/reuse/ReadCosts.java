package dev.tuned.internal.reuse;

import dev.tuned.cache.CacheDecision;
import dev.tuned.internal.cost.StorageMemory;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.PlanCost;
import dev.tuned.internal.reuse.reads.SharedPlan;
import dev.tuned.internal.reuse.reads.SharedRead;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.spark.storage.StorageLevel;

/** Puts costs on the ways of reading one shared plan in one session, and words on the outcome. */
public final class ReadCosts {
  private static final int MAX_ESTIMATES = 256;

  private final SharedPlan plan;
  private final StorageLevel level;
  private final boolean computesAllBeforeFirstRow;
  private final Payoff payoff;
  private final Map<List<Demand>, PlanCost> estimates =
      com.google.common.cache.CacheBuilder.newBuilder()
          .maximumSize(MAX_ESTIMATES)
          .<List<Demand>, PlanCost>build()
          .asMap();

  public ReadCosts(SharedPlan plan, StorageLevel level) {
    this.plan = plan;
    this.level = level;
    this.computesAllBeforeFirstRow = plan.costOf(List.of(plan.everything())).shuffled() > 0;
    double memory = level.useMemory() ? StorageMemory.freeBytes(plan.session()) / 2.0 : 0;
    this.payoff = Payoff.ofPackedRows(memory);
  }

  SharedPlan plan() {
    return plan;
  }

  StorageLevel level() {
    return level;
  }

  Payoff payoff() {
    return payoff;
  }

  /** Returns whether the read computes only a little of the plan, as {@code show} does. */
  boolean isPreview(SharedRead read) {
    return read.limited() && !computesAllBeforeFirstRow;
  }

  List<SharedRead> withoutPreviews(List<SharedRead> reads) {
    return reads.stream().filter(read -> !isPreview(read)).toList();
  }

  /** Returns the work of each read of one query in plain Spark, which reuses equal shuffles. */
  List<Double> recomputing(List<SharedRead> reads) {
    Set<Demand> seen = new HashSet<>();
    Set<SharedRead> shuffled = new HashSet<>();
    List<Double> work = new ArrayList<>();
    for (SharedRead read : reads) {
      PlanCost cost = costOf(List.of(read.demand()));
      boolean reusesShuffle = !read.shuffleKeys().isEmpty() && !shuffled.add(read);
      if (seen.add(read.demand())) {
        work.add(cost.total());
      } else if (!reusesShuffle) {
        work.add(cost.total() - cost.shuffled());
      }
    }
    return work;
  }

  /** Returns the work of computing a copy. */
  PlanCost costOf(List<Demand> copy) {
    return estimates.computeIfAbsent(List.copyOf(copy), plan::costOf);
  }

  /** Decides on a copy for so many reads, of which those that cost anything take that work. */
  CacheDecision weigh(List<Demand> copy, List<Double> work, int reads) {
    if (reads < 2) {
      return CacheDecision.recompute(
          reads == 0 ? "no consumer reads it in full" : "it is read only once");
    }
    String uses = reads + " reads";
    if (work.size() < 2) {
      return CacheDecision.recompute("Spark reuses one shuffle for its " + uses);
    }
    PlanCost cost = costOf(copy);
    return payoff.pays(cost, work)
        ? store(copy, uses)
        : recompute(copy, uses, payoff.storing(cost, work.size()), Payoff.sum(work));
  }

  CacheDecision store(List<Demand> copy, String uses) {
    String causes = String.join(", ", new TreeSet<>(costOf(copy).causes()));
    return new CacheDecision(
        CacheDecision.Action.STORE, plan.columnsFor(copy), uses + " would each repeat " + causes);
  }

  CacheDecision recompute(List<Demand> copy, String uses, double storing, double recomputing) {
    if (costOf(copy).causes().isEmpty()) {
      return CacheDecision.recompute("what " + uses + " need is a cheap scan");
    }
    return CacheDecision.recompute(
        String.format(
            Locale.ROOT,
            "for %s, storing is estimated at %.1f times the work of computing again",
            uses,
            storing / Math.max(1, recomputing)));
  }
}
