package dev.tuned.session;

import static dev.tuned.session.Setting.template;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.tuned.size.Memory;
import dev.tuned.spark.CacheExtension;
import dev.tuned.spark.DecimalSums;
import dev.tuned.spark.FullFiles;
import dev.tuned.spark.HashJoins;
import java.util.ArrayList;
import java.util.List;

/** The settings that Tuned suggests, each with its reason. None changes what a query means. */
final class Template {
  static final String FILTERED_SCAN_SIZE =
      "spark.sql.optimizer.runtime.bloomFilter.applicationSideScanSizeThreshold";

  private static final long SPLIT_MEGABYTES = 128;
  private static final long SPARKS_FILTERED_SCAN_MEGABYTES = 10 << 10;

  private static final List<Setting> SPARKS_DEFAULTS =
      List.of(
          pinned("spark.sql.adaptive.enabled", true, "plans again from measured sizes"),
          pinned("spark.sql.adaptive.coalescePartitions.enabled", true, "merges tiny partitions"),
          pinned("spark.sql.adaptive.skewJoin.enabled", true, "splits oversized join partitions"),
          pinned("spark.io.compression.codec", "lz4", "the cheapest codec for shuffles"),
          pinned("spark.memory.fraction", 0.6, "leaves two fifths of the heap to user code"),
          pinned("spark.memory.storageFraction", 0.5, "caches keep at most half against tasks"),
          pinned(
              "spark.sql.files.maxPartitionBytes",
              SPLIT_MEGABYTES << 20,
              "one 128 MB row group a task"),
          pinned("spark.sql.parquet.compression.codec", "snappy", "quick to write and to read"),
          pinned("spark.sql.parquet.mergeSchema", false, "merging reads every file's footer"));

  private Template() {}

  static List<Setting> settings(Settings given, Resources resources) {
    List<Setting> settings = new ArrayList<>(SPARKS_DEFAULTS);
    settings.addAll(KryoSettings.settings(given));
    settings.addAll(shuffles(resources));
    settings.addAll(joins(given, resources.memory()));
    resources.cores().ifPresent(cores -> settings.addAll(runtimeFilters(cores)));
    settings.addAll(decimalSums());
    settings.add(
        template(
            "spark.sql.codegen.cache.maxEntries",
            Longs.constrainToRange(resources.memory().smallerHeap().megabytes() / 8, 100, 1000),
            "Up to 1,000 compiled classes, by the heap: with Spark's 100, a loop of several queries"
                + " compiles them again on each pass."));
    settings.add(
        template(
            "spark.sql.extensions",
            CacheExtension.class.getName(),
            "Lets cacheIfReused serve queries, even from a fat jar that lost its service files."));
    return settings;
  }

  private static Setting pinned(String key, Object value, String reason) {
    return template(key, value, "Spark's default: " + reason + ".");
  }

  private static List<Setting> shuffles(Resources resources) {
    List<Setting> settings = new ArrayList<>();
    resources
        .cores()
        .ifPresent(
            cores ->
                settings.add(
                    template(
                        "spark.sql.shuffle.partitions",
                        Ints.constrainToRange(
                            Ints.saturatedCast(4L * cores), resources.local() ? 16 : 200, 2000),
                        "Four a core, at least 16 on one machine and 200 on a cluster: each costs"
                            + " every map task a file, and past 2,000 AQE loses sight of skew.")));
    settings.add(
        template(
            "spark.sql.adaptive.advisoryPartitionSizeInBytes",
            Longs.constrainToRange(resources.memory().taskMemory().megabytes() / 8, 16, 64) + "m",
            "An eighth of a task's memory, from 16 to 64 MB, so that merged partitions sort"
                + " without spilling."));
    settings.add(
        template(
            "spark.sql.extensions",
            FullFiles.class.getName(),
            "Lets Tuned.write keep AQE from giving every core a small file."));
    settings.add(
        template(
            "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning",
            true,
            "Lets AQE merge tiny partitions inside cached plans too."));
    settings.add(
        template(
            "spark.sql.bucketing.coalesceBucketsInJoin.enabled",
            true,
            "Joins tables whose bucket counts differ up to fourfold without a shuffle."));
    return settings;
  }

  private static List<Setting> runtimeFilters(int cores) {
    return List.of(
        template(
            FILTERED_SCAN_SIZE,
            Math.min(SPLIT_MEGABYTES * cores, SPARKS_FILTERED_SCAN_MEGABYTES) + "m",
            "Thins a join's large side by the other's keys before the shuffle, once it gives each core a"
                + " split. Spark waits for 10 GB."),
        template(
            "spark.sql.optimizer.runtime.bloomFilter.creationSideThreshold",
            "50m",
            "Takes those keys from a filtered scan of up to 50 MB. The filter itself stays small."));
  }

  private static List<Setting> decimalSums() {
    return List.of(
        template(
            "spark.sql.extensions",
            DecimalSums.class.getName(),
            "Lets the optimizer rewrite sums of decimals."),
        template(
            DecimalSums.ENABLED,
            true,
            "Adds and averages decimals of up to 18 digits as longs, with the exact result."));
  }

  private static List<Setting> joins(Settings given, Memory memory) {
    List<Setting> settings = new ArrayList<>();
    // AQE follows the static threshold unless told otherwise, so the user's value settles both.
    if (given.get("spark.sql.autoBroadcastJoinThreshold").isEmpty()) {
      settings.add(
          template(
              "spark.sql.adaptive.autoBroadcastJoinThreshold",
              Longs.constrainToRange(memory.broadcastLimit().megabytes(), 10, 50) + "m",
              "Broadcasts up to 50 MB of measured, decoded size, and less on a small heap."));
    }
    settings.add(
        template(
            "spark.sql.extensions",
            HashJoins.class.getName(),
            "Lets AQE swap a sort-merge join for a hash join, once it has measured the rows."));
    settings.add(
        template(
            HashJoins.TABLE_LIMIT,
            memory.hashTableLimit().megabytes() + "m",
            "A quarter of a task's memory, as decoded size: a hash join cannot spill."));
    return settings;
  }
}
