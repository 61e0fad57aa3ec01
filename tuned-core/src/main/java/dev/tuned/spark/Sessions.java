package dev.tuned.spark;

import java.util.Map;
import org.apache.spark.sql.SparkSession;

/** What Tuned needs to know of, and do with, a session. */
public final class Sessions {
  private Sessions() {}

  /** Returns whether the session is a Spark Connect client, which has no context and no plans. */
  public static boolean isConnect(SparkSession spark) {
    return spark.getClass().getName().startsWith("org.apache.spark.sql.connect.")
        || !Members.has(spark, "sessionState");
  }

  /** Returns a private copy of the session with other settings. The original is not changed. */
  public static SparkSession copyWith(SparkSession spark, Map<String, String> settings) {
    SparkSession copy = (SparkSession) Members.call(spark, "cloneSession");
    settings.forEach((key, value) -> copy.conf().set(key, value));
    return copy;
  }
}
