package dev.tuned.internal.stats.estimate;

import com.google.common.base.Suppliers;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Origins;
import dev.tuned.internal.plan.Pipeline;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Shapes;
import dev.tuned.internal.stats.DistinctValues;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.InnerLike;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftExistence$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Expand;
import org.apache.spark.sql.catalyst.plans.logical.GlobalLimit;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/**
 * The rows and distinct keys of any part of one optimized query, joins and aggregates included.
 * Nothing is measured before it is asked for. Whatever cannot be told is NaN.
 */
public final class Estimates {

  private final SparkSession spark;
  private final Supplier<Set<ExprId>> wanted;
  private final IdentityHashMap<LogicalPlan, Table> tables = new IdentityHashMap<>();
  private final IdentityHashMap<LogicalPlan, Estimate> rows = new IdentityHashMap<>();

  public Estimates(SparkSession spark, LogicalPlan query) {
    this.spark = spark;
    wanted = Suppliers.memoize(() -> KeyColumns.of(query));
  }

  /**
   * Returns the rows of the largest source that the plan will read, before its filters. It runs no
   * job. An earlier rule may have left a {@code WHERE false}, which Spark is yet to remove.
   */
  public double largestSource(LogicalPlan plan) {
    Pipeline pipeline = Pipeline.of(plan);
    if (pipeline.filters().contains(Expressions.literal(false))) {
      return 0;
    }
    if (!pipeline.readsLeaf()) {
      return Plans.children(pipeline.source()).stream()
          .mapToDouble(this::largestSource)
          .max()
          .orElse(0);
    }
    return tableOf(plan).map(Table::roughRows).orElse(0.0);
  }

  public Estimate rows(LogicalPlan plan) {
    Estimate known = rows.get(plan);
    if (known == null) {
      Pipeline pipeline = Pipeline.of(plan);
      boolean filters = !pipeline.filters().stream().allMatch(IsNotNull.class::isInstance);
      known =
          pipeline.readsLeaf()
              ? tableOf(plan).map(Table::rows).orElse(Estimate.UNKNOWN)
              : rowsOfOperator(pipeline.source()).asUpperBoundIf(filters);
      rows.put(plan, known);
    }
    return known;
  }

  private Estimate rowsOfOperator(LogicalPlan operator) {
    List<LogicalPlan> children = Plans.children(operator);
    if (operator instanceof Join join) {
      return rowsOfJoin(join);
    }
    if (operator instanceof Union) {
      return children.stream().map(this::rows).reduce(Estimate::plus).orElseThrow();
    }
    if (operator instanceof Aggregate aggregate) {
      List<Expression> keys = Getter.GROUPING_EXPRESSIONS.of(aggregate);
      return keys.isEmpty()
          ? Estimate.of(1)
          : rows(aggregate.child()).map(input -> distinct(aggregate.child(), keys));
    }
    if (operator instanceof Expand expand) {
      return rows(expand.child()).map(input -> input * Rewrites.projectionsOf(expand).size());
    }
    if (operator instanceof GlobalLimit limit && limit.limitExpr() instanceof Literal most) {
      return rows(limit.child())
          .map(input -> Math.min(input, ((Number) most.value()).doubleValue()));
    }
    return Shapes.keepsEveryRow(operator) ? rows(children.get(0)) : Estimate.UNKNOWN;
  }

  private Estimate rowsOfJoin(Join join) {
    Estimate left = rows(join.left());
    if (join.joinType() instanceof ExistenceJoin) {
      return left;
    }
    if (join.joinType().equals(RightOuter$.MODULE$)) {
      return rows(join.right())
          .times(
              fanOut(
                  Rewrites.join(
                      /* left= */ join.right(),
                      /* right= */ join.left(),
                      LeftOuter$.MODULE$,
                      Rewrites.conjunctsOf(join))));
    }
    Estimate matched = left.times(fanOut(join));
    return join.joinType().equals(FullOuter$.MODULE$) ? matched.plus(rows(join.right())) : matched;
  }

  /** Returns the rows that the join gives for each row of its left side. */
  public Estimate fanOut(Join join) {
    Optional<EquiJoin> equi = EquiJoin.of(join);
    Estimate right = rows(join.right());
    if (equi.isEmpty()) {
      return (LeftExistence$.MODULE$.unapply(join.joinType()).isDefined() ? Estimate.of(1) : right)
          .asUpperBoundIf(join.condition().isDefined());
    }
    List<Expression> rightKey = equi.get().rightKey().expressions();
    Estimate selectivity =
        selectivity(join.left(), equi.get().leftKey().expressions(), join.right(), rightKey)
            .asUpperBoundIf(equi.get().hasOtherConditions());
    if (join.joinType().equals(LeftAnti$.MODULE$)) {
      return new Estimate(1, true);
    }
    if (join.joinType().equals(LeftSemi$.MODULE$)) {
      return selectivity
          .times(right.map(all -> distinct(join.right(), rightKey)))
          .map(it -> Math.min(1, it));
    }
    Estimate matches = selectivity.times(right);
    return join.joinType() instanceof InnerLike
        ? matches
        : Estimate.of(Math.max(1, matches.value()));
  }

