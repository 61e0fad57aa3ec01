package dev.tuned.diagnose;

import dev.tuned.size.DataSize;

/**
 * The memory of an executor that ran the scope's tasks.
 *
 * @param peakHeap the most heap seen in use, garbage included; zero if the executor sent no reading
 * @param peakTaskMemory the most that one task held for sorts, joins and aggregations
 * @param storage the cached partitions and broadcasts that it held at the report
 */
public record ExecutorSummary(
    String id,
    long tasks,
    DataSize heap,
    DataSize peakHeap,
    DataSize peakTaskMemory,
    DataSize storage) {}
