package dev.tuned.internal.diagnose.record;

import dev.tuned.diagnose.CacheSummary;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.events.ClusterState.Stored;
import dev.tuned.internal.events.JobObserver.Rdd;
import dev.tuned.internal.events.JobObserver.StageStart;
import dev.tuned.internal.events.JobObserver.Storage;
import dev.tuned.size.DataSize;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Follows the caches that the scope's stages fill and read. */
final class CacheRecorder {
  private static final int MOST_CACHES = 200;
  private static final int MOST_STAGES = 20;
  private static final Pattern DELTAS_OWN =
      Pattern.compile("Delta (Table State|Source Snapshot)|mergeMaterializedSource");

  private final Map<Integer, Entry> entries = new LinkedHashMap<>();
  private final Map<Integer, Stored> storedBefore;

  private final boolean seesBlocks;

  /** If it sees no blocks, as in most event logs, a cache that was computed counts as stored. */
  CacheRecorder(Map<Integer, Stored> storedBefore, boolean seesBlocks) {
    this.seesBlocks = seesBlocks;
    this.storedBefore = storedBefore;
  }

  void stageStarted(StageStart stage, ActionRecorder action) {
    List<Rdd> reached = RddLineage.reachable(stage.rdds(), this::isStoredWhole);
    for (Rdd rdd : reached) {
      if (rdd.storage() == Storage.NONE || DELTAS_OWN.matcher(rdd.name()).lookingAt()) {
        continue;
      }
      Entry entry = entries.computeIfAbsent(rdd.id(), id -> new Entry(rdd));
      long readers = reached.stream().filter(other -> other.parents().contains(rdd.id())).count();
      // Within a query, a stage that ends in the cache only fills it for the stages that follow.
      entry.usedBy(stage, action, readers == 0 && !action.isQuery() ? 1 : readers);
    }
    while (entries.size() > MOST_CACHES) {
      entries.values().stream()
          .min(Comparator.comparing(entry -> !entry.released))
          .ifPresent(entry -> entries.remove(entry.id));
    }
  }

  /** Notes that a stage has computed every partition of the caches that it passed through. */
  void stageSucceeded(Stage stage) {
    for (Entry entry : entries.values()) {
      if (entry.stages.contains(stage.id())
          && !stage.isPartial()
          && stage.tasks() >= entry.partitions) {
        entry.computedWhole = true;
        entry.rows = Math.max(entry.rows, stage.rows());
        if (!seesBlocks) {
          entry.stored.set(0, entry.partitions);
        }
      }
    }
  }

  void blockChanged(int rdd, int partition, long memoryBytes, long diskBytes) {
    entry(rdd).ifPresent(entry -> entry.blockChanged(partition, memoryBytes, diskBytes));
  }

  void released(int rdd) {
    entry(rdd).ifPresent(entry -> entry.released = true);
  }

  List<RecordedCache> caches(Set<Integer> persisted) {
    return entries.values().stream()
        .filter(entry -> entry.usedByUser)
        .map(entry -> entry.toCache(persisted))
        .toList();
  }

  private Optional<Entry> entry(int rdd) {
    return Optional.ofNullable(entries.get(rdd)).filter(entry -> !entry.released);
  }

  private boolean isStoredWhole(Rdd rdd) {
    int earlier = before(rdd.id()).partitions();
    int since = entry(rdd.id()).map(entry -> entry.stored.cardinality()).orElse(0);
    return rdd.storage() != Storage.NONE && earlier + since >= rdd.partitions();
  }

  private Stored before(int rdd) {
    return storedBefore.getOrDefault(rdd, new Stored(0, 0));
  }

  private final class Entry {
    private final int id;
    private final String name;

    private final int partitions;
    private final boolean wantsMemory;
    private final boolean checkpoint;
    private final BitSet stored = new BitSet();
    private final BitSet leftMemory = new BitSet();
    private final Set<Integer> stages = new HashSet<>();
    private long bytes;
    private long rows;
    private long reads;
    private String codeLine = "";
    private boolean usedByUser;
    private boolean computedWhole;
    private boolean released;

    Entry(Rdd rdd) {
      id = rdd.id();
      name = Labels.ofCache(rdd.name());

      partitions = rdd.partitions();
      wantsMemory = rdd.storage() == Storage.MEMORY;
      checkpoint = rdd.callSite().startsWith("localCheckpoint");
    }

    void usedBy(StageStart stage, ActionRecorder action, long readers) {
      released = false; // An RDD can be persisted again.
      usedByUser |= action.owner() == Owner.USER;
      codeLine = codeLine.isEmpty() ? action.statement().codeLine() : codeLine;
      reads += readers;
      if (stages.size() < MOST_STAGES) {
        stages.add(stage.attempt().stage());
      }
    }

    void blockChanged(int partition, long memoryBytes, long diskBytes) {
      if (memoryBytes + diskBytes > 0 && !stored.get(partition)) {
        stored.set(partition);
        bytes += Math.max(memoryBytes, diskBytes);
      }
      if (wantsMemory && memoryBytes == 0) {
        leftMemory.set(partition);
      }
    }

    RecordedCache toCache(Set<Integer> persisted) {
      boolean older = before(id).partitions() > 0;
      // Spark says nothing of a partition that it had no room for, and does not keep on disk.
      BitSet seen = (BitSet) stored.clone();
      seen.or(leftMemory);
      int refused = computedWhole && !older ? partitions - seen.cardinality() : 0;
      CacheSummary summary =
          new CacheSummary(
              id,
              name,
              codeLine,
              DataSize.ofBytes(Math.max(bytes, before(id).bytes())),
              partitions,
              leftMemory.cardinality() + refused,
              reads,
              !older && (computedWhole || !stored.isEmpty()),
              !released && persisted.contains(id) && (older || !stored.isEmpty()));
      return new RecordedCache(
          summary, seesBlocks ? bytes : Long.BYTES * rows, checkpoint, Set.copyOf(stages));
    }
  }
}
