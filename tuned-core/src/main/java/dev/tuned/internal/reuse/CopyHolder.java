package dev.tuned.internal.reuse;

import dev.tuned.cache.CacheDecision;
import dev.tuned.cache.CacheReport;
import dev.tuned.cache.CacheScope;
import dev.tuned.internal.reuse.copy.PackedCopy;
import dev.tuned.internal.reuse.copy.SqlExecutions;
import dev.tuned.internal.reuse.copy.SqlExecutions.ExecutionId;
import dev.tuned.internal.reuse.reads.SharedPlan;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the one copy that the scopes on a plan share, and releases it after its last reader. The
 * thread that all of Spark's listeners share takes this object's lock, so nothing slow runs under
 * it.
 */
public final class CopyHolder implements PackedCopy.Observer {
  private static final Logger LOG = LoggerFactory.getLogger(CacheScope.class);

  private final SparkContext context;
  private final SqlExecutions executions;
  private final List<CachePolicy> policies = new CopyOnWriteArrayList<>();

  /**
   * The executions that may touch a copy and have not been seen to end, and whether they read it.
   */
  private final Map<ExecutionId, Boolean> readers = new HashMap<>();

  /** Those of the readers that take only a few rows, and do not count as a use. */
  private final Set<ExecutionId> previews = new HashSet<>();

  /** Copies that have been released, to which tasks that were running may have added blocks. */
  private final List<PackedCopy> retired = new ArrayList<>();

  private @Nullable PackedCopy copy;
  private boolean overlapped;
  private boolean givenUp;
  private boolean closed;

  CopyHolder(SharedPlan plan) {
    context = plan.session().sparkContext();
    executions = new SqlExecutions(context, this::ended);
  }

  List<CachePolicy> policies() {
    return policies;
  }

  synchronized Optional<PackedCopy> copy() {
    return Optional.ofNullable(copy);
  }

  synchronized boolean mayStore() {
    return !closed && !givenUp;
  }

  /** Adds the scope, unless the last one has already left. */
  synchronized boolean join(CachePolicy policy) {
    if (closed) {
      return false;
    }
    overlapped |= !policies.isEmpty();
    givenUp = false;
    policies.add(policy);
    return true;
  }

  /** Removes the scope, and returns whether it was the last. */
  boolean leave(CachePolicy policy) {
    List<PackedCopy> toSweep;
    synchronized (this) {
      measure();
      policy.closed();
      policies.remove(policy);
      if (!policies.isEmpty()) {
        if (policies.stream().noneMatch(other -> other.decision().stores())) {
          retire();
        }
        return false;
      }
      closed = true;
      Optional<ExecutionId> enclosing = ExecutionId.current(context);
      readers.keySet().removeIf(id -> !id.isRunning() || Optional.of(id).equals(enclosing));
      if (!readers.isEmpty()) {
        retire();
        return true; // The listener sweeps after the last query that another thread is running.
      }
      detach().ifPresent(retired::add);
      toSweep = takeRetired();
    }
    executions.close();
    toSweep.forEach(old -> release(old, true));
    return true;
  }

  public synchronized CacheReport report(CachePolicy policy) {
    measure();
    return policy.report();
  }

  /** Notes a query that is being planned, once the listener has told of those before it. */
  void planned(Use use, boolean isPreview) {
    if (policies.stream().anyMatch(CachePolicy::waitsForListener)) {
      executions.catchUp();
    }
    synchronized (this) {
      policies.forEach(policy -> policy.seen(use));
      if (!closed && use.execution().isPresent()) {
        readers.putIfAbsent(use.execution().get(), false);
        if (isPreview) {
          previews.add(use.execution().get());
        }
      }
    }
  }

  /** Takes a new copy, and returns whether a scope still wants one. */
  synchronized boolean replaceWith(PackedCopy newCopy) {
    if (!mayStore()) {
      return false;
    }
    retire();
    copy = newCopy;
    return true;
  }

  /** Releases the copy, unless another has taken its place. */
  synchronized void retire(PackedCopy old) {
    if (old.equals(copy)) {
      retire();
    }
  }

  /** Stores nothing more until another scope opens. */
  void giveUp(String reason) {
    synchronized (this) {
      givenUp = true;
    }
    policies.forEach(policy -> policy.decide(CacheDecision.recompute(reason)));
  }

  @Override
  public synchronized void filling() {
    ExecutionId.current(context).ifPresent(id -> readers.putIfAbsent(id, false));
  }

  @Override
  public synchronized void reading() {
    ExecutionId.current(context).ifPresent(id -> readers.put(id, true));
    policies.forEach(CachePolicy::hit);
  }

  private void ended(SqlExecutions.Ended execution) {
    boolean wasLast;
    synchronized (this) {
      ExecutionId id = execution.id();
      Boolean read = readers.remove(id);
      boolean isPreview = previews.remove(id);
      if (execution.isDeferred()) {
        if (read != null && id.root() != id.id() && !closed) {
          // The write around it reads the RDD.
          readers.put(new ExecutionId(id.root(), id.root()), read);
        }
      } else if (!closed && !isPreview) {
        finished(execution, Boolean.TRUE.equals(read));
      }
      if (readers.isEmpty()) {
        takeRetired().forEach(old -> release(old, false));
      }
      wasLast = closed && read != null && readers.isEmpty();
    }
    if (wasLast) {
      executions.close();
    }
  }

  private void finished(SqlExecutions.Ended execution, boolean hit) {
    execution
        .query()
        .ifPresent(
            query -> {
              policies.forEach(policy -> policy.finished(execution.id(), query, hit));
              if (!overlapped
                  && readers.isEmpty()
                  && policies.stream().allMatch(CachePolicy::isDone)) {
                givenUp = true;
                retire();
              }
            });
  }

  /**
   * Spark fails when the same blocks are removed twice at once, so a second removal is scheduled
   * only if a query that is still running may add blocks.
   */
  private void retire() {
    detach()
        .ifPresent(
            old -> {
              if (!readers.isEmpty()) {
                retired.add(old);
              }
              release(old, false);
            });
  }

  private Optional<PackedCopy> detach() {
    measure();
    Optional<PackedCopy> old = Optional.ofNullable(copy);
    copy = null;
    return old;
  }

  private List<PackedCopy> takeRetired() {
    List<PackedCopy> taken = List.copyOf(retired);
    retired.clear();
    return taken;
  }

  private void measure() {
    long bytes = copy == null ? 0 : copy.bytes();
    policies.forEach(policy -> policy.stored(bytes));
  }

  /** A failure here must not hide the caller's own exception, and an interrupt must not be lost. */
  private static void release(PackedCopy old, boolean blocking) {
    try {
      old.release(blocking);
    } catch (Exception | LinkageError e) {
      if (e instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      LOG.warn(
          "cacheIfReused could not free its storage ({}). Results are not affected.",
          e.getClass().getName());
      LOG.debug("Could not free a cache scope's storage", e);
    }
  }
}
