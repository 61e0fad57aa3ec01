package dev.tuned.internal.join.nested;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.runtime.RuleName;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Explode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Sequence;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.NO_BROADCAST_HASH$;
import org.apache.spark.sql.types.DataTypes;
import scala.Option;

/**
 * Gives a key to a join on a range, for which Spark tests every pair of rows.
 *
 * <pre>
 * Join on t BETWEEN start AND end       Join on bin, and t BETWEEN start AND end
 *   events                        =&gt;      Project the bin of t: events
 *   periods                               Generate each bin from start to end: periods
 * </pre>
 *
 * <p>Two intervals are paired only in the first bin that they share. The join keeps its whole
 * condition, so any {@link Bins} are right, and a sample only chooses good ones. Where the join
 * preserves a side that is copied, {@link PreservedSides} rebuilds it.
 */
public final class RangeJoins extends NestedLoopRule {
  /** The join by bins must be this many times cheaper. */
  private static final double MARGIN = 2;

  private static final double[] FORCED_SAMPLE = {-2, 0, 3, 10, 100};

  public RangeJoins(SparkSession spark) {
    super(spark, RuleName.RANGE_JOIN);
  }

  /** The bins, and whether each side's copies surely fit a broadcast. */
  private record Choice(Bins bins, boolean leftFits, boolean rightFits) {}

  /** A side with its bins. */
  private record Binned(LogicalPlan plan, Expression bin, Expression firstBin) {}

  @Override
  protected Optional<LogicalPlan> rewrite(LogicalPlan operator, Costs costs) {
    Optional<Join> changeable = NestedLoops.changeable(operator);
    Optional<Overlap> found = changeable.flatMap(Overlap::in);
    if (found.isEmpty() || Failures.defersFailure(operator)) {
      return Optional.empty();
    }
    Join join = changeable.orElseThrow();
    Overlap overlap = found.get();
    boolean isDirect =
        Stream.of(true, false)
            .allMatch(left -> overlap.of(left).isPoint() || !isPreserved(join, left));
    Optional<Choice> chosen =
        isForced()
            ? Bins.of(FORCED_SAMPLE).map(bins -> new Choice(bins.withPerStretch(2), true, true))
            : choose(join, overlap, isDirect, costs);
    return chosen.flatMap(
        choice ->
            (isDirect
                    ? Optional.<LogicalPlan>of(byBins(join, choice))
                    : PreservedSides.rebuilt(spark, join, inner -> byBins(inner, choice)))
                .map(
                    joined -> {
                      announce(
                          "join by " + choice.bins.count() + " bins",
                          "Spark would test far more pairs of rows");
                      return Plans.project(Plans.output(operator), joined);
                    }));
  }

  /** A semi join gives a left row once, so it too would show the copies. */
  private static boolean isPreserved(Join join, boolean left) {
    return JoinTypes.isOptional(join, !left) || (left && JoinTypes.testsExistence(join));
  }

  private Optional<Choice> choose(Join join, Overlap overlap, boolean isDirect, Costs costs) {
    Estimates estimates = costs.estimates();
    Optional<EquiJoin> keyed = EquiJoin.of(join);
    if (EquiJoin.hasKey(join)
        ? keyed.isEmpty() || !costs.mayRepay(join, Costs.SHUFFLE)
        : NestedLoops.isCheap(join, 1, costs)) {
      return Optional.empty();
    }
    double left = estimates.rows(join.left()).value();
    double right = estimates.rows(join.right()).value();
    double selectivity =
        keyed
            .map(
                it ->
                    estimates
                        .selectivity(
                            join.left(),
                            it.leftKey().expressions(),
                            join.right(),
                            it.rightKey().expressions())
                        .value())
            .orElse(1.0);
    double before =
        left * right * selectivity * (keyed.isPresent() ? Costs.MATCH : Costs.PAIR)
            + left * costs.join(join, true)
            + right * costs.join(join, false);
    double rejoining = isDirect ? 0 : (left + right) * 2 * Costs.SHUFFLE;
    boolean byLeft = overlap.left().isPoint() || (!overlap.right().isPoint() && left >= right);
    return estimates
        .sampleOf(JoinTypes.side(join, byLeft), overlap.of(byLeft).low())
        .flatMap(Bins::of)
        .flatMap(
            coarse -> {
              BinPlanner planner =
                  new BinPlanner(
                      side(join, overlap, true, coarse, estimates),
                      side(join, overlap, false, coarse, estimates),
                      selectivity);
              return planner
                  .best(coarse)
                  .filter(
                      bins -> MARGIN * (planner.cost(bins) + rejoining) + costs.stage() < before)
                  .map(
                      bins ->
                          new Choice(
                              bins,
                              planner.left().isBroadcast(bins.count()),
                              planner.right().isBroadcast(bins.count())));
            });
  }

