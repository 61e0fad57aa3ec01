package dev.tuned.internal.events.log;

import com.google.common.base.Strings;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.collect.Maps;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.events.JobObserver.Outliner;
import dev.tuned.internal.events.PlanReader;
import dev.tuned.internal.events.PlanSource;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.StatementText;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.apache.spark.sql.execution.ui.SparkListenerSQLAdaptiveExecutionUpdate;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;

/** Keeps the latest plan of each running query in a log, and the latest values of metrics. */
final class LoggedPlans implements PlanSource {
  private static final int MAX_NODES = 50_000;
  private static final int MAX_METRICS = 200_000;

  /**
   * The metrics of Spark's file writer that reach the driver, in the order in which it makes them.
   */
  private static final List<String> WRITERS_METRICS =
      List.of(
          "number of written files",
          "written output",
          "rows",
          "number of dynamic part",
          "job commit time");

  private record Running(SparkPlanInfo plan, String description) {}

  private final Cache<Long, Running> running =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumWeight(MAX_NODES)
          .<Long, Running>weigher(
              (id, query) -> Math.min(MAX_NODES / 10, nodes(query.plan()).size()))
          .build();
  private final Cache<Long, Long> values =
      CacheBuilder.newBuilder().concurrencyLevel(1).maximumSize(MAX_METRICS).build();

  void see(SparkListenerEvent event) {
    if (event instanceof SparkListenerSQLExecutionStart start) {
      running.put(
          start.executionId(),
          new Running(start.sparkPlanInfo(), Strings.nullToEmpty(start.description())));
    } else if (event instanceof SparkListenerSQLAdaptiveExecutionUpdate update) {
      running
          .asMap()
          .computeIfPresent(
              update.executionId(),
              (id, query) -> new Running(update.sparkPlanInfo(), query.description()));
    }
  }

  /** Returns the queries that have not ended, the latest first. */
  List<Long> unfinished() {
    return running.asMap().keySet().stream().sorted(Comparator.reverseOrder()).toList();
  }

  @Override
  public Outliner outliner(SparkListenerSQLExecutionEnd end) {
    return outliner(end.executionId());
  }

  Outliner outliner(long id) {
    Running query = running.asMap().remove(id);
    if (query == null) {
      return stages -> QueryOutline.NONE;
    }
    return stages -> {
      LoggedNode plan = new LoggedNode(query.plan(), this::value, new LoggedColumns());
      LoggedParts parts = new LoggedParts(plan);
      return new QueryOutline(
          PlanReader.read(plan, stages),
          parts.parts(),
          StatementText.ofDescription(query.description()),
          0,
          parts.computedColumns());
    };
  }

  /** Spark logs nothing for a metric that stayed at zero. */
  private long value(long metric) {
    return Math.max(0, values.asMap().getOrDefault(metric, 0L));
  }

  @Override
  public void metricChanged(long id, long value) {
    values.put(id, value);
  }

  @Override
  public Map<Long, String> metricNames(long id, Set<Long> ids) {
    Running query = running.getIfPresent(id);
    Map<Long, String> names = new HashMap<>();
    if (query == null || ids.size() < WRITERS_METRICS.size()) {
      return names;
    }
    nodes(query.plan()).stream()
        .flatMap(node -> Getter.PLAN_INFO_METRICS.of(node).stream())
        .filter(metric -> ids.contains(metric.accumulatorId()))
        .forEach(metric -> names.put(metric.accumulatorId(), metric.name()));
    return names.isEmpty() ? ofDeltasWriter(ids.stream().sorted().toList()) : names;
  }

  /**
   * The metrics of a Delta write are in no plan, so a log has only their ids. Those are
   * consecutive, with one left out before the last: the tasks' commit time.
   */
  private static Map<Long, String> ofDeltasWriter(List<Long> ids) {
    long first = ids.get(0);
    return ids.equals(List.of(first, first + 1, first + 2, first + 3, first + 5))
        ? Maps.toMap(ids, id -> WRITERS_METRICS.get(ids.indexOf(id)))
        : Map.of();
  }

  private static List<SparkPlanInfo> nodes(SparkPlanInfo root) {
    List<SparkPlanInfo> nodes = new ArrayList<>(List.of(root));
    for (int next = 0; next < nodes.size(); next++) {
      nodes.addAll(Getter.PLAN_INFO_CHILDREN.of(nodes.get(next)));
    }
    return nodes;
  }
}
