package dev.tuned.cache;

import dev.tuned.spark.ColumnarCopy;
import dev.tuned.spark.Demand;
import dev.tuned.spark.PackedCopy;
import dev.tuned.spark.PlannedQuery;
import dev.tuned.spark.SharedPlan;
import dev.tuned.spark.SharedRead;
import dev.tuned.spark.SqlExecutions;
import dev.tuned.spark.SqlExecutions.ExecutionId;
import dev.tuned.spark.StoredCopy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A shared plan with the scopes that are open on it, and the one copy that they share. */
final class OpenPlan {
  private static final Logger LOG = LoggerFactory.getLogger(CacheScope.class);

  private final Appraiser first;
  private final int operators;
  private final SparkContext context;
  private final SqlExecutions executions;
  private final List<Claim> claims = new ArrayList<>();

  /** The executions that have touched a copy and not been seen to end, and whether they read it. */
  private final Map<ExecutionId, Boolean> readers = new HashMap<>();

  /** Copies that have been released, to which tasks that were running may have added blocks. */
  private final List<StoredCopy> retired = new ArrayList<>();

  private @Nullable StoredCopy copy;
  private boolean filled;
  private boolean planning;
  private boolean overlapped;
  private boolean givenUp;
  private boolean closed;

  OpenPlan(Appraiser first) {
    this.first = first;
    operators = first.plan().operators();
    context = first.plan().session().sparkContext();
    executions = new SqlExecutions(context, this::ended);
  }

  SharedPlan plan() {
    return first.plan();
  }

  int operators() {
    return operators;
  }

  boolean suits(Appraiser other) {
    return first.canServe() == other.canServe() && plan().sameAs(other.plan());
  }

  synchronized boolean usesSparkCache() {
    return copy instanceof ColumnarCopy && !copy.isStale();
  }

  /** Adds the claim, unless the last one has already left. */
  synchronized boolean join(Claim claim) {
    if (closed) {
      return false;
    }
    overlapped |= !claims.isEmpty();
    givenUp = false;
    claims.add(claim);
    fileInSparkCache();
    return true;
  }

