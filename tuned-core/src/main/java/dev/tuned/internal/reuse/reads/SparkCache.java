package dev.tuned.internal.reuse.reads;

import dev.tuned.internal.compat.Members;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.CacheManager;
import scala.Option;

/** Spark's own cache, whose methods differ between versions. */
final class SparkCache {
  private SparkCache() {}

  private static CacheManager of(SparkSession spark) {
    return (CacheManager) Members.call(Members.call(spark, "sharedState"), "cacheManager");
  }

  static boolean holds(SparkSession spark, LogicalPlan plan) {
    CacheManager cache = of(spark);
    if (cache.isEmpty()) {
      return false;
    }
    Object entry =
        spark.version().startsWith("3.")
            ? Members.call(cache, "lookupCachedData", plan)
            : Members.call(cache, "lookupCachedData", spark, plan);
    return ((Option<?>) entry).isDefined();
  }

  /** Returns the plan with each part that Spark has cached replaced by its entry. */
  static LogicalPlan applyTo(SparkSession spark, LogicalPlan plan) {
    CacheManager cache = of(spark);
    String anyEntry = "useCachedData$default$2"; // Spark 4.2 has two overloads of that length.
    return (LogicalPlan)
        (Members.has(cache, anyEntry)
            ? Members.call(cache, "useCachedData", plan, Members.call(cache, anyEntry))
            : Members.call(cache, "useCachedData", plan));
  }
}
