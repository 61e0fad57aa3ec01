package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import dev.tuned.TunedPlugin;
import dev.tuned.delta.TunedDelta;
import dev.tuned.session.SessionBuilder;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;

/** A way to set up Spark. Each has the same cores and total memory. */
enum Engine {
  PLAIN("Spark's defaults"),
  HELPERS("Spark's defaults, with Tuned's helpers"),
  TEXTBOOK("textbook template"),
  EXPERT("hand-picked settings"),
  FLAGS("Tuned's plugin"),
  TUNED("Tuned.session()"),
  COMET("Comet, minimal set-up"),
  NATIVE("nativeEngine()");

  /** Rounds repeat the same queries, which would flatter the template's larger cache of classes. */
  private static final String CLASS_CACHE = "spark.sql.codegen.cache.maxEntries";

  private final String label;

  Engine(String label) {
    this.label = label;
  }

  String label() {
    return label;
  }

  /** Returns whose JVM it runs in. Only one switch tells the helpers' engine from the plain one. */
  Engine jvm() {
    return this == HELPERS ? PLAIN : this;
  }

  /** The others have Tuned on their class path too, so they switch it off. */
  boolean hasTunedOn() {
    return this == HELPERS || this == FLAGS || this == TUNED || this == NATIVE;
  }

  /** Returns the part of the total memory that is heap. The native engine takes the rest. */
  double heapShare() {
    return this == COMET || this == NATIVE ? 0.5 : 1;
  }

  SparkSession start(boolean delta) {
    return switch (this) {
      case PLAIN, HELPERS -> plain(delta).getOrCreate();
      case TEXTBOOK ->
          plain(delta)
              .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
              .config("spark.sql.autoBroadcastJoinThreshold", "50m")
              .getOrCreate();
      case EXPERT ->
          plain(delta)
              .config("spark.sql.shuffle.partitions", 8)
              .config("spark.databricks.delta.snapshotPartitions", 2)
              .config("spark.sql.sources.parallelPartitionDiscovery.parallelism", 2)
              .getOrCreate();
      case FLAGS ->
          plain(delta)
              .config("spark.plugins", TunedPlugin.class.getName())
              .config(CLASS_CACHE, "100")
              .getOrCreate();
      case TUNED -> tuned(delta).getOrCreate();
      case COMET ->
          plain(delta)
              .config("spark.plugins", "org.apache.spark.CometPlugin")
              .config(
                  "spark.shuffle.manager",
                  "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager")
              .config("spark.memory.offHeap.enabled", true)
              .config("spark.memory.offHeap.size", Runtime.getRuntime().maxMemory())
              .getOrCreate();
      case NATIVE -> tuned(delta).nativeEngine().getOrCreate();
    };
  }

  private static SessionBuilder tuned(boolean delta) {
    return (delta ? TunedDelta.session() : Tuned.session()).config(CLASS_CACHE, "100").strict();
  }

  private static SparkSession.Builder plain(boolean delta) {
    return SparkSession.builder().master("local[*]").config(deltaSettings(delta));
  }

  private static SparkConf deltaSettings(boolean delta) {
    SparkConf conf = new SparkConf(false);
    return delta
        ? conf.set("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
            .set(
                "spark.sql.catalog.spark_catalog",
                "org.apache.spark.sql.delta.catalog.DeltaCatalog")
        : conf;
  }
}
