package dev.tuned.internal.join;

import static dev.tuned.internal.join.SideProfile.SHUFFLE;
import static dev.tuned.internal.join.SideProfile.SHUFFLE_READ;

import dev.tuned.internal.cost.JoinMemory;
import dev.tuned.internal.join.JoinFacts.BroadcastCheck;
import dev.tuned.internal.join.Routes.Isolated;
import dev.tuned.internal.join.Routes.RuntimeFilter;
import dev.tuned.internal.join.Routes.Salted;
import dev.tuned.internal.join.filter.BloomFilters;
import dev.tuned.size.DataSize;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Picks routes by cost. Costs are core time, in the units of {@link SideProfile}. */
final class JoinPlanner {
  static final Routes BROADCAST_BY_SPARK = Routes.plain("Spark broadcasts one side by itself");

  static final double MIN_BYTES = 64 << 20;
  private static final double MIN_PAIRS = 2e7;
  static final double MIN_PARTNERS_TO_EXPLODE = 8;
  private static final double PAIR = 0.1;
  private static final double PROBE = 0.3;
  private static final double SALTING_OVERHEAD = 1.25;
  private static final double MIN_GAIN = 1.1;
  private static final int MAX_ISOLATED_KEYS = 4096;
  private static final int MAX_SALTED_KEYS = 64;
  static final int FEW_KEYS = 10;

  /** More than a few keys make the filter dearer, which this share of the rows repays. */
  static final double MIN_TAIL_SHARE = 0.03;

  private final JoinFacts facts;
  private final BroadcastCheck check;
  private final List<String> reasons = new ArrayList<>();
  private final Set<Long> routed = new HashSet<>();

  private JoinPlanner(JoinFacts facts, BroadcastCheck check) {
    this.facts = facts;
    this.check = check;
  }

  static Routes plan(JoinFacts facts, BroadcastCheck check) {
    return new JoinPlanner(facts, check).plan();
  }

  /** Returns whether inputs of so many rows could hold enough work for any route to pay. */
  static boolean mayPay(double leftRows, double rightRows) {
    return leftRows * rightRows >= MIN_PAIRS || leftRows + rightRows >= MIN_BYTES / 1024;
  }

  private Routes plan() {
    Salted salted = explodingKeys();
    if (salted.isEmpty()) {
      Optional<Routes> simple = withNoShuffleToMend();
      if (simple.isPresent()) {
        return simple.get();
      }
    }
    List<Isolated> isolated = largerFirst().flatMap(side -> isolate(side).stream()).toList();
    if (salted.isEmpty() && isolated.isEmpty()) {
      salted =
          largerFirst()
              .map(this::stragglers)
              .filter(it -> !it.isEmpty())
              .findFirst()
              .orElse(salted);
    }
    if (reasons.isEmpty()) {
      return Routes.plain(whyNothingPays());
    }
    Optional<RuntimeFilter> runtimeFilter =
        isolated.stream().findFirst().flatMap(this::runtimeFilter);
    return new Routes(
        Optional.empty(), isolated, salted, runtimeFilter, String.join("; ", reasons));
  }

  private Optional<Routes> withNoShuffleToMend() {
    if (isBroadcastBySpark()) {
      return Optional.of(BROADCAST_BY_SPARK);
    }
    if (facts.bytes() < MIN_BYTES) {
      return Optional.of(Routes.plain("about " + size(facts.bytes()) + " is too little to matter"));
    }
    return facts
        .type()
        .copyableSides()
        .filter(this::isWorthBroadcasting)
        .filter(check::wholeFits)
        .findFirst()
        .map(
            side ->
                Routes.broadcast(
                    side,
                    "the "
                        + side
                        + " side is "
                        + size(facts.on(side).bytes())
                        + " decoded, which fits"));
  }

  private boolean isBroadcastBySpark() {
    return facts.type().copyableSides().anyMatch(side -> facts.on(side).broadcastBySpark());
  }

  private boolean isWorthBroadcasting(Side side) {
    SideProfile small = facts.on(side);
    return small.sized()
        && small.isRepeatable()
        && tableBytes(side, small.rows()) <= facts.broadcastLimit().bytes()
        && facts.on(side.other()).rows() >= 4 * small.rows();
  }

