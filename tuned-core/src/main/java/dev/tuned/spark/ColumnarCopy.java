package dev.tuned.spark;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.storage.StorageLevel;

/** Every column and row in Spark's own cache: all that a session without the extension can use. */
public final class ColumnarCopy extends StoredCopy {
  private static final Map<String, String> FASTEST =
      Map.of(
          "spark.sql.inMemoryColumnarStorage.compressed", "false",
          "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning", "true");

  private final Dataset<Row> cached;

  /** Files the plan in Spark's cache. */
  public ColumnarCopy(SharedPlan shared, StorageLevel level) {
    super(shared, List.of(shared.everything()));
    SparkSession session = Sessions.copyWith(shared.session(), FASTEST);
    cached = Plans.dataset(session, shared.plan());
    SparkCache.add(cached, name, level);
  }

  /** Returns whether the query that has just ended read this copy. */
  public boolean wasReadBy(SqlExecutions.Ended execution) {
    return Plans.nodes(execution.plannedOnCaches()).stream()
        .anyMatch(node -> node instanceof InMemoryRelation relation && isOurs(relation));
  }

  @Override
  public PlannedQuery serve(PlannedQuery query, Predicate<SharedRead> accepted) {
    return query;
  }

  @Override
  public boolean isStale() {
    return entry().isEmpty();
  }

  @Override
  public long bytes() {
    return entry()
        .filter(relation -> relation.cacheBuilder().isCachedColumnBuffersLoaded())
        .map(relation -> relation.computeStats().sizeInBytes().longValue())
        .orElse(0L);
  }

  @Override
  public void release(boolean blocking) {
    if (entry().isPresent()) {
      cached.unpersist(blocking);
    }
  }

  private Optional<InMemoryRelation> entry() {
    return SparkCache.entryFor(shared.session(), shared.plan()).filter(this::isOurs);
  }

  private boolean isOurs(InMemoryRelation relation) {
    return relation.cacheBuilder().tableName().contains(name);
  }
}
