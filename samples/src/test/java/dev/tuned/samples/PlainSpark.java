package dev.tuned.samples;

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
   * Returns a session with no extension, so with neither Tuned's rules nor Comet's, and with
   * Spark's defaults for the SQL settings. It shares the other session's context and tables.
   */
  static SparkSession beside(SparkSession other) {
    Map<String, String> none = Map$.MODULE$.empty();
    SparkSession plain =
        new org.apache.spark.sql.classic.SparkSession(
            other.sparkContext(),
            Option.apply(other.sharedState()),
            Option.empty(),
            new SparkSessionExtensions(),
            none,
            none);
    for (Tuple2<String, String> setting : other.sparkContext().getConf().getAll()) {
      if (setting._1().startsWith("spark.sql.") && plain.conf().isModifiable(setting._1())) {
        plain.conf().unset(setting._1());
      }
    }
    return plain;
  }
}
