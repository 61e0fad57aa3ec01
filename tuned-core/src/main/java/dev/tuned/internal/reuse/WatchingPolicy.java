package dev.tuned.internal.reuse;

import com.google.common.collect.EvictingQueue;
import dev.tuned.cache.CacheDecision;
import dev.tuned.internal.reuse.copy.SqlExecutions.ExecutionId;
import dev.tuned.internal.reuse.reads.CopyRules;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.PlanCost;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.reuse.reads.SharedRead;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/**
 * The policy of a scope that does not know its consumers, but at most their number. It sees each
 * use as it starts, and stores the rows of that use: with every column that cannot fail if that
 * pays, or else with the columns that the uses so far have read, once a use needs no others.
 */
public final class WatchingPolicy extends CachePolicy {
  private static final int REMEMBERED = 32;

  /** This is zero if the scope was not told. */
  private final int expectedUses;

  private final AtomicInteger uses = new AtomicInteger();

  // The listener reads or changes these two, so they have a lock of their own.
  private final Queue<ExecutionId> counted = EvictingQueue.create(REMEMBERED);
  private final Queue<List<SharedRead>> ranAsExplained = EvictingQueue.create(REMEMBERED);
  private volatile List<SharedRead> explained = List.of();

  private final Queue<Demand> earlierDemands = EvictingQueue.create(REMEMBERED);
  private final Queue<Double> earlierWork = EvictingQueue.create(REMEMBERED);
  private double plain;
  private double spent;

  public WatchingPolicy(ReadCosts costs, int expectedUses) {
    super(costs);
    this.expectedUses = expectedUses;
    List<Demand> everything = List.of(costs.plan().everything());
    decide(
        expectedUses == 0
            ? decision()
            : costs.weigh(
                everything, repeat(costs.costOf(everything).total(), expectedUses), expectedUses));
  }

  @Override
  List<Demand> wanted(Use use, List<Demand> stored) {
    if (!use.isRunning()) {
      explained = use.reads(); // If it is run later, it keeps its plan and the listener tells.
      return List.of();
    }
    List<List<SharedRead>> earlier;
    boolean repeated;
    synchronized (counted) {
      // A write may plan its query again, in an execution of its own.
      repeated = use.execution().filter(this::isPartOfRunningUse).isPresent();
      use.execution().ifPresent(counted::add);
      earlier = List.copyOf(ranAsExplained);
      ranAsExplained.clear();
    }
    if (repeated) {
      return List.of();
    }
    earlier.forEach(reads -> remember(reads, Payoff.sum(costs.recomputing(reads))));
    List<Demand> demands = use.demands();
    boolean served = use.obstacle().isEmpty() && costs.plan().rules().serves(stored, demands);
    List<Demand> copy = served ? List.of() : choose(use, stored);
    double work =
        copy.isEmpty()
            ? Payoff.sum(costs.recomputing(use.reads()))
            : costs.payoff().storing(costs.costOf(copy), 1);
    remember(use.reads(), served ? 0 : work);
    uses.incrementAndGet();
    return copy;
  }

  @Override
  void finished(ExecutionId execution, PlannedQuery query, boolean hit) {
    List<SharedRead> reads = explained;
    boolean isUse = (hit || !reads.isEmpty()) && costs.plan().occursIn(query);
    synchronized (counted) {
      if (isUse && counted.stream().noneMatch(id -> id.root() == execution.root())) {
        counted.add(execution);
        ranAsExplained.add(reads);
        uses.incrementAndGet();
      }
    }
  }

  @Override
  boolean isDone() {
    return expectedUses > 0 && uses.get() >= expectedUses;
  }

  @Override
  boolean waitsForListener() {
    return !explained.isEmpty() && !decision().stores();
  }

  /** Returns what to store for a use that is about to run, or nothing. */
  private List<Demand> choose(Use use, List<Demand> stored) {
    List<Demand> demands = use.demands();
    boolean mayBeReadAgain =
        expectedUses == 0
            ? earlierDemands.stream().anyMatch(earlier -> earlier.hasItsRowsIn(demands))
            : expectedUses - uses.get() >= 2;
    if (!mayBeReadAgain || !stored.stream().allMatch(it -> it.hasItsRowsIn(demands))) {
      return List.of();
    }
    CopyRules rules = costs.plan().rules();
    // What has been stored was computed without a failure, so a wider copy may hold it again.
    List<Demand> both = Stream.concat(demands.stream(), stored.stream()).distinct().toList();
    List<Demand> needed = rules.obstacleTo(both).isEmpty() ? both : demands;
    Optional<String> obstacle = use.obstacle().or(() -> rules.obstacleTo(needed));
    CacheDecision decision = CacheDecision.recompute(obstacle.orElse(""));
    if (obstacle.isEmpty()) {
      List<Demand> wide = rules.widen(needed, List.of(costs.plan().everything()));
      List<Demand> narrow = rules.widen(needed, earlierDemands);
      // While each use reads a new column, the next would miss a narrow copy too.
      boolean settled =
          earlierDemands.isEmpty() || demands.stream().allMatch(it -> it.isMetBy(earlierDemands));
      for (List<Demand> copy : settled ? List.of(wide, narrow) : List.of(wide)) {
        decision = weigh(copy, costs.recomputing(use.reads()), copy.equals(wide));
        if (decision.stores() && rules.serves(copy, demands)) {
          decide(decision);
          return copy;
        }
      }
    }
    if (stored.isEmpty() && !decision.stores()) {
      decide(decision);
    }
    return List.of();
  }

  private CacheDecision weigh(List<Demand> copy, List<Double> work, boolean isWide) {
    double latest = Payoff.sum(work);
    PlanCost cost = costs.costOf(copy);
    if (expectedUses > 0) {
      int left = expectedUses - uses.get();
      // The uses to come are taken to need all that is stored.
      List<Double> all = new ArrayList<>(work);
      all.addAll(repeat(cost.total(), left - 1));
      return costs.weigh(copy, all, all.size());
    }
    Payoff payoff = costs.payoff();
    String soFar = "the " + (uses.get() + 1) + " uses so far";
    boolean pays =
        isWide || payoff.pays(cost, Stream.concat(earlierWork.stream(), work.stream()).toList());
    return pays && payoff.isWorthTheRisk(cost, spent, plain, latest)
        ? costs.store(copy, soFar)
        : costs.recompute(copy, soFar, spent + payoff.storing(cost, 1), plain + latest);
  }

  private boolean isPartOfRunningUse(ExecutionId execution) {
    return counted.stream().anyMatch(id -> id.root() == execution.root() && id.isRunning());
  }

  private void remember(List<SharedRead> reads, double work) {
    List<Double> recomputing = costs.recomputing(reads);
    spent += work;
    plain += Payoff.sum(recomputing);
    earlierWork.addAll(recomputing);
    reads.forEach(read -> earlierDemands.add(read.demand()));
  }
}
