package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.CacheSummary;
import java.util.Set;

/**
 * What the rules know of a cache.
 *
 * @param bytes its size, or where that is unknown, a guess from its rows
 * @param checkpoint whether it is a local checkpoint, which also serves to cut a lineage
 * @param stages the first few stages that read or filled it
 */
public record RecordedCache(
    CacheSummary summary, long bytes, boolean checkpoint, Set<Integer> stages) {}
