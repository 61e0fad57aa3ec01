package dev.tuned.internal.join;

import static dev.tuned.internal.plan.Expressions.alias;

import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.join.filter.BloomFilters;
import dev.tuned.internal.join.hash.HashJoins;
import dev.tuned.internal.plan.JoinHints;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Rewrites;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.plans.logical.BROADCAST$;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.HintInfo;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import scala.Option;

/**
 * Builds the plan for a set of routes: a union of joins over disjoint sets of keys. The first
 * branch has the original join's columns, so the operators above resolve on the union. Every join
 * in it has a hint, which keeps the rule from it if Spark optimizes the plan again.
 */
final class JoinRewrite {
  private final SkewedJoin decided;
  private final Routes routes;
  private final JoinType type;
  private final Set<Long> takenKeys = new HashSet<>();
  private final Set<Side> takenNulls = EnumSet.noneOf(Side.class);
  private final List<LogicalPlan> branches = new ArrayList<>();

  JoinRewrite(SkewedJoin decided) {
    this.decided = decided;
    routes = decided.routes();
    type = JoinType.of(decided.join().join());
  }

  LogicalPlan over(Both<LogicalPlan> inputs) {
    routes.broadcast().ifPresentOrElse(side -> addBroadcast(side, inputs), () -> addRoutes(inputs));
    return Rewrites.union(branches);
  }

  private void addRoutes(Both<LogicalPlan> inputs) {
    for (Routes.Isolated route : routes.isolated()) {
      addBroadcast(
          route.hot().other(),
          take(inputs, route.keys(), route.nulls() ? Set.of(route.hot()) : Set.of()));
    }
    Routes.Salted salted = routes.salted();
    SaltedJoin salting = new SaltedJoin(decided);
    boolean needsOwnBranch = salted.copiesPreservedSide(type);
    if (needsOwnBranch) {
      Both<LogicalPlan> rows = take(inputs, salted.keys().keySet(), salted.nulls());
      addCopying(salted::copies, rows, narrowed -> salting.join(rows, narrowed));
    }
    Both<LogicalPlan> rest = Both.of(side -> filteredRest(inputs, side));
    // With the hot keys gone the partitions are even, and seldom need sorting.
    branches.add(
        0,
        salted.isEmpty() || needsOwnBranch
            ? join(rest, type, decided.join().condition(), hashedIfItFits())
            : salting.join(rest, type));
  }

  private JoinHint hashedIfItFits() {
    return new JoinHint(HashJoins.ifItFits(decided.tableLimit()), Option.empty());
  }

  private void addBroadcast(Side copied, Both<LogicalPlan> rows) {
    Both<Option<HintInfo>> hints =
        Both.of(
            side -> side == copied ? JoinHints.of(BROADCAST$.MODULE$) : Option.<HintInfo>empty());
    JoinHint hint = new JoinHint(hints.left(), hints.right());
    addCopying(
        side -> side == copied,
        rows,
        narrowed -> join(rows, narrowed, decided.join().condition(), hint));
  }

  /** A task that holds a copy of a row cannot tell whether the row matched elsewhere. */
  private void addCopying(
      Predicate<Side> copied, Both<LogicalPlan> rows, Function<JoinType, LogicalPlan> joinAs) {
    List<Side> unsure =
        Arrays.stream(Side.values()).filter(copied.and(side -> !type.canCopy(side))).toList();
    if (type.onlyFilters() && !unsure.isEmpty()) {
      branches.add(filtered(Side.LEFT, rows, type));
      return;
    }
    JoinType narrowed = type;
    for (Side side : unsure) {
      narrowed = narrowed.droppingUnmatched(side);
    }
    branches.add(joinAs.apply(narrowed));
    unsure.forEach(side -> branches.add(unmatched(side, rows)));
  }

  private LogicalPlan unmatched(Side kept, Both<LogicalPlan> rows) {
    List<Expression> columns = new ArrayList<>();
    for (Side side : Side.values()) {
      for (Attribute column : Plans.output(rows.on(side))) {
        columns.add(
            side == kept ? column : alias(new Literal(null, column.dataType()), column.name()));
      }
    }
    return Plans.project(columns, filtered(kept, rows, JoinType.LEFT_ANTI));
  }

  /**
   * Runs a semi or anti join. Where only keys count, the other side shrinks to its distinct keys.
   */
  private LogicalPlan filtered(Side kept, Both<LogicalPlan> rows, JoinType how) {
    LogicalPlan others = rows.on(kept.other());
    Expression condition = decided.join().condition();
    if (!decided.join().hasOtherConditions()) {
      List<Alias> keys =
          decided.keys(kept.other()).expressions().stream().map(key -> alias(key, "key")).toList();
      var columns = Scala.seq(keys.stream().map(Alias::toAttribute).toList());
      others = CaseClass.AGGREGATE.create(columns, columns, Plans.project(keys, others));
      condition = decided.keys(kept).matches(Plans.output(others));
    }
    return join(new Both<>(rows.on(kept), others), how, condition, hashedIfItFits());
  }

  static Join join(Both<LogicalPlan> rows, JoinType how, Expression condition, JoinHint hint) {
    return new Join(rows.left(), rows.right(), how.inCatalyst(), Option.apply(condition), hint);
  }

  /** Returns the rows with these keys, which the rest then leaves out. */
  private Both<LogicalPlan> take(Both<LogicalPlan> inputs, Set<Long> keys, Set<Side> nulls) {
    takenKeys.addAll(keys);
    takenNulls.addAll(nulls);
    return Both.of(
        side -> {
          Keys key = decided.keys(side);
          Expression taken = key.isAnyOf(keys);
          return new Filter(
              nulls.contains(side) ? new Or(taken, new IsNull(key.fingerprint())) : taken,
              inputs.on(side));
        });
  }

  private LogicalPlan filteredRest(Both<LogicalPlan> inputs, Side side) {
    LogicalPlan rest = rest(inputs, side);
    return routes
        .runtimeFilter()
        .filter(filter -> filter.side() == side && !type.keepsUnmatched(side))
        .map(
            filter ->
                BloomFilters.mayOccur(
                    decided.keys(side),
                    rest(inputs, side.other()),
                    decided.keys(side.other()),
                    filter.otherKeys()))
        .<LogicalPlan>map(mayOccur -> new Filter(mayOccur, rest))
        .orElse(rest);
  }

  private LogicalPlan rest(Both<LogicalPlan> inputs, Side side) {
    if (takenKeys.isEmpty() && takenNulls.isEmpty()) {
      return inputs.on(side);
    }
    Expression fingerprint = decided.keys(side).fingerprint();
    Expression cold = new Not(decided.keys(side).isAnyOf(takenKeys));
    boolean keepsNulls = type.keepsUnmatched(side) && !takenNulls.contains(side);
    return new Filter(
        keepsNulls
            ? new Or(cold, new IsNull(fingerprint))
            : new And(cold, new IsNotNull(fingerprint)),
        inputs.on(side));
  }
}
