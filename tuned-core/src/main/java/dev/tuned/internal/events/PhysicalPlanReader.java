package dev.tuned.internal.events;

import com.google.common.collect.Sets;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;

/**
 * Turns a physical plan into {@link Operator}s. The nodes between two exchanges run together, so
 * they share the stages that updated a metric of any one of them.
 */
final class PhysicalPlanReader {
  private static final int MOST_NODES = 5_000;

  private final Function<Long, Set<Integer>> stagesOfMetric;
  private final boolean ran;
  private final Set<String> hiddenNames;
  private final List<Operator> roots = new ArrayList<>();
  private final List<Fragment> fragments = new ArrayList<>();
  private final Set<SparkPlan> seen = Sets.newIdentityHashSet();
  private int nodes;

  private PhysicalPlanReader(
      Function<Long, Set<Integer>> stagesOfMetric, boolean ran, Set<String> hiddenNames) {
    this.hiddenNames = hiddenNames;
    this.stagesOfMetric = stagesOfMetric;
    this.ran = ran;
  }

  /** Returns the root operators of the plan's subqueries, and last of the plan itself. */
  static List<Operator> read(
      QueryExecution query, Function<Long, Set<Integer>> stagesOfMetric, boolean ran) {
    PhysicalPlanReader reader =
        new PhysicalPlanReader(
            stagesOfMetric, ran, ExpressionNames.namesThatAreValues(query.analyzed()));
    reader.readRoot(query.executedPlan());
    reader.fragments.forEach(Fragment::settle);
    return List.copyOf(reader.roots);
  }

  private void readRoot(SparkPlan plan) {
    if (seen.add(plan) && !plan.nodeName().startsWith("Reused")) {
      Operator root = read(plan, newFragment());
      roots.add(root);
    }
  }

  private Fragment newFragment() {
    Fragment fragment = new Fragment(new HashSet<>(), new HashSet<>());
    fragments.add(fragment);
    return fragment;
  }

  private Operator read(SparkPlan plan, Fragment fragment) {
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      return read(adaptive.executedPlan(), fragment);
    }
    if (plan instanceof QueryStageExec stage) {
      return read(stage.plan(), fragment).with(partitionSizes(stage));
    }
    if (plan instanceof ReusedExchangeExec reused) {
      PhysicalNode exchange = new PhysicalNode(reused.child(), ran);
      fragment.readers().addAll(stages(exchange.readerAccumulators()));
      return exchange.toOperator(Set.of(), List.of(), hiddenNames);
    }
    PhysicalNode node = new PhysicalNode(plan, ran);
    if (plan instanceof AQEShuffleReadExec adapted) {
      long split = node.metric("numSkewedPartitions").orElse(0L);
      return read(adapted.child(), fragment).with(Map.of(Measure.SPLIT_PARTITIONS, split));
    }
    Plans.subqueries(plan).forEach(this::readRoot);
    boolean exchange = node.kind() == Kind.SHUFFLE || node.kind() == Kind.BROADCAST;
    Fragment own = exchange ? newFragment() : fragment;
    own.stages().addAll(stages(node.accumulators()));
    fragment.readers().addAll(stages(node.readerAccumulators()));
    Operator operator = node.toOperator(own.stages(), children(plan, node, own), hiddenNames);
    return isPlumbing(operator) ? operator.children().get(0) : operator;
  }

  private List<Operator> children(SparkPlan plan, PhysicalNode node, Fragment fragment) {
    List<Operator> children = new ArrayList<>();
    if (node.original() instanceof InMemoryTableScanExec cache) {
      SparkPlan cached = cache.relation().cachedPlan();
      if (seen.add(cached)) {
        children.add(read(cached, newFragment()));
      }
    }
    for (SparkPlan child : Plans.children(plan)) {
      if (++nodes < MOST_NODES) {
        children.add(read(child, fragment));
      }
    }
    return List.copyOf(children);
  }

  private boolean isPlumbing(Operator operator) {
    return operator.is(Kind.OTHER)
        && operator.children().size() == 1
        && operator.udfs().isEmpty()
        && operator.rows() == operator.children().get(0).rows();
  }

  private List<Integer> stages(Stream<Long> metrics) {
    return metrics.flatMap(metric -> stagesOfMetric.apply(metric).stream()).toList();
  }

  private static Map<Measure, Long> partitionSizes(QueryStageExec stage) {
    return Plans.partitionBytes(stage)
        .map(sizes -> Map.of(Measure.LARGEST_PARTITION_BYTES, Arrays.stream(sizes).max().orElse(0)))
        .orElse(Map.of());
  }

  /**
   * The nodes between two exchanges.
   *
   * @param readers the stages that read its shuffles, which other fragments may also read
   */
  private record Fragment(Set<Integer> stages, Set<Integer> readers) {
    void settle() {
      if (stages.isEmpty()) {
        stages.addAll(readers);
      }
    }
  }
}
