package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.CacheSummary;
import dev.tuned.internal.diagnose.record.RecordedCache;

/** A cache was stored within the scope, and is still there at the report. */
final class CacheLeakRule extends CacheRule {
  CacheLeakRule() {
    super("cache-leak");
  }

  @Override
  boolean applies(RecordedCache cache) {
    return cache.summary().storedInScope() && cache.summary().held();
  }

  @Override
  double wastedShare(CacheSummary cache) {
    return 0;
  }

  @Override
  String predicate(CacheSummary cache) {
    return "was stored within the scope and is still held";
  }

  @Override
  String remedy() {
    return "Call unpersist() after its last use, or use Tuned.cacheIfReused or Tuned.checkpoint in"
        + " a try block, which releases it.";
  }
}
