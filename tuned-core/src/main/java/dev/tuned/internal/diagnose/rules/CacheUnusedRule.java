package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.CacheSummary;
import dev.tuned.internal.diagnose.record.RecordedCache;

/** A cache was filled, and then not read again. */
final class CacheUnusedRule extends CacheRule {
  private static final long LEAST_BYTES = 32 << 10;

  CacheUnusedRule() {
    super("cache-unused");
  }

  @Override
  boolean applies(RecordedCache cache) {
    CacheSummary summary = cache.summary();
    return summary.storedInScope()
        && summary.reads() <= 1
        && cache.bytes() >= LEAST_BYTES
        && !cache.checkpoint();
  }

  @Override
  double wastedShare(CacheSummary cache) {
    return 0.5;
  }

  @Override
  String predicate(CacheSummary cache) {
    return "was filled, and not read again";
  }

  @Override
  String remedy() {
    return "Remove the cache() or persist(), or use Tuned.cacheIfReused(shared, consumers), which"
        + " stores only what is read twice.";
  }
}
