package dev.tuned.internal.join;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.join.JoinFacts.BroadcastCheck;
import dev.tuned.internal.join.Routes.Isolated;
import dev.tuned.internal.join.Routes.Salted;
import dev.tuned.join.JoinStrategy;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Plans a join whose strategy, or whose hot keys, the caller has named. Cost plays no part. */
record DirectedPlanner(
    JoinFacts facts, BroadcastCheck check, Side hot, Set<Long> keys, boolean nulls) {
  private static final int MIN_CELLS = 16;
  private static final double HOT_SHARE = 0.05;
  private static final int MAX_KEYS = 20;

  /** Takes the most frequent key as hot whatever its size, and any other with a real share. */
  static DirectedPlanner withMeasuredKeys(JoinFacts facts, BroadcastCheck check) {
    Side hot = topRows(facts, Side.RIGHT) > topRows(facts, Side.LEFT) ? Side.RIGHT : Side.LEFT;
    var counts = facts.on(hot).keys();
    Set<Long> keys = new HashSet<>();
    counts
        .frequent()
        .forEach(
            (key, rows) -> {
              if (keys.isEmpty()
                  || (rows >= Math.max(2, HOT_SHARE * counts.rows()) && keys.size() < MAX_KEYS)) {
                keys.add(key);
              }
            });
    return new DirectedPlanner(facts, check, hot, keys, counts.nullRows() > 0);
  }

  /** Takes the named keys to be hot on the side with more rows. */
  static DirectedPlanner withKeys(
      JoinFacts facts, BroadcastCheck check, Set<Long> keys, boolean nulls) {
    Side hot =
        facts.on(Side.RIGHT).rows() > facts.on(Side.LEFT).rows() && facts.on(Side.LEFT).rows() > 0
            ? Side.RIGHT
            : Side.LEFT;
    return new DirectedPlanner(facts, check, hot, keys, nulls);
  }

  private static double topRows(JoinFacts facts, Side side) {
    double top = facts.on(side).keys().topRows();
    return Math.max(top, facts.keptNulls(side));
  }

  /** Returns the best way that is right for these keys. */
  Routes plan(String reason) {
    if (keys.isEmpty() && !spreadsNulls()) {
      return Routes.plain("no key is known to be hot");
    }
    boolean broadcasts = facts.broadcastLimit().bytes() > 0 || keys.isEmpty();
    return (broadcasts && facts.isRepeatable() ? isolate(reason) : Optional.<Routes>empty())
        .or(() -> salt(reason))
        .orElse(
            Routes.plain(
                "a full join cannot be split when a side might give other rows if read twice"));
  }

  /** Returns the routes of the forced strategy, or throws if it cannot be right. */
  Routes plan(JoinStrategy forced) {
    String reason = "the caller forced it";
    return switch (forced) {
      case PLAIN -> Routes.plain(reason);
      case BROADCAST -> broadcast(reason);
      case ISOLATE -> {
        requireRepeatable(forced);
        yield isolate(reason).orElseThrow(() -> tooLarge("the hot keys' partners"));
      }
      case SALT -> {
        if (facts.type() == JoinType.FULL_OUTER && !keys.isEmpty()) {
          requireRepeatable(forced);
        }
        yield salt(reason).orElseThrow();
      }
    };
  }

  private Routes broadcast(String reason) {
    if (facts.type() == JoinType.FULL_OUTER) {
      requireRepeatable(JoinStrategy.BROADCAST);
    }
    return Stream.of(Side.RIGHT, Side.LEFT)
        .filter(side -> facts.type().canCopy(side) || facts.type() == JoinType.FULL_OUTER)
        .sorted(Comparator.comparingDouble(side -> facts.on(side).bytes()))
        .filter(check::wholeFits)
        .findFirst()
        .map(side -> Routes.broadcast(side, reason))
        .orElseThrow(() -> tooLarge("a whole side"));
  }

  private Optional<Routes> isolate(String reason) {
    return keys.isEmpty() || check.keysFit(hot.other(), keys)
        ? Optional.of(Routes.isolate(List.of(new Isolated(hot, keys, spreadsNulls())), reason))
        : Optional.empty();
  }

  private Optional<Routes> salt(String reason) {
    int cells = Math.max(MIN_CELLS, 2 * facts.cores());
    Map<Long, Both<Integer>> grids = new HashMap<>();
    for (long key : keys) {
      boolean counted = facts.on(hot).keys().frequent().containsKey(key);
      Optional<Both<Integer>> grid =
          (counted ? Optional.<Both<Integer>>empty() : Grids.splitting(hot, cells, facts))
              .or(() -> Grids.of(facts, key, cells));
      if (grid.isEmpty()) {
        return Optional.empty();
      }
      grids.put(key, grid.get());
    }
    Set<Side> nullSides = spreadsNulls() ? Set.of(hot) : Set.of();
    return Optional.of(Routes.salt(new Salted(grids, nullSides, facts.partitions()), reason));
  }

  private boolean spreadsNulls() {
    return nulls && facts.type().keepsUnmatched(hot);
  }

  private void requireRepeatable(JoinStrategy forced) {
    for (Side side : Side.values()) {
      checkArgument(
          facts.on(side).isRepeatable(),
          "%s reads the %s side twice here, and the two reads might give different rows. Checkpoint"
              + " that side first, or let Tuned choose the strategy.",
          forced,
          side);
    }
  }

  private static IllegalArgumentException tooLarge(String what) {
    return new IllegalArgumentException(
        "A broadcast of "
            + what
            + " would not safely fit in memory. Use SALT, or let Tuned choose the strategy.");
  }
}
