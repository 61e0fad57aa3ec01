package dev.tuned.cache;

import dev.tuned.decision.Obstacles;
import dev.tuned.spark.Demand;
import dev.tuned.spark.PlanCost;
import dev.tuned.spark.PlannedQuery;
import dev.tuned.spark.SharedPlan;
import dev.tuned.spark.SharedRead;
import dev.tuned.spark.SqlExecutions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;

/** The claim of a scope that was told its consumers or its number of uses. It decides at once. */
final class DeclaredClaim extends Claim {
  /** More uses than this decide nothing more. */
  private static final int MANY_USES = 1_000;

  private final List<SharedPlan> awaited = new ArrayList<>();
  private final List<SharedPlan> finished = new ArrayList<>();
  private final List<Demand> wanted;
  private int usesLeft;

  /** A named query, what each of its reads needs, and the work of computing them. */
  private record NamedQuery(SharedPlan plan, List<Demand> demands, List<Double> work) {}

  /** The count of uses is zero if none was declared. */
  DeclaredClaim(Appraiser appraiser, List<Dataset<?>> consumers, int uses) {
    super(appraiser);
    usesLeft = uses;
    List<NamedQuery> named = new ArrayList<>();
    for (int index = 0; index < consumers.size(); index++) {
      examine(consumers.get(index), index + 1).ifPresent(named::add);
    }
    List<NamedQuery> served = uses == 0 ? worthServing(named) : named;
    served.forEach(consumer -> awaited.add(consumer.plan()));
    List<Demand> demands = new ArrayList<>(demandsOf(served));
    List<Double> work = new ArrayList<>(workOf(served));
    int occurrences = demands.size();
    if (uses > awaited.size()) {
      if (demands.isEmpty()) {
        demands.add(appraiser.plan().everything());
      }
      double each = work.isEmpty() ? appraiser.costOf(demands).total() : average(work);
      work.addAll(Collections.nCopies(Math.min(uses - awaited.size(), MANY_USES), each));
      occurrences += uses - awaited.size();
    }
    List<Demand> copy = appraiser.copyFor(demands);
    decide(weigh(copy, work, occurrences));
    wanted = decision().stores() ? copy : List.of();
  }

  @Override
  List<Demand> wanted() {
    return wanted;
  }

  @Override
  boolean isDone() {
    return awaited.isEmpty() && usesLeft <= 0;
  }

  @Override
  void finished(SqlExecutions.ExecutionId execution, PlannedQuery query, boolean hit) {
    List<SharedRead> reads = appraiser.plan().readsIn(query);
    if (!hit || (!reads.isEmpty() && appraiser.withoutGlances(reads).isEmpty())) {
      return;
    }
    usesLeft--;
    List<SharedPlan> consumers = Stream.concat(awaited.stream(), finished.stream()).toList();
    for (int position : query.outermostOf(consumers)) {
      if (awaited.remove(consumers.get(position))) {
        finished.add(consumers.get(position));
      }
    }
  }

  /** Returns the consumer if it reads the shared plan in earnest. */
  private Optional<NamedQuery> examine(Dataset<?> consumer, int number) {
    List<SharedRead> all =
        Obstacles.in(consumer).isPresent()
            ? List.of()
            : appraiser.plan().readsIn(PlannedQuery.of(consumer));
    List<SharedRead> reads = appraiser.withoutGlances(all);
    if (all.isEmpty()) {
      warn(
          "Consumer "
              + number
              + " cannot be served and is left out. It must be a batch query that is built on the"
              + " shared Dataset, is not cached itself, and does not ask for file names.");
    }
    if (reads.isEmpty()) {
      return Optional.empty();
    }
    if (PlannedQuery.isFixed(consumer)) {
      warn(
          "Consumer "
              + number
              + " was run or explained before the scope opened, so its collect() keeps that plan."
              + " Open the scope first.");
    }
    List<Demand> demands = reads.stream().map(SharedRead::demand).toList();
    return Optional.of(
        new NamedQuery(SharedPlan.of(consumer), demands, appraiser.recomputing(reads)));
  }

  /** Leaves out the widest consumer, if storing its columns would cost more than it saves. */
  private List<NamedQuery> worthServing(List<NamedQuery> all) {
    if (all.size() < 3) {
      return all;
    }
    List<NamedQuery> narrower = new ArrayList<>(all);
    List<Double> cells = all.stream().map(it -> copyCost(List.of(it)).cells()).toList();
    narrower.remove(cells.indexOf(Collections.max(cells)));
    return saving(narrower) > Math.max(0, saving(all)) ? narrower : all;
  }

  private double saving(List<NamedQuery> consumers) {
    return appraiser.payoff().saving(copyCost(consumers), workOf(consumers));
  }

  private PlanCost copyCost(List<NamedQuery> consumers) {
    return appraiser.costOf(appraiser.copyFor(demandsOf(consumers)));
  }

  private static List<Demand> demandsOf(List<NamedQuery> consumers) {
    return consumers.stream().flatMap(consumer -> consumer.demands().stream()).toList();
  }

  private static List<Double> workOf(List<NamedQuery> consumers) {
    return consumers.stream().flatMap(consumer -> consumer.work().stream()).toList();
  }

  private CacheDecision weigh(List<Demand> copy, List<Double> work, int occurrences) {
    if (occurrences < 2) {
      return CacheDecision.recompute(
          occurrences == 0 ? "no consumer reads it in full" : "it is read only once");
    }
    String uses = occurrences + " reads";
    if (work.size() < 2) {
      return CacheDecision.recompute("Spark reuses one shuffle for its " + uses);
    }
    PlanCost cost = appraiser.costOf(copy);
    Payoff payoff = appraiser.payoff();
    return payoff.pays(cost, work)
        ? appraiser.store(copy, uses)
        : appraiser.recompute(copy, uses, payoff.storing(cost, work.size()), Payoff.sum(work));
  }

  private static double average(List<Double> work) {
    return Payoff.sum(work) / work.size();
  }
}
