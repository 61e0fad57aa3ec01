package dev.tuned.delta;

import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.SparkSession;

/** The one Spark, with Delta and Tuned's template, that all tests of this module share. */
public final class DeltaSpark {
  static final Path ROOT = Path.of("tables-" + System.nanoTime()).toAbsolutePath();

  /** Bare Kryo is the hardest serializer to please, and Delta jobs often use it. */
  public static final SparkSession SESSION =
      TunedDelta.session()
          .master("local[2]")
          .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
          .config("spark.sql.shuffle.partitions", 2)
          .config("spark.sql.warehouse.dir", ROOT.resolve("warehouse").toString())
          .config("spark.sql.artifact.isolation.enabled", false)
          .config("spark.sql.codegen.wholeStage", false)
          // The tests need tables of small files.
          .config("spark.tuned.rules.excluded", "sizedWrite")
          .config("spark.databricks.delta.snapshotPartitions", 1)
          .config("spark.delta.logStore.file.impl", InterruptingLogStore.class.getName())
          .getOrCreate();

  static {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> FileUtils.deleteQuietly(ROOT.toFile())));
  }

  private DeltaSpark() {}
}
