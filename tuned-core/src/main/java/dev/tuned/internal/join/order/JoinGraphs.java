package dev.tuned.internal.join.order;

import com.google.common.collect.Iterables;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.stats.estimate.Estimate;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.internal.SQLConf;

/** Measures a {@link JoinChain}. */
final class JoinGraphs {
  private static final double MAX_COVERED_SHARE = 0.5;

  /** The key between two inputs, seen from one of them. */
  private record Link(
      long inputs,
      LogicalPlan from,
      List<Expression> fromKey,
      LogicalPlan to,
      List<Expression> toKey,
      double selectivity) {}

  private final List<Link> links = new ArrayList<>();
  private final JoinChain chain;
  private final Optional<Estimates> estimates;

  /** Each set of values that the keys so far make equal. */
  private final List<Set<Expression>> equal = new ArrayList<>();

  private JoinGraphs(JoinChain chain, Optional<Estimates> estimates) {
    this.chain = chain;
    this.estimates = estimates;
  }

  /** Without estimates, the graph tells only which orders are right. */
  static JoinGraph of(JoinChain chain, Optional<Estimates> estimates, SQLConf conf, double stage) {
    JoinGraphs graphs = new JoinGraphs(chain, estimates);
    return new JoinGraph(
        chain.inputs().stream().map(it -> graphs.node(it, conf)).toList(), graphs.edges(), stage);
  }

  private JoinGraph.Node node(JoinChain.Input input, SQLConf conf) {
    Estimate rows = measure(it -> it.rows(input.plan()));
    long own = 1L << chain.inputs().indexOf(input);
    return new JoinGraph.Node(
        rows,
        input.join().map(join -> measure(it -> it.fanOut(join))).orElse(rows),
        Broadcasts.isSmall(input.plan(), conf),
        input.join().isPresent(),
        input.join().map(join -> chain.readBy(Rewrites.conjunctsOf(join)) & ~own).orElse(0L));
  }

  private List<JoinGraph.Edge> edges() {
    List<JoinGraph.Edge> edges = new ArrayList<>();
    Map<Long, List<Expression>> byInputs =
        chain.conjuncts().stream()
            .collect(
                Collectors.groupingBy(
                    it -> chain.readBy(List.of(it)), LinkedHashMap::new, Collectors.toList()));
    byInputs.forEach(
        (inputs, conjuncts) -> {
          Optional<EquiJoin> keyed =
              Long.bitCount(inputs) == 2
                  ? EquiJoin.of(between(inputs, conjuncts))
                  : Optional.empty();
          keyed.ifPresent(join -> edges.add(edge(inputs, join)));
          if (keyed.map(EquiJoin::hasOtherConditions).orElse(true)) {
            edges.add(new JoinGraph.Edge(inputs, new Estimate(1, true), false, 0));
          }
        });
    estimates.ifPresent(it -> links.forEach(first -> addCorrelations(first, it, edges)));
    return edges;
  }

  /**
   * Facts may reach only a small part of a calendar. A filtered table that is joined to the
   * calendar is then taken to ask about that part, as queries ask about data that exists.
   */
  private void addCorrelations(Link facts, Estimates estimates, List<JoinGraph.Edge> edges) {
    double covered = estimates.covered(facts.to, facts.toKey, facts.from, facts.fromKey);
    for (Link next : links) {
      if (covered < MAX_COVERED_SHARE
          && next.from.equals(facts.to)
          && !next.to.equals(facts.from)) {
        double most = 1 / (estimates.distinct(next.to, next.toKey) * next.selectivity);
        Estimate factor = Estimate.of(Math.max(1, Math.min(1 / covered, most)));
        edges.add(new JoinGraph.Edge(facts.inputs | next.inputs, factor, false, 0));
      }
    }
  }

  private Join between(long inputs, List<Expression> conjuncts) {
    return Rewrites.join(
        chain.inputs().get(Long.numberOfTrailingZeros(inputs)).plan(),
        chain.inputs().get(Long.numberOfTrailingZeros(Long.highestOneBit(inputs))).plan(),
        Inner$.MODULE$,
        conjuncts);
  }

  /** After {@code a = b} and {@code b = c}, a further {@code a = c} drops no more rows. */
  private JoinGraph.Edge edge(long inputs, EquiJoin join) {
    List<Expression> left = join.leftKey().expressions();
    List<Expression> right = join.rightKey().expressions();
    long impliedBy = 0;
    boolean implied = true;
    for (int at = 0; at < left.size(); at++) {
      Set<Expression> one = takeEqualTo(left.get(at));
      implied &= one.contains(right.get(at).canonicalized());
      one.addAll(takeEqualTo(right.get(at)));
      equal.add(one);
      impliedBy |= chain.readBy(List.copyOf(one));
    }
    Estimate selectivity =
        measure(it -> it.selectivity(join.join().left(), left, join.join().right(), right));
    links.add(
        new Link(
            inputs, join.join().left(), left, join.join().right(), right, selectivity.value()));
    links.add(
        new Link(
            inputs, join.join().right(), right, join.join().left(), left, selectivity.value()));
    return new JoinGraph.Edge(inputs, selectivity, true, implied ? impliedBy : 0);
  }

  private Set<Expression> takeEqualTo(Expression value) {
    int at = Iterables.indexOf(equal, it -> it.contains(value.canonicalized()));
    return at < 0 ? new HashSet<>(Set.of(value.canonicalized())) : equal.remove(at);
  }

  private Estimate measure(Function<Estimates, Estimate> question) {
    return estimates.map(question).orElse(Estimate.UNKNOWN);
  }
}
