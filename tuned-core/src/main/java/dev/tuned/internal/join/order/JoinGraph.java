package dev.tuned.internal.join.order;

import com.google.common.collect.ImmutableList;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.stats.estimate.Estimate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.BinaryOperator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Prices the orders of a chain of joins, and searches for a cheap one. It is arithmetic alone. A
 * set of inputs is a long with one bit for each.
 *
 * @param stage the fixed cost of a shuffle
 */
record JoinGraph(List<Node> nodes, List<Edge> edges, double stage) {
  /** From each first input, only so many sets of each size are pursued. */
  private static final int BEAM = 6;

  /** Another order must leave at most this share of the cost that an order can change. */
  private static final double MAX_COST_SHARE = 0.75;

  /**
   * One input.
   *
   * @param factor what it multiplies the rows by: its own rows, or the fan-out of a dependent join
   * @param isBroadcast whether Spark takes it to be small
   * @param isDependent whether it is the right side of an outer, semi or anti join
   * @param needs the inputs that the condition of such a join reads
   */
  record Node(
      Estimate rows, Estimate factor, boolean isBroadcast, boolean isDependent, long needs) {}

  /**
   * The conditions on some inputs.
   *
   * @param isKey whether they are equalities between two inputs
   * @param impliedBy inputs whose other keys make this one hold, or zero
   */
  record Edge(long inputs, Estimate selectivity, boolean isKey, long impliedBy) {}

  /** One join of two sets of inputs. */
  record Step(long left, long right) {}

  private record Path(List<Integer> order, long joined, double cost, double rows) {}

  /** Returns an order that is clearly cheaper, and no dearer if the untried filters keep little. */
  Optional<List<Integer>> betterThan(List<Step> written) {
    double before = cost(written, Estimate::value);
    // In any order, each input but one is broadcast or shuffled.
    DoubleSummaryStatistics rows =
        nodes.stream().mapToDouble(it -> it.rows.value()).summaryStatistics();
    double fixed = (rows.getSum() - rows.getMax()) * Math.min(Costs.BROADCAST, Costs.SHUFFLE);
    return cheapest()
        .filter(
            path -> before - path.cost > Math.max(stage, (1 - MAX_COST_SHARE) * (before - fixed)))
        .map(Path::order)
        .filter(
            order ->
                cost(stepsOf(order), Estimate::atLeast)
                    <= cost(written, Estimate::atLeast) + stage);
  }

  /** Returns an order in which the inputs that were written last come as early as they can. */
  Optional<List<Integer>> reversed() {
    List<Integer> order = new ArrayList<>(List.of(0));
    long joined = 1;
    while (order.size() < nodes.size()) {
      OptionalInt next = followers(joined).max();
      if (next.isEmpty()) {
        return Optional.empty();
      }
      order.add(next.getAsInt());
      joined |= 1L << next.getAsInt();
    }
    return Optional.of(order);
  }

  static List<Step> stepsOf(List<Integer> order) {
    List<Step> steps = new ArrayList<>();
    long joined = 1L << order.get(0);
    for (int next : order.subList(1, order.size())) {
      steps.add(new Step(joined, 1L << next));
      joined |= 1L << next;
    }
    return steps;
  }

  private Optional<Path> cheapest() {
    return followers(0)
        .boxed()
        .flatMap(first -> cheapestFrom(first).stream())
        .min(Comparator.comparingDouble(Path::cost));
  }

  /** A path that has left many rows has more to pay yet. */
  private Optional<Path> cheapestFrom(int first) {
    List<Path> paths = List.of(new Path(List.of(first), 1L << first, 0, 0));
    Comparator<Path> byCost = Comparator.comparingDouble(it -> it.cost + it.rows * Costs.SHUFFLE);
    for (int size = 1; size < nodes.size(); size++) {
      paths =
          paths.stream()
              .flatMap(path -> followers(path.joined).mapToObj(next -> extended(path, next)))
              .collect(
                  Collectors.toMap(
                      Path::joined, it -> it, BinaryOperator.minBy(byCost), LinkedHashMap::new))
              .values()
              .stream()
              .sorted(byCost)
              .limit(BEAM)
              .toList();
    }
    return paths.stream().findFirst();
  }

  private Path extended(Path path, int next) {
    return new Path(
        ImmutableList.<Integer>builder().addAll(path.order).add(next).build(),
        path.joined | 1L << next,
        path.cost + cost(new Step(path.joined, 1L << next), Estimate::value),
        rows(path.joined | 1L << next, 0, Estimate::value));
  }

  /**
   * Returns the inputs that can be joined next. No order has a join without a key of its making.
   */
  private IntStream followers(long joined) {
    return IntStream.range(0, nodes.size())
        .filter(at -> !has(joined, 1L << at))
        .filter(
            at ->
                nodes.get(at).isDependent
                    ? joined != 0 && has(joined, nodes.get(at).needs)
                    : joined == 0 || hasKey(new Step(joined, 1L << at)));
  }

  private boolean hasKey(Step step) {
    return edges.stream()
        .anyMatch(it -> it.isKey && (it.inputs & step.left) != 0 && (it.inputs & step.right) != 0);
  }

  double cost(List<Step> steps, ToDoubleFunction<Estimate> view) {
    return steps.stream().mapToDouble(step -> cost(step, view)).sum();
  }

  private double cost(Step step, ToDoubleFunction<Estimate> view) {
    Optional<Node> right = single(step.right);
    boolean dependent = right.filter(Node::isDependent).isPresent();
    double leftRows = rows(step.left, 0, view);
    double rightRows =
        right.map(it -> view.applyAsDouble(it.rows)).orElseGet(() -> rows(step.right, 0, view));
    double pairs = rows(step.left | step.right, step.right, view) * Costs.MATCH;
    if (right.filter(Node::isBroadcast).isPresent()) {
      return pairs + leftRows * Costs.PROBE + rightRows * Costs.BROADCAST;
    }
    if (!dependent && single(step.left).filter(Node::isBroadcast).isPresent()) {
      return pairs + leftRows * Costs.BROADCAST + rightRows * Costs.PROBE;
    }
    return pairs + (leftRows + rightRows) * Costs.SHUFFLE + stage;
  }

  /** Returns the rows of a set, before those conditions on its newest inputs that are no keys. */
  private double rows(long set, long newest, ToDoubleFunction<Estimate> view) {
    double rows = 1;
    for (int at = 0; at < nodes.size(); at++) {
      rows *= has(set, 1L << at) ? view.applyAsDouble(nodes.get(at).factor) : 1;
    }
    for (Edge edge : edges) {
      boolean implied = edge.impliedBy != 0 && has(set, edge.impliedBy);
      if (has(set, edge.inputs) && !implied && (edge.isKey || (edge.inputs & newest) == 0)) {
        rows *= view.applyAsDouble(edge.selectivity);
      }
    }
    return rows;
  }

  private Optional<Node> single(long set) {
    return Long.bitCount(set) == 1
        ? Optional.of(nodes.get(Long.numberOfTrailingZeros(set)))
        : Optional.empty();
  }

  private static boolean has(long set, long part) {
    return (part & ~set) == 0;
  }
}
