package dev.tuned.diagnose;

import dev.tuned.size.DataSize;

/**
 * A cache that the scope's jobs filled or read.
 *
 * @param id its RDD's id, as on the Storage tab of the Spark UI
 * @param name the cached table, or else the kind of cache; never the text of {@code setName}
 * @param codeLine the first action that used it
 * @param lostPartitions the partitions that did not fit in memory, or were evicted from it
 * @param reads how often it was read, the read that filled it included
 * @param held whether it was still in storage at the report
 */
public record CacheSummary(
    int id,
    String name,
    String codeLine,
    DataSize size,
    int partitions,
    int lostPartitions,
    long reads,
    boolean storedInScope,
    boolean held) {}
