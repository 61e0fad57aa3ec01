package dev.tuned.internal.events;

import static java.util.Map.entry;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.CoalesceExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeLike;
import org.apache.spark.sql.execution.joins.BaseJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;

/** Reads one node of a physical plan. */
final class PhysicalNode {
  private static final Map<String, Kind> KINDS =
      Map.ofEntries(
          entry("InMemoryTableScanExec", Kind.CACHE),
          entry("FilterExec", Kind.FILTER),
          entry("SortMergeJoinExec", Kind.SHUFFLED_JOIN),
          entry("ShuffledHashJoinExec", Kind.SHUFFLED_JOIN),
          entry("BroadcastHashJoinExec", Kind.BROADCAST_JOIN),
          entry("BroadcastNestedLoopJoinExec", Kind.NESTED_LOOP_JOIN),
          entry("CartesianProductExec", Kind.CARTESIAN_PRODUCT),
          entry("WindowExec", Kind.WINDOW),
          entry("MapGroupsExec", Kind.MAP_GROUPS),
          entry("CoalesceExec", Kind.COALESCE),
          entry("WriteFilesExec", Kind.WRITE),
          entry("DataWritingCommandExec", Kind.WRITE),
          entry("AppendDataExec", Kind.WRITE),
          entry("OverwriteByExpressionExec", Kind.WRITE),
          entry("OverwritePartitionsDynamicExec", Kind.WRITE));
  private static final Set<String> SHUFFLE_READ_METRICS = Set.of("recordsRead", "localBytesRead");
  private static final Set<String> SHUFFLE_WRITE_METRICS =
      Set.of("shuffleRecordsWritten", "shuffleBytesWritten");

  private final SparkPlan node;
  private final boolean ran;

  /** The operator of Spark's that a native one stands for, or else the node itself. */
  private final SparkPlan original;

  private final Map<String, SQLMetric> metrics;
  private final Kind kind;

  PhysicalNode(SparkPlan node, boolean ran) {
    this.node = node;
    this.ran = ran;
    original =
        Call.COMET_ORIGINAL_PLAN.isIn(node)
                && Call.COMET_ORIGINAL_PLAN.on(node) instanceof SparkPlan replaced
            ? replaced
            : node;
    metrics = Scala.map(node.metrics(), String.class, SQLMetric.class);
    kind = classify();
  }

  SparkPlan original() {
    return original;
  }

  Kind kind() {
    return kind;
  }

  /** Returns the ids of the metrics that the tasks which run this node update. */
  Stream<Long> accumulators() {
    return accumulators(kind == Kind.SHUFFLE ? SHUFFLE_WRITE_METRICS : metrics.keySet());
  }

  /** Returns the ids of the metrics that the tasks which read this shuffle update. */
  Stream<Long> readerAccumulators() {
    return accumulators(SHUFFLE_READ_METRICS);
  }

  private Stream<Long> accumulators(Set<String> names) {
    return names.stream().flatMap(name -> Stream.ofNullable(metrics.get(name))).map(SQLMetric::id);
  }

  Optional<Long> metric(String... names) {
    return Stream.of(names)
        .flatMap(name -> Stream.ofNullable(metrics.get(name)))
        .filter(metric -> ran)
        .map(metric -> Math.max(0, metric.value()))
        .max(Long::compare);
  }

  Operator toOperator(Set<Integer> stages, List<Operator> children, Set<String> hiddenNames) {
    List<Expression> expressions = Getter.EXPRESSIONS.ifAny(original);
    return new Operator(
        kind,
        variant(),
        ExpressionNames.keys(keys(), hiddenNames),
        ExpressionNames.aggregateFunctions(expressions),
        ExpressionNames.udfs(expressions),
        measures(),
        kind == Kind.SCAN ? ScanSources.of(node, metricValues(), ran) : null,
        stages,
        children);
  }

  private Kind classify() {
    if (node instanceof ShuffleExchangeLike) {
      return Kind.SHUFFLE;
    }
    if (node instanceof BroadcastExchangeLike) {
      return Kind.BROADCAST;
    }
    if (original instanceof BaseAggregateExec aggregate) {
      return aggregate.requiredChildDistributionExpressions().isDefined()
          ? Kind.AGGREGATE
          : Kind.PARTIAL_AGGREGATE;
    }
    return KINDS.getOrDefault(
        original.getClass().getSimpleName(),
        Plans.children(node).isEmpty() ? Kind.SCAN : Kind.OTHER);
  }

  private String variant() {
    if (node instanceof ShuffleExchangeLike shuffle) {
      return shuffle.shuffleOrigin().toString();
    }
    return original instanceof BaseJoinExec join ? join.joinType().toString() : "";
  }

  private List<Expression> keys() {
    return switch (kind) {
      case SCAN -> List.<Expression>copyOf(Getter.OUTPUT.of(node));
      case SHUFFLE -> Getter.EXPRESSIONS.ifAny(node.outputPartitioning());
      case SHUFFLED_JOIN, BROADCAST_JOIN -> Getter.LEFT_KEYS.ifAny(original);
      case AGGREGATE, PARTIAL_AGGREGATE -> Getter.GROUPING_EXPRESSIONS.ifAny(original);
      case WINDOW -> Getter.PARTITION_SPEC.ifAny(original);
      case MAP_GROUPS -> Getter.GROUPING_ATTRIBUTES.ifAny(original);
      default -> List.of();
    };
  }

  private Map<Measure, Long> measures() {
    Map<Measure, Long> measures = new EnumMap<>(Measure.class);
    rows().ifPresent(rows -> measures.put(Measure.ROWS, rows));
    metric("dataSize").ifPresent(bytes -> measures.put(Measure.BYTES, bytes));
    metric("shuffleBytesWritten").ifPresent(bytes -> measures.put(Measure.SHUFFLED_BYTES, bytes));
    if (kind == Kind.SHUFFLE || original instanceof CoalesceExec) {
      measures.put(Measure.PARTITIONS, (long) original.outputPartitioning().numPartitions());
    }
    Stream.of("collectTime", "buildTime", "broadcastTime")
        .filter(name -> kind == Kind.BROADCAST)
        .flatMap(name -> metric(name).stream())
        .forEach(millis -> measures.merge(Measure.MILLIS, millis, Long::sum));
    return Map.copyOf(measures);
  }

  private Optional<Long> rows() {
    if (ran) {
      return kind == Kind.SHUFFLE
          ? metric("shuffleRecordsWritten")
          : metric("numOutputRows", "output_rows");
    }
    return Scala.optional(original.logicalLink())
        .filter(logical -> kind != Kind.SHUFFLE && kind != Kind.BROADCAST)
        .map(logical -> Scala.optional(logical.maxRows()).map(Long.class::cast).orElse(-1L));
  }

  private Map<String, Long> metricValues() {
    return metrics.entrySet().stream()
        .collect(Collectors.toMap(Map.Entry::getKey, metric -> metric.getValue().value()));
  }
}
