package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.CacheSummary;
import java.util.Set;

/**
 * What the rules know of a cache.
 *
 * @param checkpoint whether it is a local checkpoint, which also serves to cut a lineage
 * @param stages the first few stages that read or filled it
 */
public record RecordedCache(CacheSummary summary, boolean checkpoint, Set<Integer> stages) {}
