package dev.tuned.internal.session;

import static dev.tuned.session.Setting.template;

import com.google.common.primitives.Ints;
import com.google.common.primitives.Longs;
import dev.tuned.internal.TunedExtension;
import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.session.Setting;
import java.util.ArrayList;
import java.util.List;

/** The settings that Tuned suggests, each with its reason. None changes what a query means. */
public final class Template {
  private static final long SPLIT_MEGABYTES = 128;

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

  public static List<Setting> settings(Settings given, Resources resources) {
    List<Setting> settings = new ArrayList<>(SPARKS_DEFAULTS);
    settings.addAll(KryoSettings.settings(given));
    settings.addAll(taskSizes(resources));
    settings.addAll(joins(resources.memory()));

    settings.addAll(decimalSums());
    settings.add(
        template(
            "spark.sql.codegen.cache.maxEntries",
            Longs.constrainToRange(resources.memory().smallerHeap().megabytes() / 8, 100, 1000),
            "Up to 1,000 compiled classes, by the heap: with Spark's 100, a loop of several queries"
                + " compiles them again on each pass."));
    settings.add(
        template(
            "spark.sql.codegen.useIdInClassName",
            false,
            "Lets stages with the same code share one compiled class."));
    settings.add(
        template(
            "spark.sql.extensions",
            TunedExtension.class.getName(),
            "Adds Tuned's rules, even from a fat jar that lost its service files."));
    settings.add(
        template(Switches.RULES, true, "Applies them to every query, and not only to a helper's."));
    return settings;
  }

  private static Setting pinned(String key, Object value, String reason) {
    return template(key, value, "Spark's default: " + reason + ".");
  }

  private static List<Setting> taskSizes(Resources resources) {
    List<Setting> settings = new ArrayList<>();
    if (resources.cores().isPresent()) {
      int tasks =
          Ints.constrainToRange(
              Ints.saturatedCast(4L * resources.cores().getAsInt()),
              resources.local() ? 16 : 200,
              2000);
      settings.add(
          template(
              "spark.sql.shuffle.partitions",
              tasks,
              "Four a core, at least 16 on one machine and 200 on a cluster: each costs"
                  + " every map task a file, and past 2,000 AQE loses sight of skew."));
      settings.add(
          template(
              "spark.sql.sources.parallelPartitionDiscovery.parallelism",
              tasks,
              "As many as shuffle partitions: Spark lists each folder in a task of its own, and"
                  + " Delta's VACUUM lists any table in 10,000."));
    }
    settings.add(
        template(
            "spark.sql.adaptive.advisoryPartitionSizeInBytes",
            Longs.constrainToRange(resources.memory().taskMemory().megabytes() / 8, 16, 64) + "m",
            "An eighth of a task's memory, from 16 to 64 MB, so that merged partitions sort"
                + " without spilling."));
    settings.add(
        template(
            "spark.sql.bucketing.coalesceBucketsInJoin.enabled",
            true,
            "Joins tables whose bucket counts differ up to fourfold without a shuffle."));
    return settings;
  }

  private static List<Setting> decimalSums() {
    return List.of(
        template(
            TunedKeys.DECIMAL_SUMS,
            true,
            "Adds and averages decimals of up to 18 digits as longs, with the exact result."));
  }

  private static List<Setting> joins(Memory memory) {
    return List.of(
        template(
            TunedKeys.TABLE_LIMIT,
            memory.hashTableLimit().megabytes() + "m",
            "Half of a task's memory, for all its hash tables at their size in memory."),
        template(
            TunedKeys.BROADCAST_LIMIT,
            memory.allBroadcastsLimit().megabytes() + "m",
            "An eighth of Spark's part of the smaller heap, for all broadcasts that are alive."));
  }
}