  /** Removes the claim, and returns whether it was the last. */
  boolean leave(Claim claim) {
    catchUp(true);
    List<StoredCopy> toSweep;
    synchronized (this) {
      quietly(this::measure);
      claim.closed();
      claims.remove(claim);
      if (!claims.isEmpty()) {
        if (claims.stream().allMatch(other -> other.wanted().isEmpty())) {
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
    toSweep.forEach(old -> quietly(() -> old.release(true)));
    executions.close();
    return true;
  }

  CacheReport report(Claim claim) {
    catchUp(true);
    synchronized (this) {
      measure();
      return claim.report();
    }
  }

  /** Returns the query with its reads of the plan taken from the copy, as far as they can be. */
  PlannedQuery serve(PlannedQuery query) {
    List<SharedRead> reads = first.canServe() ? plan().readsIn(query) : List.of();
    if (reads.isEmpty()) {
      return query;
    }
    catchUp(false);
    synchronized (this) {
      if (planning || closed) {
        return query;
      }
      claims.forEach(Claim::seen);
      if (plan().isCached()) {
        return query;
      }
      claims.forEach(claim -> claim.planned(query, reads));
      retireIfStale();
      List<Demand> wanted = wanted();
      if (first.withoutGlances(reads).stream().anyMatch(read -> lacks(read.demand(), wanted))) {
        replaceCopy(wanted);
      }
      return copy == null ? query : copy.serve(query, read -> filled || !first.isGlance(read));
    }
  }

  private boolean lacks(Demand demand, List<Demand> wanted) {
    return demand.isMetBy(wanted) && (copy == null || !demand.isMetBy(copy.demands()));
  }

  private List<Demand> wanted() {
    return givenUp
        ? List.of()
        : claims.stream().flatMap(claim -> claim.wanted().stream()).distinct().toList();
  }

  /** Without the extension no query is seen in time, so the copy must be there beforehand. */
  private void fileInSparkCache() {
    if (!first.canServe() && copy == null && !wanted().isEmpty() && !plan().isCached()) {
      replaceCopy(wanted());
    }
  }

  private void replaceCopy(List<Demand> wanted) {
    retire();
    planning = true; // The copy's own query holds the plan too.
    try {
      copy =
          first.canServe()
              ? new PackedCopy(plan(), wanted, first.level(), new CopyObserver())
              : new ColumnarCopy(plan(), first.level());
    } catch (Exception | LinkageError e) {
      givenUp = true;
      LOG.warn("cacheIfReused could not plan its copy.", e);
      String reason = "planning the copy failed with " + e.getClass().getSimpleName();
      claims.forEach(claim -> claim.decide(CacheDecision.recompute(reason)));
    } finally {
      planning = false;
    }
  }

  private void ended(SqlExecutions.Ended execution) {
    boolean wasLast;
    synchronized (this) {
      ExecutionId id = execution.id();
      Boolean read = readers.remove(id);
      if (execution.isDeferred()) {
        if (read != null && id.root() != id.id() && !closed) {
          readers.put(
              new ExecutionId(id.root(), id.root()), read); // The write around it reads the RDD.
        }
      } else if (!closed) {
        quietly(() -> execution.query().ifPresent(query -> finished(execution, query, read)));
      }
      if (readers.isEmpty()) {
        takeRetired().forEach(old -> quietly(() -> old.release(false)));
      }
      wasLast = closed && read != null && readers.isEmpty();
    }
    if (wasLast) {
      executions.close();
    }
  }

  private void finished(SqlExecutions.Ended execution, PlannedQuery query, @Nullable Boolean read) {
    boolean readSparkCache = copy instanceof ColumnarCopy columnar && columnar.wasReadBy(execution);
    boolean occurs = plan().occursIn(query);
    for (Claim claim : claims) {
      if (readSparkCache) {
        claim.hit();
      }
      if (occurs) {
        claim.seen();
      }
      claim.finished(execution.id(), query, readSparkCache || Boolean.TRUE.equals(read));
    }
    retireIfStale();
    if (!overlapped && readers.isEmpty() && claims.stream().allMatch(Claim::isDone)) {
      givenUp = true;
      retire();
    }
    fileInSparkCache();
  }

  private void retireIfStale() {
    if (copy != null && copy.isStale()) {
      retire();
    }
  }

  /** Two removals of the same blocks at once fail in Spark, so only a reader earns a second. */
  private void retire() {
    detach()
        .ifPresent(
            old -> {
              if (!readers.isEmpty()) {
                retired.add(old);
              }
              quietly(() -> old.release(false));
            });
  }

  private Optional<StoredCopy> detach() {
    Optional<StoredCopy> old = Optional.ofNullable(copy);
    if (old.isPresent()) {
      quietly(this::measure);
      copy = null;
      filled = false;
    }
    return old;
  }

  private List<StoredCopy> takeRetired() {
    List<StoredCopy> taken = List.copyOf(retired);
    retired.clear();
    return taken;
  }

  private void measure() {
    long bytes = copy == null ? 0 : copy.bytes();
    claims.forEach(claim -> claim.stored(bytes));
  }

  /** Lets the listener deliver. It needs this object's lock to do so. */
  private void catchUp(boolean reporting) {
    boolean awaited;
    synchronized (this) {
      awaited = claims.stream().anyMatch(Claim::awaitsNews) && (reporting || !planning);
    }
    if (awaited) {
      executions.catchUp();
    }
  }

  /** Runs a step whose failure must neither hide the caller's exception nor stop the release. */
  private static void quietly(Runnable step) {
    try {
      step.run();
    } catch (Exception | LinkageError e) {
      LOG.warn("cacheIfReused failed at a step of its upkeep. Results are not affected.", e);
    }
  }

  private final class CopyObserver implements PackedCopy.Observer {
    @Override
    public void filling() {
      synchronized (OpenPlan.this) {
        ExecutionId.current(context).ifPresent(id -> readers.putIfAbsent(id, false));
      }
    }

    @Override
    public void reading() {
      synchronized (OpenPlan.this) {
        ExecutionId.current(context).ifPresent(id -> readers.put(id, true));
        filled = true;
        claims.forEach(Claim::hit);
      }
    }
  }
}
