package dev.tuned.internal.plan;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/**
 * Keeps a catalog's answer for all the rules of one query. It goes by the leaf's identity, as each
 * query has leaves of its own; see {@link TableScans#forOneQuery}.
 */
public final class PerLeaf<T> {
  /** An answer may refer to its leaf, so the values are soft and few. */
  private final Cache<LogicalPlan, Map<Set<Expression>, T>> answers =
      CacheBuilder.newBuilder().weakKeys().softValues().maximumSize(64).build();

  public T get(LogicalPlan leaf, List<Expression> filters, Supplier<T> ask) {
    return answers
        .asMap()
        .computeIfAbsent(leaf, any -> new ConcurrentHashMap<>())
        .computeIfAbsent(Set.copyOf(filters), any -> ask.get());
  }
}
