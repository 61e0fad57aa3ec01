package dev.tuned.spark;

import java.util.Optional;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.CacheManager;
import org.apache.spark.sql.execution.CachedData;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.storage.StorageLevel;
import scala.Option;

/** Spark's own cache, whose methods differ between versions. */
final class SparkCache {
  private SparkCache() {}

  static CacheManager of(SparkSession spark) {
    return (CacheManager) Members.call(Members.call(spark, "sharedState"), "cacheManager");
  }

  static boolean holds(SparkSession spark, LogicalPlan plan) {
    return entryFor(spark, plan).isPresent();
  }

  static Optional<InMemoryRelation> entryFor(SparkSession spark, LogicalPlan plan) {
    CacheManager cache = of(spark);
    if (cache.isEmpty()) {
      return Optional.empty();
    }
    Object entry =
        spark.version().startsWith("3.")
            ? Members.call(cache, "lookupCachedData", plan)
            : Members.call(cache, "lookupCachedData", spark, plan);
    return Scala.optional((Option<?>) entry)
        .map(data -> ((CachedData) data).cachedRepresentation());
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

  /** Files the Dataset under a name. Nothing is stored until it is read. */
  static void add(Dataset<?> dataset, String name, StorageLevel level) {
    Members.call(of(dataset.sparkSession()), "cacheQuery", dataset, Option.apply(name), level);
  }
}
