package dev.tuned.diagnose;

/** A cache was stored within the scope, and is still there at the report. */
final class CacheLeakRule extends CacheRule {
  CacheLeakRule() {
    super("cache-leak");
  }

  @Override
  boolean applies(Cache cache) {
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
