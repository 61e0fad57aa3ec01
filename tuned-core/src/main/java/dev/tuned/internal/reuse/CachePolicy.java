package dev.tuned.internal.reuse;

import dev.tuned.cache.CacheDecision;
import dev.tuned.cache.CacheReport;
import dev.tuned.cache.CacheScope;
import dev.tuned.internal.reuse.copy.SqlExecutions.ExecutionId;
import dev.tuned.internal.reuse.reads.Demand;
import dev.tuned.internal.reuse.reads.PlannedQuery;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What one scope wants stored, and what it has had. One thread at a time calls {@link #wanted},
 * which may be slow. The other methods are quick, and any thread may call them.
 */
public abstract class CachePolicy {
  private static final Logger LOG = LoggerFactory.getLogger(CacheScope.class);

  /** More uses than this decide nothing more. */
  private static final int MAX_USES = 1_000;

  final ReadCosts costs;
  private final List<String> warnings = new ArrayList<>();
  private CacheDecision decision =
      new CacheDecision(CacheDecision.Action.WATCH, List.of(), "no consumers or uses are declared");
  private boolean announced;
  private boolean used;
  private boolean ran;
  private int hits;
  private long bytes;

  CachePolicy(ReadCosts costs) {
    this.costs = costs;
  }

  /** Notes a use, and returns the demands to store for, or none. */
  abstract List<Demand> wanted(Use use, List<Demand> stored);

  /** Returns whether every declared use has finished. */
  abstract boolean isDone();

  /** Notes a query that has succeeded, and whether it read the stored rows. */
  abstract void finished(ExecutionId execution, PlannedQuery query, boolean hit);

  /** Returns whether a query may have run that only the listener can tell of. */
  boolean waitsForListener() {
    return false;
  }

  /** Notes that the stored rows were dropped, because the plan would now give others. */
  void inputsChanged() {}

  static List<Double> repeat(double work, int uses) {
    return Collections.nCopies(Math.min(uses, MAX_USES), work);
  }

  final synchronized void hit() {
    hits++;
    ran = true;
  }

  final synchronized void seen(Use use) {
    used = true;
    ran |= use.isRunning();
  }

  final synchronized void stored(long size) {
    bytes = Math.max(bytes, size);
  }

  final synchronized void closed() {
    if (!ran && (!used || decision.stores())) {
      warn(
          "The Dataset was never read while its scope was open. Datasets are lazy: run the actions"
              + " and writes inside the scope.");
    }
  }

  final synchronized CacheDecision decision() {
    return decision;
  }

  final void decide(CacheDecision latest) {
    boolean isNews;
    synchronized (this) {
      isNews = !announced || !latest.choice().equals(decision.choice());
      announced = true;
      decision = latest;
    }
    if (isNews) {
      Decisions.announce(latest);
    }
  }

  final synchronized void warn(String warning) {
    warnings.add(warning);
    LOG.warn("cacheIfReused: {}", warning);
  }

  final synchronized CacheReport report() {
    return new CacheReport(decision, DataSize.ofBytes(bytes), hits, warnings);
  }
}