  private BinPlanner.Side side(
      Join join, Overlap overlap, boolean left, Bins bins, Estimates estimates) {
    LogicalPlan plan = JoinTypes.side(join, left);
    Overlap.Interval interval = overlap.of(left);
    double binsToBroadcast = 0;
    if (Broadcasts.isChosen(join, left, conf())) {
      binsToBroadcast = interval.isPoint() ? Double.POSITIVE_INFINITY : binsThatFit(plan);
    }
    return new BinPlanner.Side(
        estimates.rows(plan).value(),
        interval.isPoint() ? 0 : meanWidth(plan, interval, bins, estimates),
        binsToBroadcast,
        JoinHints.strategy(join, left).isPresent());
  }

  /** A sample can miss the long intervals, so the limit must hold if each covers every bin. */
  private double binsThatFit(LogicalPlan side) {
    double copies = NestedLoops.copiesThatFit(spark, side);
    return Double.isNaN(copies) ? 0 : copies - 1;
  }

  /** Returns NaN unless both ends are in the sample of one table. */
  private static double meanWidth(
      LogicalPlan side, Overlap.Interval interval, Bins bins, Estimates estimates) {
    double[] low = estimates.sampleOf(side, interval.low()).orElse(new double[0]);
    double[] high = estimates.sampleOf(side, interval.high()).orElse(new double[0]);
    return IntStream.range(0, low.length == high.length ? low.length : 0)
        .mapToDouble(
            at ->
                Math.abs(
                    (Double.isNaN(high[at]) ? 1 : bins.shareBelow(high[at]))
                        - (Double.isNaN(low[at]) ? 0 : bins.shareBelow(low[at]))))
        .average()
        .orElse(Double.NaN);
  }

  private static Join byBins(Join join, Choice choice) {
    Overlap overlap = Overlap.in(join).orElseThrow();
    Binned left = binned(join.left(), overlap.left(), choice.bins);
    Binned right = binned(join.right(), overlap.right(), choice.bins);
    List<Expression> conjuncts = new ArrayList<>(List.of(new EqualTo(left.bin, right.bin)));
    if (!overlap.left().isPoint() && !overlap.right().isPoint()) {
      conjuncts.add(
          new EqualTo(
              left.bin,
              CaseClass.GREATEST.create(Scala.seq(List.of(left.firstBin, right.firstBin)))));
    }
    Join joined =
        Rewrites.joinLike(
            join, left.plan, right.plan, Rewrites.concat(conjuncts, Rewrites.conjunctsOf(join)));
    for (boolean side : List.of(true, false)) {
      if (!(side ? choice.leftFits : choice.rightFits) && !overlap.of(side).isPoint()) {
        joined = JoinHints.with(joined, side, JoinHints.of(NO_BROADCAST_HASH$.MODULE$));
      }
    }
    return joined;
  }

  /** A null end is open. An interval that ends before it starts can still lie within another. */
  private static Binned binned(LogicalPlan side, Overlap.Interval interval, Bins bins) {
    Alias low = Expressions.alias(interval.low(), "low");
    Alias high =
        Expressions.alias(
            Expressions.coalesce(interval.high(), Expressions.literal(Double.POSITIVE_INFINITY)),
            "high");
    Alias lowBin = Expressions.alias(bins.binOf(low.toAttribute()), "bin");
    Alias highBin = Expressions.alias(bins.binOf(high.toAttribute()), "bin");
    LogicalPlan ends =
        Rewrites.withColumns(
            List.of(lowBin, highBin), Rewrites.withColumns(List.of(low, high), side));
    if (interval.isPoint()) {
      return new Binned(ends, lowBin.toAttribute(), lowBin.toAttribute());
    }
    Attribute bin = Expressions.newColumn("bin", DataTypes.IntegerType);
    Expression all =
        (Expression) new Sequence(lowBin.toAttribute(), highBin.toAttribute()).withTimeZone("UTC");
    return new Binned(
        CaseClass.GENERATE.create(
            new Explode(all),
            Scala.seq(List.of()),
            false,
            Option.empty(),
            Scala.seq(List.of(bin)),
            ends),
        bin,
        CaseClass.LEAST.create(Scala.seq(List.of(lowBin.toAttribute(), highBin.toAttribute()))));
  }
}
