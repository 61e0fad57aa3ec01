package dev.tuned.internal.compat;

import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.SparkSession;

/** What Tuned needs to know of, and do with, a session. */
public final class Sessions {
  private static final int MOST_PROMISED_CORES = 2000;

  private Sessions() {}

  /** Returns whether the session is a Spark Connect client, which has no context and no plans. */
  public static boolean isConnect(SparkSession spark) {
    return spark.getClass().getName().startsWith("org.apache.spark.sql.connect.")
        || !Members.has(spark, "sessionState");
  }

  /** Returns whether Spark's engine is on the class path, and not only Spark Connect's client. */
  public static boolean hasEngine() {
    return Members.type("org.apache.spark.sql.execution.SparkPlan").isPresent();
  }

  /** Returns how many tasks can run at once, counting executors that may still be allocated. */
  public static int cores(SparkSession spark) {
    SparkContext context = spark.sparkContext();
    SparkConf conf = context.getConf();
    int now = context.defaultParallelism();
    if (context.isLocal()) {
      return now;
    }
    int executors =
        conf.getBoolean("spark.dynamicAllocation.enabled", false)
            ? conf.getInt("spark.dynamicAllocation.maxExecutors", 0)
            : conf.getInt("spark.executor.instances", 0);
    long promised = (long) executors * conf.getInt("spark.executor.cores", 1);
    return (int) Math.max(now, Math.min(promised, MOST_PROMISED_CORES));
  }

  public static boolean isAdaptive(SparkSession spark) {
    return spark.sessionState().conf().adaptiveExecutionEnabled();
  }
}
