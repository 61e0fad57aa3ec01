package dev.tuned.cache;

import dev.tuned.decision.Decisions;
import dev.tuned.size.DataSize;
import dev.tuned.spark.Demand;
import dev.tuned.spark.PlannedQuery;
import dev.tuned.spark.SharedRead;
import dev.tuned.spark.SqlExecutions;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What one scope wants of a shared plan, and what it has had. Its {@link OpenPlan} guards it. */
abstract class Claim {
  private static final Logger LOG = LoggerFactory.getLogger(CacheScope.class);

  final Appraiser appraiser;
  private final List<String> warnings = new ArrayList<>();
  private CacheDecision decision =
      new CacheDecision(CacheDecision.Action.WATCH, List.of(), "no consumers or uses are declared");
  private boolean used;
  private int hits;
  private long bytes;

  Claim(Appraiser appraiser) {
    this.appraiser = appraiser;
    if (!appraiser.canServe()) {
      warn(
          "This session was started without Tuned on its class path, so the scope cannot narrow"
              + " what it stores and notices uses late. Add the jar before the session starts.");
    }
  }

  /** Returns the demands to store for, or none. */
  abstract List<Demand> wanted();

  /** Returns whether every declared use has finished. */
  abstract boolean isDone();

  /** Notes a query that reads the plan and is about to be optimized, for a run or to explain it. */
  void planned(PlannedQuery query, List<SharedRead> reads) {}

  /** Notes a query that has succeeded, and whether it read the stored rows. */
  abstract void finished(SqlExecutions.ExecutionId execution, PlannedQuery query, boolean hit);

  /** Returns whether a query may have run that only the listener can tell of. */
  boolean awaitsNews() {
    return !appraiser.canServe();
  }

  void hit() {
    hits++;
  }

  final void seen() {
    used = true;
  }

  final void stored(long size) {
    bytes = Math.max(bytes, size);
  }

  final void closed() {
    if (hits == 0 && (!used || decision.stores())) {
      warn(
          "The Dataset was never read while its scope was open. Datasets are lazy: run the actions"
              + " and writes inside the scope.");
    }
  }

  final CacheDecision decision() {
    return decision;
  }

  final void decide(CacheDecision latest) {
    decision = Decisions.announce(latest);
  }

  final void warn(String warning) {
    warnings.add(warning);
    LOG.warn("cacheIfReused: {}", warning);
  }

  final CacheReport report() {
    return new CacheReport(decision, DataSize.ofBytes(bytes), hits, warnings);
  }
}
