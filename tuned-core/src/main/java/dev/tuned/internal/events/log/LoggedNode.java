package dev.tuned.internal.events.log;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import dev.tuned.internal.events.PlanNode;
import dev.tuned.internal.events.ScanSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongUnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.spark.sql.execution.SparkPlanInfo;
import org.apache.spark.sql.execution.metric.SQLMetricInfo;
import org.jspecify.annotations.Nullable;

/** A node of a plan in an event log. */
final class LoggedNode extends PlanNode {
  private static final Pattern ENGINE = Pattern.compile("^(?:Comet(?:Native)?|Gpu|Photon)");
  private static final Map<String, String> SPARKS_NAMES =
      Map.of(
          "ColumnarExchange", "Exchange",
          "HashJoin", "ShuffledHashJoin",
          "CustomShuffleReader", "AQEShuffleRead");
  private static final Pattern WRAPPER =
      Pattern.compile(
          "WholeStageCodegen|InputAdapter|AQEShuffleRead|ReusedExchange|Sort|\\w+QueryStage");
  private static final Pattern VARIANT =
      Pattern.compile(
          ", (Inner|Cross|(?:Left|Right|Full)Outer|Left(?:Semi|Anti|Single)|ExistenceJoin"
              + "|ENSURE_REQUIREMENTS|REPARTITION_BY_(?:COL|NUM)|REBALANCE_PARTITIONS_BY_(?:COL|NONE))\\b");
  private static final Pattern PARTITIONS =
      Pattern.compile("(?:^\\w*Coalesce |[( ](?=\\d+\\), [A-Z\\[]))(\\d{1,9})");
  private static final Pattern FUNCTION = Pattern.compile("^(?:partial_|merge_)?(\\w+)\\(");
  private static final Pattern DISTINCT =
      Pattern.compile("^\\w+\\(distinct |FILTER \\(WHERE \\(+gid#");
  private static final Pattern UDF = Pattern.compile("\\b(UDF)(?::\\w+)?\\(");

  private final SparkPlanInfo info;
  private final LoggedColumns columns;
  private final String name;
  private final Map<String, Metric> metrics = new HashMap<>();
  private final List<LoggedNode> children = new ArrayList<>();
  private final List<LoggedNode> subqueries = new ArrayList<>();

  /** Reads a whole plan, given the value of each metric. */
  LoggedNode(SparkPlanInfo info, LongUnaryOperator values, LoggedColumns columns) {
    this.info = info;
    this.columns = columns;
    String bare = ENGINE.matcher(firstWord(info.nodeName())).replaceFirst("");
    name = SPARKS_NAMES.getOrDefault(bare, bare);
    columns.learn(name, info.simpleString());
    for (SQLMetricInfo metric : Getter.PLAN_INFO_METRICS.of(info)) {
      long id = metric.accumulatorId();
      metrics.put(metric.name(), new Metric(id, metric.metricType(), values.applyAsLong(id)));
    }
    for (SparkPlanInfo child : Getter.PLAN_INFO_CHILDREN.of(info)) {
      if (child.nodeName().contains("Subquery")) {
        subqueries.add(new LoggedNode(child, values, columns));
      } else if (!name.equals("Scan") && !name.equals("EmptyRelation")) {
        // What Spark lists below those two is no part of this query.
        children.add(new LoggedNode(child, values, columns));
      }
    }
  }

  List<LoggedNode> inputs() {
    return children;
  }

  /** Returns a hash of what a leaf reads, which only a leaf that reads the same rows shares. */
  int leafHash() {
    if (name.equals("Range")) {
      return text().hashCode();
    }
    ScanSource source = source();
    return source == null || source.identity() == 0
        ? identity().hashCode()
        : Objects.hash(source, LoggedParts.withoutIds(LoggedScans.metadata(info).toString()));
  }

  @Override
  protected String name() {
    return name;
  }

  @Override
  protected String text() {
    return info.simpleString();
  }

