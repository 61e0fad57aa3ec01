package dev.tuned.internal.diagnose.record;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Reads this JVM's heap. It never asks for a collection. */
public final class DriverHeap {
  /** Of the heap's pools, only the old generation supports a usage threshold. */
  private final List<MemoryPoolMXBean> oldGeneration =
      ManagementFactory.getMemoryPoolMXBeans().stream()
          .filter(pool -> pool.getType() == MemoryType.HEAP && pool.isUsageThresholdSupported())
          .toList();

  private final LongSupplier cachedBytes;
  private long lastSurvivors = survivors();

  /** The cached bytes are left out of each reading: other rules judge those. */
  public DriverHeap(LongSupplier cachedBytes) {
    this.cachedBytes = cachedBytes;
  }

  static long inUse() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  /** Returns what survived the old generation's latest collection, if it is a new one. */
  OptionalLong newReading() {
    long survivors = survivors();
    if (survivors == lastSurvivors) {
      return OptionalLong.empty();
    }
    lastSurvivors = survivors;
    return OptionalLong.of(Math.max(0, survivors - cachedBytes.getAsLong()));
  }

  private long survivors() {
    return oldGeneration.stream()
        .flatMap(pool -> Stream.ofNullable(pool.getCollectionUsage()))
        .mapToLong(usage -> usage.getUsed())
        .sum();
  }
}
