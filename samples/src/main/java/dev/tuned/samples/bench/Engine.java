package dev.tuned.samples.bench;

import org.apache.spark.sql.SparkSession;

/** A way to set up Spark. Each runs in a JVM of its own, with the same cores and total memory. */
enum Engine {
  PLAIN,
  TUNED;

  /** Returns the part of the total memory that is heap. The native engine takes the rest. */
  double heapShare() {
    return 1;
  }

  SparkSession start(boolean delta) {
    SparkSession.Builder plain = SparkSession.builder().master("local[*]");
    if (delta) {
      plain
          .config("spark.sql.extensions", "io.delta.sql.DeltaSparkSessionExtension")
          .config(
              "spark.sql.catalog.spark_catalog", "org.apache.spark.sql.delta.catalog.DeltaCatalog");
    }
    return plain.getOrCreate();
  }
}