  /** Finds the keys whose pairs would keep one task busy long after the others. */
  private Salted explodingKeys() {
    if (facts.type().onlyFilters() && !facts.otherConditions()) {
      return Salted.NONE;
    }
    var left = facts.on(Side.LEFT).keys();
    var right = facts.on(Side.RIGHT).keys();
    Map<Long, Double> pairs = new HashMap<>();
    left.frequent()
        .forEach(
            (key, rows) -> {
              if (Math.min(rows, right.rowsOf(key)) >= MIN_PARTNERS_TO_EXPLODE) {
                pairs.put(key, rows * right.rowsOf(key));
              }
            });
    double pairCost = PAIR * (facts.on(Side.LEFT).rowBytes() + facts.on(Side.RIGHT).rowBytes());
    double allPairs = pairs.values().stream().mapToDouble(Double::doubleValue).sum();
    double shuffle = SHUFFLE * facts.bytes();
    double work = allPairs + shuffle / pairCost;
    if (isBroadcastBySpark() && allPairs * pairCost < 10 * shuffle) {
      return Salted.NONE;
    }
    Map<Long, Both<Integer>> grids = new HashMap<>();
    pairs.entrySet().stream()
        .filter(key -> key.getValue() >= Math.max(MIN_PAIRS, work / facts.cores() / 2))
        .sorted(Map.Entry.<Long, Double>comparingByValue().reversed())
        .limit(MAX_SALTED_KEYS)
        .forEach(
            key ->
                Grids.of(facts, key.getKey(), cells(key.getValue() / work))
                    .ifPresent(grid -> grids.put(key.getKey(), grid)));
    if (grids.isEmpty() || facts.cores() == 1) {
      return Salted.NONE;
    }
    routed.addAll(grids.keySet());
    double hotPairs =
        grids.keySet().stream().mapToDouble(key -> left.rowsOf(key) * right.rowsOf(key)).sum();
    reasons.add(
        String.format(
            Locale.ROOT,
            "%s hot on both sides would give about %,.0f rows",
            keys(grids.size()),
            hotPairs));
    return new Salted(grids, Set.of(), facts.partitions());
  }

  private Optional<Isolated> isolate(Side side) {
    SideProfile hot = facts.on(side);
    List<Long> keys = keysToIsolate(side);
    double nulls = facts.keptNulls(side) >= hot.rows() / 100 ? facts.keptNulls(side) : 0;
    double rows = nulls + rowsOf(side, keys);
    double saved = (SHUFFLE - PROBE) * rows * hot.rowBytes() + stragglerCost(side);
    double spent =
        hot.rereadCost() + (keys.isEmpty() ? 0 : 2 * facts.on(side.other()).rereadCost());
    if (!facts.isRepeatable()
        || rows == 0
        || saved < MIN_GAIN * spent + 0.05 * SHUFFLE * facts.bytes()) {
      return Optional.empty();
    }
    if (!keys.isEmpty() && !check.keysFit(side.other(), Set.copyOf(keys))) {
      return Optional.empty();
    }
    routed.addAll(keys);
    String which =
        keys.isEmpty() ? "null keys" : keys(keys.size()) + (nulls > 0 ? " and null" : "");
    reasons.add(
        share(rows, side)
            + " have "
            + which
            + (keys.isEmpty()
                ? ", which need no shuffle"
                : ", whose few partners fit a broadcast"));
    return Optional.of(new Isolated(side, Set.copyOf(keys), nulls > 0));
  }

  /** Takes the hottest keys while their partners fit, and only a few if those are nearly all. */
  private List<Long> keysToIsolate(Side side) {
    if (facts.otherConditions() && !facts.type().canCopy(side.other())) {
      return List.of();
    }
    var partners = facts.on(side.other()).keys();
    List<Long> keys = new ArrayList<>();
    double partnerRows = 0;
    for (var key : facts.on(side).keys().frequent().entrySet()) {
      double its = partners.rowsOf(key.getKey());
      if (!routed.contains(key.getKey())
          && keys.size() < MAX_ISOLATED_KEYS
          && key.getValue() >= 16 * its
          && 2 * tableBytes(side.other(), partnerRows + its) <= facts.broadcastLimit().bytes()) {
        keys.add(key.getKey());
        partnerRows += its;
      }
    }
    List<Long> few = keys.subList(0, Math.min(keys.size(), FEW_KEYS));
    double rows = facts.on(side).rows();
    if (rowsOf(side, keys) < rows / 100) {
      return List.of();
    }
    return rowsOf(side, keys) - rowsOf(side, few) < MIN_TAIL_SHARE * rows ? few : keys;
  }

