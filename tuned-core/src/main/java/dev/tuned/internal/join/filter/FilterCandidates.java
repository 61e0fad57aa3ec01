package dev.tuned.internal.join.filter;

import com.google.common.base.Suppliers;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Lists;
import com.google.common.collect.Multiset;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.cost.Costs;
import dev.tuned.internal.plan.Broadcasts;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Rewrites;
import dev.tuned.internal.plan.Stability;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.stats.estimate.Estimates;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;

/** Finds the runtime filters that would be right in a query, and what each would cost and save. */
final class FilterCandidates {
  /** The saving must be this many times the cost of building and testing the filter. */
  private static final double MARGIN = 1.5;

  /** A filter is sized for this many times the estimated keys. */
  private static final int SPARE_ROOM = 2;

  private static final double FALSE_POSITIVES = 0.03;

  /** A filter on one scan, with the share of its rows that pass and the cost of each above. */
  record Use(KeyPaths.Place scan, double rows, double passing, double costAbove) {
    /** Returns the saving, if other filters leave this share of the scan's rows. */
    double gain(double share) {
      return rows * share * ((1 - passing) * costAbove - MARGIN * Costs.BLOOM);
    }
  }

  /** The keys of one plan, and the scans that they can filter. */
  record Candidate(KeyPaths.Place source, double items, double cost, List<Use> uses) {
    /** Returns the net saving, given the share that other filters leave of each scan. */
    double gain(Map<List<Integer>, Double> shares) {
      return uses.stream()
              .mapToDouble(it -> Math.max(0, it.gain(shares.getOrDefault(it.scan.path(), 1.0))))
              .sum()
          - MARGIN * cost;
    }
  }

  private final SparkSession spark;
  private final Costs costs;
  private final boolean forced;
  private final Supplier<Multiset<LogicalPlan>> copies;
  private final List<Candidate> all = new ArrayList<>();

  private FilterCandidates(SparkSession spark, LogicalPlan query, Costs costs) {
    this.spark = spark;
    this.costs = costs;
    forced = Switches.isForced(spark);
    copies =
        Suppliers.memoize(
            () ->
                HashMultiset.create(
                    Lists.transform(Plans.nodes(query), LogicalPlan::canonicalized)));
  }

  static List<Candidate> in(SparkSession spark, LogicalPlan query, Costs costs) {
    FilterCandidates search = new FilterCandidates(spark, query, costs);
    search.collect(new KeyPaths.Place(query, List.of(), List.of(), Optional.empty(), false));
    return search.all;
  }

  private void collect(KeyPaths.Place place) {
    if (!place.plan().containsPattern(TreePattern.JOIN())) {
      return;
    }
    if (place.plan() instanceof Join join
        && !JoinHints.isMarked(join)
        && !Failures.canFailItselfOnOneRow(join)) {
      // Spark runs equal parts of a query once, which a filter in one of them would undo.
      Predicate<LogicalPlan> mayEnter =
          part ->
              forced
                  || copies.get().count(part.canonicalized())
                      <= copies.get().count(join.canonicalized());
      for (boolean left : List.of(true, false)) {
        if (JoinTypes.dropsUnmatched(join, left) && (forced || mayPay(join, left))) {
          for (List<List<Expression>> key : keysOf(join)) {
            List<KeyPaths.Place> scans = KeyPaths.scans(side(place, key, left), mayEnter).toList();
            KeyPaths.supersets(side(place, key, !left))
                .forEach(source -> weigh(source, scans).ifPresent(all::add));
          }
        }
      }
    }
    for (int at = 0; at < Plans.children(place.plan()).size(); at++) {
      collect(place.child(at, List.of(), false));
    }
  }

  private static KeyPaths.Place side(
      KeyPaths.Place join, List<List<Expression>> pairs, boolean left) {
    return join.child(
        left ? 0 : 1, pairs.stream().map(pair -> pair.get(left ? 0 : 1)).toList(), false);
  }

  /** Returns the whole key and each part of it, as pairs of a left and a right value. */
  private static List<List<List<Expression>>> keysOf(Join join) {
    List<List<Expression>> pairs =
        Rewrites.conjunctsOf(join).stream()
            .filter(EqualTo.class::isInstance)
            .map(conjunct -> EquiJoin.keysOf(conjunct, join))
            .filter(pair -> !pair.isEmpty() && KeyPaths.isExact(pair))
            .toList();
    return Stream.concat(Stream.of(pairs), pairs.stream().map(pair -> List.of(pair)))
        .filter(key -> !key.isEmpty())
        .distinct()
        .toList();
  }

  /**
   * A filter is dearer than a look-up in a broadcast, so it must save a shuffle, or the building of
   * a broadcast. Files that are small enough for one can hold millions of rows.
   */
  private boolean mayPay(Join join, boolean left) {
    LogicalPlan side = JoinTypes.side(join, left);
    if (Broadcasts.isBuildSide(join, left, spark.sessionState().conf())) {
      return costs.mayRepay(side, Costs.BROADCAST / (2 * MARGIN));
    }
    return Stream.concat(Stream.of(join), Plans.nodes(side).stream())
            .anyMatch(
                it ->
                    it instanceof Aggregate
                        || (it instanceof Join other
                            && !Broadcasts.isChosen(other, spark.sessionState().conf())))
        && costs.mayRepay(side, Costs.SHUFFLE / (2 * MARGIN));
  }

  private Optional<Candidate> weigh(KeyPaths.Place source, List<KeyPaths.Place> scans) {
    if (scans.isEmpty()
        || Failures.canFailOnOneRow(source.plan())
        || !Stability.canReadTwice(spark, source.plan(), Expressions.hash(source.key()))) {
      return Optional.empty();
    }
    if (forced) {
      return Optional.of(
          new Candidate(
              source, 0, 0, scans.stream().map(it -> new Use(it, 1, 0, Costs.SHUFFLE)).toList()));
    }
    Estimates estimates = costs.estimates();
    double keys = estimates.distinct(source.plan(), source.key());
    double cost =
        costs.of(source.plan())
            + estimates.rows(source.plan()).value() * Costs.BLOOM
            + 2 * costs.stage();
    List<Use> uses =
        scans.stream().map(scan -> use(scan, source, keys)).filter(it -> it.gain(1) > 0).toList();
    return SPARE_ROOM * keys <= BloomFilters.MOST_ITEMS && Double.isFinite(cost)
        ? Optional.of(new Candidate(source, SPARE_ROOM * keys, cost, uses))
        : Optional.empty();
  }

  private Use use(KeyPaths.Place scan, KeyPaths.Place source, double keys) {
    Estimates estimates = costs.estimates();
    double matching =
        keys * estimates.selectivity(scan.plan(), scan.key(), source.plan(), source.key()).value();
    return new Use(
        scan,
        estimates.rows(scan.plan()).atLeast(),
        Math.min(1, matching + FALSE_POSITIVES),
        costAbove(scan));
  }

  /** The rows above a join are saved by the filter on one of its sides, and count only there. */
  private double costAbove(KeyPaths.Place place) {
    KeyPaths.Place above = place.above().orElseThrow();
    return costs.from(
        place.plan(),
        above.plan(),
        above.key().isEmpty() || place.isEquated() ? 0 : costAbove(above));
  }
}
