package dev.tuned.internal.join;

import static org.apache.spark.sql.functions.not;

import dev.tuned.internal.cost.Memory;
import dev.tuned.internal.join.Routes.Isolated;
import dev.tuned.internal.join.Routes.Salted;
import dev.tuned.internal.join.hash.HashJoins;
import dev.tuned.internal.plan.Columns;
import dev.tuned.internal.plan.EquiJoin;
import dev.tuned.internal.plan.JoinInput;
import dev.tuned.internal.plan.Keys;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Builds the plan for a set of routes: a union of joins over disjoint sets of keys. The first
 * branch has the original join's columns, so the caller's references resolve on the union.
 */
public final class JoinRewrite {
  private final EquiJoin join;
  private final Both<JoinInput> inputs;
  private final JoinType type;
  private final Set<Long> takenKeys = new HashSet<>();
  private final Set<Side> takenNulls = EnumSet.noneOf(Side.class);
  private final List<Dataset<Row>> branches = new ArrayList<>();

  private JoinRewrite(EquiJoin join, Both<JoinInput> inputs) {
    this.join = join;
    this.inputs = inputs;
    type = JoinType.ofSql(join.type());
  }

  public static Dataset<Row> apply(EquiJoin join, Both<JoinInput> inputs, Routes routes) {
    JoinRewrite rewrite = new JoinRewrite(join, inputs);
    routes
        .broadcast()
        .ifPresentOrElse(
            side -> rewrite.addBroadcast(side, Both.of(each -> inputs.on(each).rows())),
            () -> rewrite.addRoutes(routes));
    return join.replacedBy(rewrite.branches.stream().reduce(Dataset::union).orElseThrow());
  }

  private void addRoutes(Routes routes) {
    for (Isolated route : routes.isolated()) {
      addBroadcast(
          route.hot().other(), take(route.keys(), route.nulls() ? Set.of(route.hot()) : Set.of()));
    }
    Salted salted = routes.salted();
    SaltedJoin salting = new SaltedJoin(inputs, join.condition(), salted);
    boolean needsOwnBranch =
        Arrays.stream(Side.values()).anyMatch(side -> salted.copies(side) && !type.canCopy(side));
    if (needsOwnBranch) {
      Both<Dataset<Row>> rows = take(salted.keys().keySet(), salted.nulls());
      addCopying(salted::copies, rows, narrowed -> salting.join(rows, narrowed));
    }
    Both<Dataset<Row>> rest = Both.of(side -> rest(side, routes));
    branches.add(
        0,
        salted.isEmpty() || needsOwnBranch
            ? join(hashedIfTheyFit(rest), type)
            : salting.join(rest, type));
  }

  /** With the hot keys gone the partitions are even, and seldom need sorting. */
  private static Both<Dataset<Row>> hashedIfTheyFit(Both<Dataset<Row>> rows) {
    long limit = Memory.of(rows.left().sparkSession()).hashTableLimit().bytes();
    return Both.of(side -> HashJoins.ifItFits(rows.on(side), limit));
  }

  private void addBroadcast(Side copied, Both<Dataset<Row>> rows) {
    Both<Dataset<Row>> hinted =
        Both.of(side -> side == copied ? rows.on(side).hint("broadcast") : rows.on(side));
    addCopying(side -> side == copied, rows, narrowed -> join(hinted, narrowed));
  }

  /** A task that holds a copy of a row cannot tell whether the row matched elsewhere. */
  private void addCopying(
      Predicate<Side> copied, Both<Dataset<Row>> rows, Function<JoinType, Dataset<Row>> joinAs) {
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

  private Dataset<Row> unmatched(Side kept, Both<Dataset<Row>> rows) {
    Both<List<Column>> columns =
        Both.of(side -> side == kept ? Columns.of(rows.on(side)) : Columns.nulls(rows.on(side)));
    return filtered(kept, rows, JoinType.LEFT_ANTI)
        .select(Columns.concat(columns.left(), columns.right()));
  }

  /**
   * Runs a semi or anti join. Where only keys count, the other side shrinks to its distinct keys.
   */
  private Dataset<Row> filtered(Side kept, Both<Dataset<Row>> rows, JoinType how) {
    Dataset<Row> others = rows.on(kept.other());
    if (join.hasOtherConditions()) {
      return rows.on(kept).join(others, join.condition(), how.name());
    }
    Dataset<Row> keys =
        others.select(keys(kept.other()).columns().toArray(Column[]::new)).distinct();
    return rows.on(kept).join(keys, keys(kept).matches(Columns.of(keys)), how.name());
  }

  private Dataset<Row> join(Both<Dataset<Row>> rows, JoinType how) {
    return rows.left().join(rows.right(), join.condition(), how.name());
  }

  /** Returns the rows with these keys, which the rest then leaves out. */
  private Both<Dataset<Row>> take(Set<Long> keys, Set<Side> nulls) {
    takenKeys.addAll(keys);
    takenNulls.addAll(nulls);
    return Both.of(
        side -> {
          Column taken = keys(side).isAnyOf(keys);
          return inputs
              .on(side)
              .rows()
              .filter(nulls.contains(side) ? taken.or(keys(side).fingerprint().isNull()) : taken);
        });
  }

  private Dataset<Row> rest(Side side, Routes routes) {
    return routes
        .thinned()
        .filter(thinned -> thinned.side() == side)
        .map(
            thinned ->
                rest(side)
                    .filter(
                        BloomFilters.mayOccur(
                            keys(side),
                            rest(side.other()),
                            keys(side.other()),
                            thinned.otherKeys())))
        .orElseGet(() -> rest(side));
  }

  private Dataset<Row> rest(Side side) {
    Dataset<Row> rows = inputs.on(side).rows();
    if (takenKeys.isEmpty() && takenNulls.isEmpty()) {
      return rows;
    }
    Column fingerprint = keys(side).fingerprint();
    Column cold = not(keys(side).isAnyOf(takenKeys));
    boolean keepsNulls = type.keepsUnmatched(side) && !takenNulls.contains(side);
    return rows.filter(
        keepsNulls ? cold.or(fingerprint.isNull()) : cold.and(fingerprint.isNotNull()));
  }

  private Keys keys(Side side) {
    return inputs.on(side).keys();
  }
}
