package dev.tuned.internal.events;

import com.google.common.base.Equivalence;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.Arrays;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.jspecify.annotations.Nullable;

/** A node of a plan that the driver holds. */
final class PhysicalNode extends PlanNode {
  private final SparkPlan node;
  private final boolean ran;
  private final Set<String> hiddenNames;

  /** The operator of Spark's that a native one stands for, or else the node itself. */
  private final SparkPlan original;

  private final String name;
  private final Map<String, Metric> metrics = new HashMap<>();

  private PhysicalNode(SparkPlan node, boolean ran, Set<String> hiddenNames) {
    this.node = node;
    this.ran = ran;
    this.hiddenNames = hiddenNames;
    original =
        Call.COMET_ORIGINAL_PLAN.isIn(node)
                && Call.COMET_ORIGINAL_PLAN.on(node) instanceof SparkPlan replaced
            ? replaced
            : node;
    name =
        node instanceof ShuffleExchangeLike
            ? "Exchange"
            : node instanceof BroadcastExchangeLike
                ? "BroadcastExchange"
                : firstWord(original.nodeName());
    for (SQLMetric metric : Scala.map(node.metrics(), String.class, SQLMetric.class).values()) {
      long value = ran ? Math.max(0, metric.value()) : -1;
      metrics.merge(
          Scala.optional(metric.name()).orElse(""),
          new Metric(metric.id(), metric.metricType(), value),
          BinaryOperator.maxBy(Comparator.comparingLong(Metric::value)));
    }
  }

  static PlanNode rootOf(QueryExecution query, boolean ran) {
    return new PhysicalNode(
        query.executedPlan(), ran, ExpressionNames.namesThatAreValues(query.analyzed()));
  }

  @Override
  protected String name() {
    return name;
  }

  @Override
  protected String text() {
    return original.simpleString(Integer.MAX_VALUE);
  }

  @Override
  protected Object identity() {
    return Equivalence.identity().wrap(node);
  }

  @Override
  protected List<PlanNode> children() {
    if (node instanceof AdaptiveSparkPlanExec adaptive) {
      return wrap(List.of(adaptive.executedPlan()));
    }
    if (node instanceof QueryStageExec stage) {
      return wrap(List.of(stage.plan()));
    }
    if (node instanceof ReusedExchangeExec reused) {
      return wrap(List.of(reused.child()));
    }
    return original instanceof InMemoryTableScanExec cache
        ? wrap(List.of(cache.relation().cachedPlan()))
        : wrap(Plans.children(node));
  }

  @Override
  protected List<PlanNode> subqueries() {
    return wrap(Plans.subqueries(node));
  }

  private List<PlanNode> wrap(List<SparkPlan> plans) {
    return plans.stream().<PlanNode>map(plan -> new PhysicalNode(plan, ran, hiddenNames)).toList();
  }

  @Override
  protected Map<String, Metric> metrics() {
    return metrics;
  }

  @Override
  protected boolean isFinalAggregate() {
    return !(original instanceof BaseAggregateExec aggregate)
        || aggregate.requiredChildDistributionExpressions().isDefined();
  }

  @Override
  protected String variant() {
    if (node instanceof ShuffleExchangeLike shuffle) {
      return shuffle.shuffleOrigin().toString();
    }
    return original instanceof BaseJoinExec join ? firstWord(join.joinType().toString()) : "";
  }

  @Override
  protected List<String> keys() {
    List<Expression> keys =
        switch (kind()) {
          case SCAN -> List.<Expression>copyOf(Getter.OUTPUT.of(node));
          case SHUFFLE -> Getter.EXPRESSIONS.ifAny(node.outputPartitioning());
          case SHUFFLED_JOIN, BROADCAST_JOIN -> Getter.LEFT_KEYS.ifAny(original);
          case AGGREGATE, PARTIAL_AGGREGATE -> Getter.GROUPING_EXPRESSIONS.ifAny(original);
          case WINDOW -> Getter.PARTITION_SPEC.ifAny(original);
          case MAP_GROUPS -> Getter.GROUPING_ATTRIBUTES.ifAny(original);
          default -> List.of();
        };
    return ExpressionNames.keys(keys, hiddenNames);
  }

  @Override
  protected List<String> functions() {
    return ExpressionNames.aggregateFunctions(Getter.EXPRESSIONS.ifAny(original));
  }

  @Override
  protected List<String> udfs() {
    return ExpressionNames.udfs(Getter.EXPRESSIONS.ifAny(original));
  }

  @Override
  protected @Nullable ScanSource source() {
    return ScanSources.of(node, this, ran);
  }

  @Override
  protected Map<Measure, Long> otherMeasures() {
    if (node instanceof QueryStageExec stage) {
      return Plans.partitionBytes(stage)
          .map(
              sizes ->
                  Map.of(Measure.LARGEST_PARTITION_BYTES, Arrays.stream(sizes).max().orElse(0)))
          .orElse(Map.of());
    }
    Kind kind = kind();
    Map<Measure, Long> measures = new EnumMap<>(Measure.class);
    if (kind == Kind.SHUFFLE || kind == Kind.COALESCE) {
      measures.put(Measure.PARTITIONS, (long) original.outputPartitioning().numPartitions());
    }
    if (!ran && kind != Kind.SHUFFLE && kind != Kind.BROADCAST) {
      Scala.optional(original.logicalLink())
          .map(logical -> Scala.optional(logical.maxRows()).map(Long.class::cast).orElse(-1L))
          .ifPresent(rows -> measures.put(Measure.ROWS, rows));
    }
    return measures;
  }
}
