package dev.tuned.internal.reuse;

import dev.tuned.internal.reuse.copy.PackedCopy;
import dev.tuned.internal.reuse.copy.SqlExecutions.ExecutionId;
import dev.tuned.internal.reuse.reads.CopyRules;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.reuse.reads.ReadFinder;
import dev.tuned.internal.reuse.reads.SharedPlan;
import dev.tuned.internal.reuse.reads.SharedRead;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.OwnQueries;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;

/**
 * A shared plan with scopes open on it. It decides for each query whether the copy serves it.
 *
 * <p>The first query to run fills the copy before its own plan is fixed. If that fails, as it does
 * when another consumer would fail, the query still runs as plain Spark would run it.
 */
public final class OpenPlan {
  private final ReadCosts costs;
  private final CopyRules rules;
  private final int operators;
  private final CopyHolder holder;

  /** Within {@code foreachBatch}, even a query that is only explained has an execution. */
  private final Optional<ExecutionId> openedIn;

  /** Held while a copy is chosen and planned. Spark's listener thread never takes it. */
  private final ReentrantLock planning = new ReentrantLock();

  OpenPlan(ReadCosts costs) {
    this.costs = costs;
    rules = costs.plan().rules();
    operators = costs.plan().operators();
    openedIn = currentExecution();
    holder = new CopyHolder(costs.plan());
  }

  SharedPlan plan() {
    return costs.plan();
  }

  int operators() {
    return operators;
  }

  public CopyHolder holder() {
    return holder;
  }

  /** Returns the query with its reads of the plan taken from the copy, if all of them can be. */
  PlannedQuery serve(PlannedQuery query) {
    // The copy's own query holds the plan too.
    if (planning.isHeldByCurrentThread() || !plan().occursIn(query) || plan().isCached()) {
      return query;
    }
    ReadFinder found = plan().readsIn(query);
    if (found.reads().isEmpty()) {
      return query;
    }
    Optional<ExecutionId> execution =
        currentExecution().filter(id -> !openedIn.equals(Optional.of(id)));
    Use use =
        new Use(
            found.reads(),
            found.obstacle(),
            execution,
            execution.isPresent() || query.becomesRdd());
    List<SharedRead> inFull = costs.withoutPreviews(found.reads());
    holder.planned(use, inFull.isEmpty());
    Optional<PackedCopy> copy;
    planning.lock();
    try {
      copy = copyFor(use, found, inFull.isEmpty());
    } finally {
      planning.unlock();
    }
    return copy.filter(it -> isReady(it, use, inFull.isEmpty()))
        .map(it -> it.serve(found))
        .orElse(query);
  }

  /** Returns a copy that holds the query's own rows, and plans one if a scope wants it. */
  private Optional<PackedCopy> copyFor(Use use, ReadFinder found, boolean isPreview) {
    Optional<PackedCopy> current = holder.copy();
    if (current.isPresent() && !current.get().hasInputsOf(found)) {
      if (!current.get().isStale()) {
        return Optional.empty(); // The query has a listing or settings of its own.
      }
      if (current.get().isFilled()) {
        holder.policies().forEach(CachePolicy::inputsChanged);
      }
      holder.retire(current.get());
      current = Optional.empty();
    }
    List<Demand> stored = current.map(PackedCopy::demands).orElse(List.of());
    List<List<Demand>> wishes =
        isPreview
            ? List.of()
            : holder.policies().stream().map(it -> it.wanted(use, stored)).toList();
    if (use.obstacle().isPresent()) {
      return Optional.empty();
    }
    if (rules.serves(stored, use.demands())) {
      return current;
    }
    // Tuned's own look at a query would plan the copy with none of Tuned's rules.
    if (OwnQueries.isInside()) {
      return Optional.empty();
    }
    List<Demand> all = wishes.stream().flatMap(List::stream).distinct().toList();
    return Stream.concat(Stream.of(all), wishes.stream())
        .filter(wish -> rules.serves(wish, use.demands()) && rules.obstacleTo(wish).isEmpty())
        .findFirst()
        .filter(wish -> holder.mayStore())
        .flatMap(this::planCopy)
        .filter(copy -> copy.hasInputsOf(found) && holder.replaceWith(copy));
  }

  private Optional<PackedCopy> planCopy(List<Demand> demands) {
    Optional<PackedCopy> copy =
        Guard.attempt(
            "planning a cache scope's copy",
            () -> new PackedCopy(plan(), demands, costs.level(), holder));
    if (copy.isEmpty()) {
      holder.giveUp("planning the copy failed; the DEBUG log says why");
    }
    return copy;
  }

  private boolean isReady(PackedCopy copy, Use use, boolean isPreview) {
    if (copy.isFilled()) {
      return true;
    }
    if (isPreview || !use.isRunning()) {
      // A plan that is fixed now fills the copy when it runs, and cannot step aside then.
      return !isPreview && rules.addsNoRisk(copy.demands(), use.demands());
    }
    boolean filled = false;
    try {
      filled = copy.fill();
      if (!filled) {
        holder.giveUp("computing the copy failed, so each query computes its own rows");
      }
      return filled;
    } finally {
      if (!filled) {
        holder.retire(copy); // After a cancellation, the next query starts a new one.
      }
    }
  }

  private Optional<ExecutionId> currentExecution() {
    return ExecutionId.current(plan().session().sparkContext());
  }
}
