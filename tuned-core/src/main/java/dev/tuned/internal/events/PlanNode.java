package dev.tuned.internal.events;

import static java.util.Map.entry;

import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One node of a physical plan. A driver has Spark's own objects, and an event log has their text,
 * so each has its subclass for what a node's arguments are. Names and metrics are alike in both.
 */
public abstract class PlanNode {
  private static final Map<String, Kind> KINDS =
      Map.ofEntries(
          entry("InMemoryTableScan", Kind.CACHE),
          entry("Filter", Kind.FILTER),
          entry("Exchange", Kind.SHUFFLE),
          entry("BroadcastExchange", Kind.BROADCAST),
          entry("SortMergeJoin", Kind.SHUFFLED_JOIN),
          entry("ShuffledHashJoin", Kind.SHUFFLED_JOIN),
          entry("BroadcastHashJoin", Kind.BROADCAST_JOIN),
          entry("BroadcastNestedLoopJoin", Kind.NESTED_LOOP_JOIN),
          entry("CartesianProduct", Kind.CARTESIAN_PRODUCT),
          entry("Window", Kind.WINDOW),
          entry("MapGroups", Kind.MAP_GROUPS),
          entry("Coalesce", Kind.COALESCE),
          entry("WriteFiles", Kind.WRITE),
          entry("InsertIntoHadoopFsRelationCommand", Kind.WRITE),
          entry("InsertIntoHiveTable", Kind.WRITE),
          entry("AppendData", Kind.WRITE),
          entry("OverwriteByExpression", Kind.WRITE),
          entry("OverwritePartitionsDynamic", Kind.WRITE));
  private static final Pattern NAME = Pattern.compile("(?:Execute )?(\\w*)");
  private static final Set<String> SHUFFLE_READ_METRICS =
      Set.of("records read", "local bytes read");
  private static final String SHUFFLED_ROWS = "shuffle records written";
  private static final String SHUFFLED_BYTES = "shuffle bytes written";

  /** A metric. Its type is Spark's, such as {@code timing}, and its value is -1 before a run. */
  public record Metric(long id, String type, long value) {}

  /** Returns the first word of Spark's name for a node. The rest may be a path or a query. */
  protected static String firstWord(String nodeName) {
    return NAME.matcher(nodeName).results().findFirst().orElseThrow().group(1);
  }

  /** Returns the name of the node, or of the operator of Spark's that a native one stands for. */
  protected abstract String name();

  /** Returns the node's line in the plan, literals included. */
  protected abstract String text();

  /** Returns a value that is equal wherever the plan has this very node. */
  protected abstract Object identity();

  /** Returns its inputs, or the plan that it wraps, reuses or has cached. */
  protected abstract List<PlanNode> children();

  protected abstract List<PlanNode> subqueries();

  /** Returns the metrics, by the names that Spark's UI shows. */
  protected abstract Map<String, Metric> metrics();

  /** Returns whether an aggregate needs all the rows of a group. */
  protected abstract boolean isFinalAggregate();

  protected abstract String variant();

  protected abstract List<String> keys();

  protected abstract List<String> functions();

  protected abstract List<String> udfs();

  /** Returns what a leaf reads, if that is files, a table or a database. */
  protected abstract @Nullable ScanSource source();

  /** Returns the figures that no metric has. */
  protected abstract Map<Measure, Long> otherMeasures();

  protected final Kind kind() {
    if (name().endsWith("Aggregate")) {
      return isFinalAggregate() ? Kind.AGGREGATE : Kind.PARTIAL_AGGREGATE;
    }
    return KINDS.getOrDefault(name(), children().isEmpty() ? Kind.SCAN : Kind.OTHER);
  }

  public final Optional<Long> metric(String name) {
    return Optional.ofNullable(metrics().get(name)).map(Metric::value).filter(value -> value >= 0);
  }

  /** Returns the ids of the metrics that the tasks which run this node update. */
  final Stream<Long> accumulators() {
    return accumulators(
        kind() == Kind.SHUFFLE ? Set.of(SHUFFLED_ROWS, SHUFFLED_BYTES) : metrics().keySet());
  }

  /** Returns the ids of the metrics that the tasks which read this shuffle update. */
  final Stream<Long> readerAccumulators() {
    return accumulators(SHUFFLE_READ_METRICS);
  }

  private Stream<Long> accumulators(Set<String> names) {
    return names.stream().flatMap(name -> Stream.ofNullable(metrics().get(name))).map(Metric::id);
  }

  final Operator toOperator(Set<Integer> stages, List<Operator> children) {
    Kind kind = kind();
    boolean keyless = kind == Kind.NESTED_LOOP_JOIN || kind == Kind.CARTESIAN_PRODUCT;
    return new Operator(
        kind,
        name().intern(),
        variant(),
        keyless ? JoinCondition.of(text()) : JoinCondition.OTHER,
        keys(),
        functions(),
        udfs(),
        measures(kind),
        kind == Kind.SCAN ? source() : null,
        stages,
        children);
  }

  private Map<Measure, Long> measures(Kind kind) {
    Map<Measure, Long> measures = new HashMap<>(otherMeasures());
    metric(kind == Kind.SHUFFLE ? SHUFFLED_ROWS : "number of output rows")
        .ifPresent(rows -> measures.put(Measure.ROWS, rows));
    metric("data size").ifPresent(bytes -> measures.put(Measure.BYTES, bytes));
    metric(SHUFFLED_BYTES).ifPresent(bytes -> measures.put(Measure.SHUFFLED_BYTES, bytes));
    // A broadcast's times follow one another. Other operators' may contain one another.
    BinaryOperator<Long> together = kind == Kind.BROADCAST ? Long::sum : Long::max;
    for (Metric metric : metrics().values()) {
      if (metric.value() >= 0 && metric.type().matches("timing|nsTiming")) {
        long millis = metric.value() / (metric.type().equals("timing") ? 1 : 1_000_000);
        measures.merge(Measure.MILLIS, millis, together);
      }
    }
    return Map.copyOf(measures);
  }
}