  /** Returns the share of all the pairs of rows that have equal keys. */
  public Estimate selectivity(
      LogicalPlan left, List<Expression> leftKey, LogicalPlan right, List<Expression> rightKey) {
    Map<List<Table>, List<Integer>> byTables = new LinkedHashMap<>();
    for (int at = 0; at < leftKey.size(); at++) {
      Optional<KeyMatches.Key> one = keyOf(left, List.of(leftKey.get(at)));
      Optional<KeyMatches.Key> other = keyOf(right, List.of(rightKey.get(at)));
      if (one.isPresent() && other.isPresent()) {
        byTables
            .computeIfAbsent(
                List.of(one.get().table(), other.get().table()), it -> new ArrayList<>())
            .add(at);
      }
    }
    double share = 1;
    for (List<Integer> parts : byTables.values()) {
      share *=
          KeyMatches.selectivity(
              keyOf(left, parts.stream().map(leftKey::get).toList()).orElseThrow(),
              keyOf(right, parts.stream().map(rightKey::get).toList()).orElseThrow());
    }
    // Keys from several tables are seldom independent, and together tell no more than a row's id.
    double least =
        byTables.size() > 1 ? 1 / Math.max(largestSource(left), largestSource(right)) : 0;
    return byTables.isEmpty()
        ? Estimate.UNKNOWN
        : new Estimate(
            Math.max(share, Math.min(1, least)),
            byTables.values().stream().mapToInt(List::size).sum() < leftKey.size());
  }

  /**
   * Returns the share of a plan's rows that lie within the range of another's keys, or else one.
   */
  public double covered(
      LogicalPlan plan, List<Expression> key, LogicalPlan by, List<Expression> byKey) {
    return keyOf(plan, key)
        .flatMap(own -> keyOf(by, byKey).map(other -> KeyMatches.covered(own, other)))
        .orElse(1.0);
  }

  /** Returns the number of different values of a key. When in doubt it errs towards too many. */
  public double distinct(LogicalPlan plan, List<? extends Expression> key) {
    Pipeline pipeline = Pipeline.of(plan);
    List<Expression> parts =
        pipeline.inline(key).stream()
            .map(Expressions::withoutAlias)
            .filter(it -> !it.foldable())
            .distinct()
            .toList();
    double all = rows(plan).value();
    if (parts.isEmpty() || Double.isNaN(all)) {
      return Math.min(1, all);
    }
    return pipeline.readsLeaf()
        ? Math.min(
            all, tableOf(plan).flatMap(it -> it.tally(parts)).map(Tally::distinct).orElse(all))
        : Math.min(all, distinctBelow(pipeline.source(), parts, all));
  }

  private double distinctBelow(LogicalPlan operator, List<Expression> key, double all) {
    if (operator instanceof Join join) {
      return distinctInJoin(join, key, all);
    }
    if (operator instanceof Expand expand) {
      return Rewrites.projectionsOf(expand).stream()
          .map(values -> Expressions.byPosition(Plans.output(expand), values))
          .mapToDouble(
              values ->
                  distinct(
                      expand.child(),
                      key.stream().map(it -> Expressions.replace(it, values)).toList()))
          .sum();
    }
    List<Origins.Origin> origins = Origins.below(operator, key);
    return origins.isEmpty()
        ? all
        : origins.stream().mapToDouble(it -> distinct(it.plan(), it.values())).sum();
  }

  private double distinctInJoin(Join join, List<Expression> key, double all) {
    double combinations = 1;
    for (LogicalPlan side : Plans.children((LogicalPlan) join)) {
      List<Expression> own =
          key.stream()
              .<Expression>flatMap(
                  it ->
                      Expressions.isWithin(it, side)
                          ? Stream.of(it)
                          : Expressions.columnsOf(List.of(it), side).stream())
              .toList();
      combinations *= own.isEmpty() ? 1 : distinct(side, own);
    }
    return DistinctValues.among(all, combinations);
  }

  /** Returns the share of its table's rows that each frequent value of a key has. */
  public double[] frequentShares(LogicalPlan plan, List<? extends Expression> key) {
    return key.isEmpty()
        ? new double[] {1}
        : keyOf(plan, List.copyOf(key)).flatMap(it -> it.table().tally(it.parts())).stream()
            .flatMapToDouble(tally -> tally.frequentRows().stream().map(it -> it / tally.rows()))
            .toArray();
  }

  /** Returns whether the plan reads one table whose rows must be parsed, such as CSV. */
  public boolean isParsed(LogicalPlan plan) {
    return tableOf(plan).filter(Table::isParsed).isPresent();
  }

  /** Returns a sample of a number in the table that it comes from, with NaN for each null. */
  public Optional<double[]> sampleOf(LogicalPlan plan, Expression number) {
    return keyOf(plan, List.of(number)).flatMap(key -> key.table().numbers(key.parts().get(0)));
  }

  /** Traces values to their table. The largest branch stands for a union. */
  private Optional<KeyMatches.Key> keyOf(LogicalPlan plan, List<Expression> values) {
    Pipeline pipeline = Pipeline.of(plan);
    List<Expression> inlined = pipeline.inline(values);
    return pipeline.readsLeaf()
        ? tableOf(plan).map(table -> new KeyMatches.Key(table, inlined))
        : Origins.below(pipeline.source(), inlined).stream()
            .max(Comparator.comparingDouble(origin -> largestSource(origin.plan())))
            .flatMap(origin -> keyOf(origin.plan(), origin.values()));
  }

  private Optional<Table> tableOf(LogicalPlan plan) {
    Pipeline pipeline = Pipeline.of(plan);
    return Table.isKnown(pipeline.source())
        ? Optional.of(
            tables.computeIfAbsent(
                Shapes.belowProjections(plan), it -> new Table(spark, pipeline, wanted)))
        : Optional.empty();
  }
}