  /** Salting moves no fewer bytes, so it pays only against a straggler that AQE will not split. */
  private Salted stragglers(Side side) {
    double shuffle = SHUFFLE * facts.bytes();
    if (shuffle + stragglerCost(side) < MIN_GAIN * SALTING_OVERHEAD * shuffle) {
      return Salted.NONE;
    }
    SideProfile hot = facts.on(side);
    double least = facts.bytes() / hot.rowBytes() / facts.cores() / 2;
    Map<Long, Both<Integer>> grids = new HashMap<>();
    hot.keys()
        .frequent()
        .forEach(
            (key, rows) -> {
              if (rows >= least && grids.size() < MAX_SALTED_KEYS && facts.canCopy(side.other())) {
                Grids.splitting(side, cells(rows / hot.rows()), facts)
                    .ifPresent(grid -> grids.put(key, grid));
              }
            });
    boolean nulls = facts.keptNulls(side) >= least;
    Salted salted = new Salted(grids, nulls ? Set.of(side) : Set.of(), facts.partitions());
    if (!salted.isEmpty()) {
      double rows = rowsOf(side, grids.keySet()) + (nulls ? facts.keptNulls(side) : 0);
      reasons.add(
          share(rows, side)
              + " have "
              + keys(grids.size() + (nulls ? 1 : 0))
              + " that AQE will not split");
    }
    return salted;
  }

  /** Returns the core time lost while the others wait for the task with the side's hottest key. */
  private double stragglerCost(Side side) {
    SideProfile hot = facts.on(side);
    double top = hot.keys().topRows();
    double bytes = Math.max(top, facts.keptNulls(side)) * hot.rowBytes();
    boolean aqeSplits =
        bytes > facts.aqeSplitsAbove()
            && facts.type().canCopy(side.other())
            && !facts.on(side.other()).grouped();
    return aqeSplits ? 0 : SHUFFLE_READ * Math.max(0, bytes * facts.cores() - facts.bytes());
  }

  /** Once the hot rows are gone, most of the other side may have nothing left to match. */
  private Optional<RuntimeFilter> runtimeFilter(Isolated route) {
    Side side = route.hot().other();
    SideProfile hot = facts.on(route.hot());
    SideProfile partners = facts.on(side);
    double cold = hot.rows() - hot.keys().nullRows() - rowsOf(route.hot(), route.keys());
    double saved = SHUFFLE * (partners.rows() - cold) * partners.rowBytes();
    double spent = hot.rereadCost() * Math.min(1, 16 / hot.rowBytes()) + PROBE * partners.bytes();
    return !facts.type().keepsUnmatched(side)
            && facts.cannotFail()
            && cold <= BloomFilters.MOST_ITEMS
            && saved > 2 * spent
        ? Optional.of(new RuntimeFilter(side, (long) cold))
        : Optional.empty();
  }

  private String whyNothingPays() {
    Side side = largerFirst().findFirst().orElseThrow();
    double top = facts.on(side).keys().topRows();
    double rows = Math.max(top, facts.keptNulls(side));
    if (rows < facts.on(side).rows() / 100) {
      return "no key has even 1% of the rows";
    }
    return share(rows, side)
        + " have the hottest key, but "
        + (facts.isRepeatable()
            ? "a second read would cost more than it saves"
            : "a side cannot safely be read twice")
        + ", and so would salting";
  }

  private Stream<Side> largerFirst() {
    return Arrays.stream(Side.values())
        .sorted(Comparator.comparingDouble(side -> -facts.on(side).bytes()));
  }

  /** Several cells a core, so that hashing them onto partitions comes out even. */
  private int cells(double shareOfWork) {
    return (int) Math.max(2, Math.min(1024, Math.ceil(shareOfWork * 8 * facts.cores())));
  }

  private double tableBytes(Side side, double rows) {
    return rows * (facts.on(side).rowBytes() + JoinMemory.BYTES_PER_ENTRY);
  }

  private double rowsOf(Side side, Collection<Long> keys) {
    return keys.stream().mapToDouble(facts.on(side).keys()::rowsOf).sum();
  }

  private String share(double rows, Side side) {
    return String.format(
        Locale.ROOT,
        "%.0f%% of about %,.0f %s rows",
        100 * rows / facts.on(side).rows(),
        facts.on(side).rows(),
        side);
  }

  private static String keys(int count) {
    return count == 1 ? "1 key" : count + " keys";
  }

  private static DataSize size(double bytes) {
    return DataSize.ofBytes((long) bytes);
  }
}
