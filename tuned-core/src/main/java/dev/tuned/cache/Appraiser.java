package dev.tuned.cache;

import dev.tuned.spark.CacheExtension;
import dev.tuned.spark.Demand;
import dev.tuned.spark.PlanCost;
import dev.tuned.spark.SharedPlan;
import dev.tuned.spark.SharedRead;
import dev.tuned.spark.StorageMemory;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.storage.StorageLevel;

/** Puts costs on the ways of reading one shared plan in one session, and words on the outcome. */
final class Appraiser {
  private final SharedPlan plan;
  private final StorageLevel level;
  private final boolean canServe;
  private final boolean computesAllBeforeFirstRow;
  private final Payoff payoff;
  private final Map<List<Demand>, PlanCost> costs = new ConcurrentHashMap<>();

  Appraiser(SharedPlan plan, StorageLevel level) {
    this.plan = plan;
    this.level = level;
    this.canServe = CacheExtension.isLoadedIn(plan.session());
    this.computesAllBeforeFirstRow = plan.costOf(List.of(plan.everything())).shuffled() > 0;
    double memory = level.useMemory() ? StorageMemory.freeBytes(plan.session()) / 2.0 : 0;
    this.payoff = canServe ? Payoff.ofPackedRows(memory) : Payoff.ofSparkCache(memory);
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

  /** Returns whether the session has the extension, without which only Spark's cache can serve. */
  boolean canServe() {
    return canServe;
  }

  /** Returns whether the read computes so little of the plan that it is no use to speak of. */
  boolean isGlance(SharedRead read) {
    return read.limited() && !computesAllBeforeFirstRow;
  }

  List<SharedRead> withoutGlances(List<SharedRead> reads) {
    return reads.stream().filter(read -> !isGlance(read)).toList();
  }

  /** Returns the work of each read of one query in plain Spark, which reuses equal shuffles. */
  List<Double> recomputing(List<SharedRead> reads) {
    Set<Demand> seen = new HashSet<>();
    List<Double> work = new ArrayList<>();
    for (SharedRead read : reads) {
      PlanCost cost = plan.costOf(List.of(read.demand()));
      if (seen.add(read.demand())) {
        work.add(cost.total());
      } else if (!read.mirrored()) {
        work.add(cost.total() - cost.shuffled());
      }
    }
    return work;
  }

  /** Returns what would have to be stored to meet the demands. */
  List<Demand> copyFor(List<Demand> demands) {
    return canServe ? demands.stream().distinct().toList() : List.of(plan.everything());
  }

  /** Returns the work of computing a copy, which is estimated once. */
  PlanCost costOf(List<Demand> copy) {
    return costs.computeIfAbsent(List.copyOf(copy), plan::costOf);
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
