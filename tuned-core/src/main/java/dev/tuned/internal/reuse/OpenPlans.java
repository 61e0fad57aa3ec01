package dev.tuned.internal.reuse;

import dev.tuned.internal.reuse.copy.CacheExtension;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.runtime.Obstacles;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The plans that have an open scope in this JVM. Equal plans are one, whoever opened them. */
public final class OpenPlans implements CacheExtension.Server {
  /** Largest first, so that a plan is served before any that it is built on. */
  private static volatile List<OpenPlan> plans = List.of();

  private OpenPlans() {}

  public static OpenPlan join(CachePolicy policy) {
    while (true) {
      OpenPlan plan = findOrAdd(policy.costs);
      if (plan.holder().join(policy)) {
        return plan;
      }
      remove(plan); // Its last scope has just closed, on another thread.
    }
  }

  public static void leave(OpenPlan plan, CachePolicy policy) {
    if (plan.holder().leave(policy)) {
      remove(plan);
    }
  }

  @Override
  public boolean concerns(PlannedQuery query) {
    return plans.stream().anyMatch(open -> open.plan().occursIn(query))
        && Obstacles.in(query.session()).isEmpty();
  }

  @Override
  public PlannedQuery serve(PlannedQuery query) {
    PlannedQuery served = query;
    for (OpenPlan plan : plans) {
      served = plan.serve(served);
    }
    return served;
  }

  private static synchronized OpenPlan findOrAdd(ReadCosts costs) {
    Optional<OpenPlan> equal =
        plans.stream().filter(open -> open.plan().sameAs(costs.plan())).findFirst();
    if (equal.isPresent()) {
      return equal.get();
    }
    OpenPlan added = new OpenPlan(costs);
    publish(Stream.concat(plans.stream(), Stream.of(added)));
    return added;
  }

  private static synchronized void remove(OpenPlan plan) {
    publish(plans.stream().filter(open -> open != plan));
  }

  private static void publish(Stream<OpenPlan> open) {
    plans = open.sorted(Comparator.comparingInt(OpenPlan::operators).reversed()).toList();
    CacheExtension.serveWith(plans.isEmpty() ? null : new OpenPlans());
  }
}
