package dev.tuned.internal.compat;

import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.CacheManager;
import scala.Option;

/** Spark's own cache, whose methods differ between versions. */
public final class SparkCache {
  private SparkCache() {}

  private static CacheManager of(SparkSession spark) {
    return spark.sharedState().cacheManager();
  }

  public static boolean holds(SparkSession spark, LogicalPlan plan) {
    CacheManager cache = of(spark);
    if (cache.isEmpty()) {
      return false;
    }
    Object entry =
        spark.version().startsWith("3.")
            ? Call.LOOKUP_CACHED_DATA.on(cache, plan)
            : Call.LOOKUP_CACHED_DATA.on(cache, spark, plan);
    return ((Option<?>) entry).isDefined();
  }

  /** Returns the plan with each part that Spark has cached replaced by its entry. */
  public static LogicalPlan applyTo(SparkSession spark, LogicalPlan plan) {
    CacheManager cache = of(spark);
    // Spark 4.2 has two overloads of that length.
    return (LogicalPlan)
        (Call.ANY_CACHE_ENTRY.isIn(cache)
            ? Call.USE_CACHED_DATA.on(cache, plan, Call.ANY_CACHE_ENTRY.on(cache))
            : Call.USE_CACHED_DATA.on(cache, plan));
  }
}
