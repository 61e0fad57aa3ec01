package dev.tuned.internal.reuse;

import dev.tuned.cache.CacheDecision;
import dev.tuned.internal.reuse.copy.SqlExecutions.ExecutionId;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.reuse.reads.ReadFinder;
import dev.tuned.internal.reuse.reads.SharedRead;
import dev.tuned.internal.runtime.Obstacles;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;

/** The policy of a scope that was told its consumers. It decides at once. */
public final class NamedConsumersPolicy extends CachePolicy {
  private final List<PlannedQuery> awaited = new ArrayList<>();
  private final List<PlannedQuery> finished = new ArrayList<>();
  private final List<Demand> wanted;
  private Optional<String> obstacle = Optional.empty();
  private int usesLeft;

  /** A named query, what each of its reads needs, and the work of computing them. */
  private record NamedQuery(PlannedQuery plan, List<Demand> demands, List<Double> work) {}

  /** The count of uses is zero if none was declared. */
  public NamedConsumersPolicy(ReadCosts costs, List<Dataset<?>> consumers, int uses) {
    super(costs);
    usesLeft = uses;
    List<NamedQuery> named = new ArrayList<>();
    for (int index = 0; index < consumers.size(); index++) {
      examine(consumers.get(index), index + 1).ifPresent(named::add);
    }
    List<NamedQuery> served = uses == 0 ? worthServing(named) : named;
    served.forEach(consumer -> awaited.add(consumer.plan()));
    List<Demand> demands = demandsOf(served);
    List<Double> work = new ArrayList<>(workOf(served));
    int unnamed = served.isEmpty() ? 0 : Math.max(0, uses - served.size());
    work.addAll(repeat(Payoff.sum(work) / Math.max(1, work.size()), unnamed));
    wanted = demands.stream().distinct().toList();
    CacheDecision byCost = costs.weigh(wanted, work, demands.size() + unnamed);
    Optional<String> unsafe =
        demands.size() + unnamed < 2
            ? obstacle
            : costs.plan().rules().obstacleTo(wanted).filter(reason -> work.size() >= 2);
    decide(unsafe.map(CacheDecision::recompute).orElse(byCost));
  }

  @Override
  List<Demand> wanted(Use use, List<Demand> stored) {
    return decision().stores() ? wanted : List.of();
  }

  /** The consumers that have run no longer vouch for the rows that the others would compute. */
  @Override
  void inputsChanged() {
    decide(CacheDecision.recompute("its files, tables or settings changed after it was stored"));
  }

  @Override
  synchronized boolean isDone() {
    return awaited.isEmpty() && usesLeft <= 0;
  }

  @Override
  synchronized void finished(ExecutionId execution, PlannedQuery query, boolean hit) {
    if (!hit) {
      return;
    }
    usesLeft--;
    List<PlannedQuery> consumers = Stream.concat(awaited.stream(), finished.stream()).toList();
    for (int position : query.outermostOf(consumers)) {
      if (awaited.remove(consumers.get(position))) {
        finished.add(consumers.get(position));
      }
    }
  }

  /** Returns the consumer if a copy may serve it, and it reads more than a preview. */
  private Optional<NamedQuery> examine(Dataset<?> consumer, int number) {
    Optional<ReadFinder> found =
        Obstacles.in(consumer).isPresent()
            ? Optional.empty()
            : Optional.of(costs.plan().readsIn(PlannedQuery.of(consumer)));
    List<SharedRead> all = found.map(ReadFinder::reads).orElse(List.of());
    Optional<String> refusal =
        all.isEmpty()
            ? Optional.of("it is not an uncached batch query that is built on the shared Dataset")
            : found.flatMap(ReadFinder::obstacle);
    if (refusal.isPresent()) {
      warn("Consumer " + number + " computes its own rows, because " + refusal.get() + ".");
      obstacle = refusal.map(reason -> "consumer " + number + " is left out, because " + reason);
      return Optional.empty();
    }
    List<SharedRead> reads = costs.withoutPreviews(all);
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
        new NamedQuery(PlannedQuery.of(consumer), demands, costs.recomputing(reads)));
  }

  /** Leaves out one consumer, if it makes the copy unsafe or would cost more than it saves. */
  private List<NamedQuery> worthServing(List<NamedQuery> all) {
    List<NamedQuery> best = all;
    for (int index = 0; index < all.size() && all.size() > 2; index++) {
      List<NamedQuery> others = new ArrayList<>(all);
      others.remove(index);
      if (saving(others) > Math.max(0, saving(best))) {
        best = others;
      }
    }
    return best;
  }

  private double saving(List<NamedQuery> consumers) {
    List<Demand> copy = demandsOf(consumers).stream().distinct().toList();
    return costs.plan().rules().obstacleTo(copy).isPresent()
        ? 0
        : costs.payoff().saving(costs.costOf(copy), workOf(consumers));
  }

  private static List<Demand> demandsOf(List<NamedQuery> consumers) {
    return consumers.stream().flatMap(consumer -> consumer.demands().stream()).toList();
  }

  private static List<Double> workOf(List<NamedQuery> consumers) {
    return consumers.stream().flatMap(consumer -> consumer.work().stream()).toList();
  }
}
