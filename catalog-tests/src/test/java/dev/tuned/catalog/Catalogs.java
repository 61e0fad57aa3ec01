package dev.tuned.catalog;

import dev.tuned.Tuned;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.ShutdownHookManager;

/**
 * One Spark for all tests, with an embedded Hive metastore and two Iceberg catalogs of one folder.
 * {@code ice} sees each commit at once, and {@code cached} shares its tables between queries.
 */
final class Catalogs {
  static final Path FOLDER = newFolder();
  static final Map<String, String> NO_BROADCASTS =
      Map.of("spark.sql.autoBroadcastJoinThreshold", "-1");

  private static final SparkSession FIRST = start();

  /** The session in which tests set up their tables. */
  static final SparkSession PLAIN = plain(Map.of());

  private Catalogs() {}

  private static Path newFolder() {
    try {
      Path folder = Files.createTempDirectory("tuned-catalogs");
      ShutdownHookManager.registerShutdownDeleteDir(folder.toFile());
      return folder;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static SparkSession start() {
    System.setProperty("derby.stream.error.file", FOLDER + "/derby.log");
    System.setProperty("derby.system.durability", "test");
    var builder =
        Tuned.session()
            .master("local[2]")
            .enableHiveSupport()
            .config("spark.sql.warehouse.dir", FOLDER + "/hive")
            .config(
                "spark.hadoop.javax.jdo.option.ConnectionURL",
                "jdbc:derby:" + FOLDER + "/metastore;create=true")
            .config("spark.hadoop.hive.exec.scratchdir", FOLDER + "/scratch")
            .config("spark.hadoop.hive.exec.dynamic.partition.mode", "nonstrict")
            .config(
                "spark.sql.extensions",
                "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions")
            .config("spark.sql.shuffle.partitions", 4)
            .config("spark.sql.artifact.isolation.enabled", false);
    for (String name : new String[] {"ice", "cached"}) {
      String key = "spark.sql.catalog." + name;
      builder =
          builder
              .config(key, "org.apache.iceberg.spark.SparkCatalog")
              .config(key + ".type", "hadoop")
              .config(key + ".warehouse", FOLDER + "/iceberg")
              .config(key + ".cache-enabled", name.equals("cached"));
    }
    return builder.getOrCreate();
  }

  /** Returns a new session with Tuned's defaults. */
  static SparkSession tuned(Map<String, String> settings) {
    SparkSession spark = FIRST.newSession();
    settings.forEach((key, value) -> spark.conf().set(key, value));
    return spark;
  }

  static SparkSession forced(Map<String, String> settings) {
    SparkSession spark = tuned(settings);
    spark.conf().set("spark.tuned.rules.forceApply", true);
    return spark;
  }

  static SparkSession plain(Map<String, String> settings) {
    SparkSession spark = tuned(settings);
    spark.conf().set("spark.tuned.enabled", false);
    return spark;
  }

  /** Runs statements in plain Spark. */
  static void run(String... statements) {
    for (String statement : statements) {
      PLAIN.sql(statement);
    }
  }
}
