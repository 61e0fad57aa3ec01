package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.CacheSummary;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.RecordedCache;

/** Part of a cache did not stay in memory, and was computed again or read from disk. */
final class CacheEvictedRule extends CacheRule {
  private static final double LEAST_SHARE = 0.1;

  CacheEvictedRule() {
    super("cache-evicted");
  }

  @Override
  boolean applies(RecordedCache cache) {
    return cache.summary().reads() > 1 && lostShare(cache.summary()) >= LEAST_SHARE;
  }

  @Override
  double wastedShare(CacheSummary cache) {
    return lostShare(cache) * (cache.reads() - 1) / cache.reads();
  }

  @Override
  String predicate(CacheSummary cache) {
    return Words.format(
        "is read %,d times, but %,d of its %,d partitions did not stay in memory",
        cache.reads(), cache.lostPartitions(), cache.partitions());
  }

  @Override
  String remedy() {
    return "Cache fewer columns, as Tuned.cacheIfReused(shared, consumers) does; release other"
        + " caches first; persist with DISK_ONLY; or raise spark.executor.memory.";
  }

  private static double lostShare(CacheSummary cache) {
    return (double) cache.lostPartitions() / Math.max(1, cache.partitions());
  }
}
