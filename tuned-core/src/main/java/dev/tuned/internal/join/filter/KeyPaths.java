package dev.tuned.internal.join.filter;

import com.google.common.collect.ImmutableList;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Failures;
import dev.tuned.internal.plan.JoinTypes;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Origins;
import dev.tuned.internal.plan.Pipeline;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Union;

/**
 * Follows a join's key down one of its sides, through the operators that let a filter on it pass.
 */
final class KeyPaths {
  /**
   * A place that has the key.
   *
   * @param path the index of the child at each step from the top of the query
   * @param above the place that it was reached from
   * @param isEquated whether a join's condition led here from the key's own columns
   */
  record Place(
      LogicalPlan plan,
      List<Expression> key,
      List<Integer> path,
      Optional<Place> above,
      boolean isEquated) {
    Place child(int at, List<Expression> inChild, boolean equated) {
      return new Place(
          Plans.children(plan).get(at),
          inChild,
          ImmutableList.<Integer>builder().addAll(path).add(at).build(),
          Optional.of(this),
          equated);
    }
  }

  private KeyPaths() {}

  /**
   * Returns the scans whose rows matter only if their key does. No row that can fail an operator on
   * the way is dropped, so that errors stay as they are.
   *
   * @param mayEnter tells whether to look into a plan
   */
  static Stream<Place> scans(Place place, Predicate<LogicalPlan> mayEnter) {
    Pipeline pipeline = Pipeline.of(place.plan);
    if (pipeline.readsLeaf()) {
      return Failures.defersFailure(place.plan)
              || pipeline.inline(place.key).stream().anyMatch(Expression::foldable)
          ? Stream.empty()
          : Stream.of(place);
    }
    return mayEnter.test(place.plan) && !Failures.canFailItselfOnOneRow(place.plan)
        ? below(place).flatMap(child -> scans(child, mayEnter))
        : Stream.empty();
  }

  /** Returns the place itself, and each below it that has at least all its keys. */
  static Stream<Place> supersets(Place place) {
    if (place.plan instanceof Union || Pipeline.of(place.plan).readsLeaf()) {
      return Stream.of(place);
    }
    Stream<Place> lower = below(place).filter(it -> !it.isEquated).flatMap(KeyPaths::supersets);
    return place.plan instanceof Project ? lower : Stream.concat(Stream.of(place), lower);
  }

  private static Stream<Place> below(Place place) {
    if (place.plan instanceof Join join) {
      return JoinTypes.isKnown(join)
          ? Stream.of(true, false).flatMap(left -> inSide(place, join, left).stream())
          : Stream.empty();
    }
    if (!(place.plan instanceof Project
        || place.plan instanceof Filter
        || place.plan instanceof Aggregate
        || place.plan instanceof Union)) {
      return Stream.empty();
    }
    List<Origins.Origin> origins = Origins.below(place.plan, place.key);
    return IntStream.range(0, origins.size())
        .mapToObj(at -> place.child(at, origins.get(at).values(), false))
        .filter(child -> isExact(child.key));
  }

  /** An aggregate shows one of the values that it holds equal, so these must be alike in all. */
  static boolean isExact(List<Expression> key) {
    return key.stream()
            .allMatch(
                it ->
                    !it.references().isEmpty()
                        && Keys.groupsExactly(it.dataType())
                        && !Failures.canFail(it))
        && Expressions.columnsOf(key).stream().allMatch(it -> Keys.groupsExactly(it.dataType()));
  }

  /**
   * A filter must only take rows away. One that is dropped from an optional side would come back as
   * nulls, and one from the right of an anti join would let its partner through. Such a new row
   * could meet another that the filter for the opposite side has made.
   */
  private static Optional<Place> inSide(Place place, Join join, boolean left) {
    List<Expression> key = new ArrayList<>();
    for (Expression part : place.key) {
      if (Expressions.isFrom(part, JoinTypes.side(join, left))
          && !JoinTypes.isOptional(join, left)) {
        key.add(part);
      } else if (JoinTypes.isInner(join) || join.joinType().equals(LeftSemi$.MODULE$)) {
        Rewrites.conjunctsOf(join).stream()
            .filter(EqualTo.class::isInstance)
            .map(conjunct -> EquiJoin.keysOf(conjunct, join))
            .filter(pair -> !pair.isEmpty() && pair.get(left ? 1 : 0).semanticEquals(part))
            .findFirst()
            .ifPresent(pair -> key.add(pair.get(left ? 0 : 1)));
      }
    }
    return key.size() == place.key.size() && isExact(key)
        ? Optional.of(place.child(left ? 0 : 1, key, !key.equals(place.key)))
        : Optional.empty();
  }
}