  @Override
  protected Object identity() {
    return metrics.isEmpty()
        ? children.stream().map(LoggedNode::identity).toList()
        : metrics.values().stream().map(Metric::id).collect(Collectors.toSet());
  }

  @Override
  protected List<PlanNode> children() {
    return Collections.unmodifiableList(children);
  }

  @Override
  protected List<PlanNode> subqueries() {
    return Collections.unmodifiableList(subqueries);
  }

  @Override
  protected Map<String, Metric> metrics() {
    return metrics;
  }

  /** With no function to say so, a final aggregate is one that a partial one feeds. */
  @Override
  protected boolean isFinalAggregate() {
    List<String> calls = PlanText.listAfter("functions=[", text());
    if (!calls.isEmpty() || !text().contains("functions=[")) {
      return !text().contains("partial_");
    }
    LoggedNode input = this;
    do {
      input = input.children.size() == 1 ? input.children.get(0) : null;
    } while (input != null
        && (WRAPPER.matcher(input.name).matches() || input.name.equals("Exchange")));
    return input != null && input.kind() == Kind.PARTIAL_AGGREGATE;
  }

  @Override
  protected String variant() {
    return name.endsWith("Join") || name.equals("Exchange")
        ? PlanText.find(VARIANT, text()).orElse("")
        : name.equals("CartesianProduct") ? "Inner" : "";
  }

  @Override
  protected List<String> keys() {
    return switch (kind()) {
      case SCAN -> name.equals("Range") ? List.of("id") : LoggedColumns.outputOf(text());
      case SHUFFLE -> {
        List<String> arguments = PlanText.listAfter("partitioning(", text());
        yield columns.keys(arguments.subList(0, Math.max(0, arguments.size() - 1)));
      }
      case AGGREGATE, PARTIAL_AGGREGATE ->
          columns.keys(
              PlanText.listAfter(text().contains("(key=[") ? "(key=[" : "(keys=[", text()));
      case SHUFFLED_JOIN, BROADCAST_JOIN, MAP_GROUPS -> keysOfList(0);
      case WINDOW -> keysOfList(1);
      default -> List.of();
    };
  }

  /** A window with no partitioning has its order in that place. */
  private List<String> keysOfList(int index) {
    return PlanText.lists(text()).stream()
        .skip(index)
        .findFirst()
        .filter(keys -> keys.stream().noneMatch(key -> key.matches("(?s).* NULLS (FIRST|LAST)")))
        .map(columns::keys)
        .orElse(List.of());
  }

  @Override
  protected List<String> functions() {
    return PlanText.listAfter("functions=[", name.endsWith("Aggregate") ? text() : "").stream()
        .flatMap(
            call ->
                PlanText.find(FUNCTION, call)
                    .map(
                        it ->
                            it.equals("count") && DISTINCT.matcher(call).find()
                                ? Operator.COUNT_DISTINCT
                                : it)
                    .stream())
        .distinct()
        .toList();
  }

  /** A function that was registered under a name looks like one of Spark's. */
  @Override
  protected List<String> udfs() {
    if (name.endsWith("EvalPython")) {
      return List.of("Python");
    }
    return name.matches("Project|Filter|Generate|\\w+(Join|Aggregate)")
        ? PlanText.find(UDF, text()).stream().toList()
        : List.of();
  }

  @Override
  protected @Nullable ScanSource source() {
    return LoggedScans.of(info, this, columns);
  }

  @Override
  protected Map<Measure, Long> otherMeasures() {
    if (!name.equals("Exchange") && !name.equals("Coalesce")) {
      return Map.of();
    }
    return text().contains("Exchange SinglePartition")
        ? Map.of(Measure.PARTITIONS, 1L)
        : PARTITIONS
            .matcher(text())
            .results()
            .reduce((earlier, later) -> later)
            .map(match -> Map.of(Measure.PARTITIONS, Long.valueOf(match.group(1))))
            .orElse(Map.of());
  }
}
