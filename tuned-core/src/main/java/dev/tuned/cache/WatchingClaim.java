package dev.tuned.cache;

import dev.tuned.spark.Demand;
import dev.tuned.spark.PlanCost;
import dev.tuned.spark.PlannedQuery;
import dev.tuned.spark.SharedRead;
import dev.tuned.spark.SqlExecutions.ExecutionId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * The claim of a scope that was told nothing. From the second use it stores everything as soon as
 * the work done so far makes that a bearable risk, and until then what the uses have in common.
 */
final class WatchingClaim extends Claim {
  private static final int REMEMBERED = 32;

  private final SparkContext context;
  private final Optional<ExecutionId> openedIn;
  private final List<ExecutionId> counted = new ArrayList<>();
  private final List<Demand> demands = new ArrayList<>();
  private final List<Double> recentWork = new ArrayList<>();
  private List<Demand> wanted = List.of();
  private @Nullable CacheDecision proposal;
  private boolean plannedAhead;
  private int uses;
  private double plain;
  private double spent;

  WatchingClaim(Appraiser appraiser) {
    super(appraiser);
    context = appraiser.plan().session().sparkContext();
    openedIn = ExecutionId.current(context);
    decide(decision());
  }

  @Override
  List<Demand> wanted() {
    return wanted;
  }

  @Override
  boolean isDone() {
    return false;
  }

  @Override
  boolean awaitsNews() {
    return super.awaitsNews() || (plannedAhead && wanted.isEmpty());
  }

  @Override
  void planned(PlannedQuery query, List<SharedRead> all) {
    List<SharedRead> reads = appraiser.withoutGlances(all);
    Optional<ExecutionId> execution =
        ExecutionId.current(context).filter(id -> !Optional.of(id).equals(openedIn));
    if (reads.isEmpty()) {
      return;
    }
    if (execution.isEmpty() && !query.becomesRdd()) {
      // It may be only explain(). If it is run later, it keeps this plan and the listener tells.
      plannedAhead = true;
      consider(reads);
    } else if (execution.filter(this::isPartOfCountedUse).isEmpty()) {
      execution.ifPresent(id -> remember(counted, id));
      count(reads, consider(reads));
      publish();
    }
  }

  @Override
  void finished(ExecutionId execution, PlannedQuery query, boolean hit) {
    if (counted.stream().anyMatch(id -> id.root() == execution.root())) {
      return;
    }
    List<SharedRead> reads = appraiser.withoutGlances(appraiser.plan().readsIn(query));
    if (!reads.isEmpty()) {
      remember(counted, execution);
      count(reads, hit ? 0 : Payoff.sum(appraiser.recomputing(reads)));
      if (!appraiser.canServe()) {
        consider(reads); // Spark's cache must know before the next use is planned.
      }
    }
  }

  @Override
  void hit() {
    super.hit();
    publish();
  }

  /** A write may plan its query again, in an execution of its own. */
  private boolean isPartOfCountedUse(ExecutionId execution) {
    return counted.stream().anyMatch(id -> id.root() == execution.root() && id.isRunning());
  }

  private void count(List<SharedRead> reads, double work) {
    uses++;
    spent += work;
    for (double read : appraiser.recomputing(reads)) {
      plain += read;
      remember(recentWork, read);
    }
    reads.forEach(read -> remember(demands, read.demand()));
  }

  /** Decides whether to store for a use that is about to run, and returns the work it will take. */
  private double consider(List<SharedRead> reads) {
    if (reads.stream().allMatch(read -> read.demand().isMetBy(wanted))) {
      return 0;
    }
    List<Double> work = appraiser.recomputing(reads);
    double latest = Payoff.sum(work);
    if (uses == 0) {
      return latest;
    }
    Payoff payoff = appraiser.payoff();
    List<Demand> everything = List.of(appraiser.plan().everything());
    PlanCost whole = appraiser.plan().costOf(everything);
    if (payoff.isWorthTheRisk(whole, spent, plain, latest)) {
      return propose(everything, whole);
    }
    List<Demand> seen =
        appraiser.copyFor(
            Stream.concat(demands.stream(), reads.stream().map(SharedRead::demand)).toList());
    PlanCost narrow = appraiser.plan().costOf(seen);
    List<Double> allWork = Stream.concat(recentWork.stream(), work.stream()).toList();
    if (payoff.pays(narrow, allWork) && payoff.isWorthTheRisk(narrow, spent, plain, latest)) {
      return propose(seen, narrow);
    }
    if (wanted.isEmpty()) {
      proposal =
          appraiser.recompute(seen, usesSoFar(), spent + payoff.storing(narrow, 1), plain + latest);
    }
    return latest;
  }

  private double propose(List<Demand> copy, PlanCost cost) {
    wanted = copy;
    proposal = appraiser.store(copy, usesSoFar());
    return appraiser.payoff().storing(cost, 1);
  }

  private String usesSoFar() {
    return "the " + (uses + 1) + " uses so far";
  }

  private void publish() {
    if (proposal != null && !proposal.choice().equals(decision().choice())) {
      decide(proposal);
    }
    proposal = null;
  }

  private static <T> void remember(List<T> recent, T item) {
    recent.add(item);
    if (recent.size() > REMEMBERED) {
      recent.remove(0);
    }
  }
}
