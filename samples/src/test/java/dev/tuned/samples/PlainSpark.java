package dev.tuned.samples;

import io.delta.sql.DeltaSparkSessionExtension;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.Option;
import scala.Tuple2;
import scala.collection.immutable.Map;
import scala.collection.immutable.Map$;

/** Makes the oracle for a test that runs the native engine. */
final class PlainSpark {
  private PlainSpark() {}

  /**
   * Returns a session with neither Tuned's rules nor Comet's, and with Spark's defaults for the SQL
   * settings. It shares the other session's context and tables.
   */
  static SparkSession beside(SparkSession other) {
    Map<String, String> none = Map$.MODULE$.empty();
    SparkSessionExtensions extensions = new SparkSessionExtensions();
    if (other.conf().get("spark.sql.extensions", "").contains("io.delta")) {
      new DeltaSparkSessionExtension().apply(extensions);
    }
    SparkSession plain =
        new org.apache.spark.sql.classic.SparkSession(
            other.sparkContext(),
            Option.apply(other.sharedState()),
            Option.empty(),
            extensions,
            none,
            none);
    for (Tuple2<String, String> setting : other.sparkContext().getConf().getAll()) {
      if (setting._1().matches("spark\\.sql\\.(?!catalog\\.).*")
          && plain.conf().isModifiable(setting._1())) {
        plain.conf().unset(setting._1());
      }
    }
    return plain;
  }
}
