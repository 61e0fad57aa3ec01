package dev.tuned.internal.events;

import dev.tuned.internal.events.Operator.Kind;
import dev.tuned.internal.events.Operator.Measure;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Turns a physical plan into {@link Operator}s. The nodes between two exchanges run together, so
 * they share the stages that updated a metric of any one of them.
 */
public final class PlanReader {
  private static final int MOST_NODES = 5_000;

  private final Function<Long, Set<Integer>> stagesOfMetric;
  private final List<Operator> roots = new ArrayList<>();
  private final List<Fragment> fragments = new ArrayList<>();
  private final Set<Object> seen = new HashSet<>();
  private int nodes;

  private PlanReader(Function<Long, Set<Integer>> stagesOfMetric) {
    this.stagesOfMetric = stagesOfMetric;
  }

  /**
   * Returns the operators of the subqueries and then of the plan, each after those that feed it.
   */
  public static List<Operator> read(PlanNode plan, Function<Long, Set<Integer>> stagesOfMetric) {
    PlanReader reader = new PlanReader(stagesOfMetric);
    reader.roots.add(reader.read(plan, reader.newFragment()));
    reader.fragments.forEach(Fragment::settle);
    return reader.roots.stream().flatMap(Operator::upstream).toList();
  }

  private void readSubquery(PlanNode plan) {
    if (!plan.name().startsWith("Reused") && seen.add(plan.identity())) {
      Operator root = read(plan, newFragment());
      roots.add(root);
    }
  }

  private Fragment newFragment() {
    Fragment fragment = new Fragment(new HashSet<>(), new HashSet<>());
    fragments.add(fragment);
    return fragment;
  }

  private Operator read(PlanNode node, Fragment fragment) {
    String name = node.name();
    List<PlanNode> inputs = node.children();
    if (inputs.size() == 1) {
      PlanNode wrapped = inputs.get(0);
      if (name.equals("AdaptiveSparkPlan")) {
        return read(wrapped, fragment);
      }
      if (name.endsWith("QueryStage")) {
        return read(wrapped, fragment).with(node.otherMeasures());
      }
      if (name.equals("ReusedExchange")) {
        fragment.readers().addAll(stages(wrapped.readerAccumulators()));
        return wrapped.toOperator(Set.of(), List.of());
      }
      if (name.equals("AQEShuffleRead")) {
        long split = node.metric("number of skewed partitions").orElse(0L);
        return read(wrapped, fragment).with(Map.of(Measure.SPLIT_PARTITIONS, split));
      }
    }
    node.subqueries().forEach(this::readSubquery);
    Kind kind = node.kind();
    Fragment own = kind == Kind.SHUFFLE || kind == Kind.BROADCAST ? newFragment() : fragment;
    own.stages().addAll(stages(node.accumulators()));
    fragment.readers().addAll(stages(node.readerAccumulators()));
    List<Operator> children = new ArrayList<>();
    for (PlanNode input : inputs) {
      if (++nodes < MOST_NODES && (kind != Kind.CACHE || seen.add(input.identity()))) {
        children.add(read(input, kind == Kind.CACHE ? newFragment() : own));
      }
    }
    Operator operator = node.toOperator(own.stages(), List.copyOf(children));
    return isPlumbing(operator) ? operator.children().get(0) : operator;
  }

  private static boolean isPlumbing(Operator operator) {
    return operator.is(Kind.OTHER)
        && operator.children().size() == 1
        && operator.udfs().isEmpty()
        && operator.rows() == operator.children().get(0).rows();
  }

  private List<Integer> stages(Stream<Long> metrics) {
    return metrics.flatMap(metric -> stagesOfMetric.apply(metric).stream()).toList();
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
