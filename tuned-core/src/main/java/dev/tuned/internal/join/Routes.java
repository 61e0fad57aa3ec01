package dev.tuned.internal.join;

import dev.tuned.decision.Decision;
import dev.tuned.join.JoinStrategy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Which way each key goes. Keys that no route names are shuffled as usual.
 *
 * @param broadcast a side to broadcast whole, in which case there is no other route
 * @param runtimeFilter a side whose shuffled rows first pass a Bloom filter of the other side's
 *     keys
 */
record Routes(
    Optional<Side> broadcast,
    List<Isolated> isolated,
    Salted salted,
    Optional<RuntimeFilter> runtimeFilter,
    String reason)
    implements Decision {

  /** Keys that are hot on one side, whose partners on the other are broadcast. */
  record Isolated(Side hot, Set<Long> keys, boolean nulls) {}

  /**
   * Keys that are spread over a grid of tasks.
   *
   * @param keys for each key, into how many parts each side's rows are split
   * @param nulls the sides whose null keys are spread too, which needs no copies
   */
  record Salted(Map<Long, Both<Integer>> keys, Set<Side> nulls, int partitions) {
    static final Salted NONE = new Salted(Map.of(), Set.of(), 0);

    boolean isEmpty() {
      return keys.isEmpty() && nulls.isEmpty();
    }

    /** Returns whether a side's rows are told apart, and so need a salt. */
    boolean splits(Side side) {
      return nulls.contains(side) || copies(side.other());
    }

    boolean copiesPreservedSide(JoinType type) {
      return Stream.of(Side.values()).anyMatch(side -> copies(side) && !type.canCopy(side));
    }

    boolean copies(Side side) {
      return keys.values().stream().anyMatch(parts -> parts.on(side.other()) > 1);
    }
  }

  record RuntimeFilter(Side side, long otherKeys) {}

  static Routes plain(String reason) {
    return new Routes(Optional.empty(), List.of(), Salted.NONE, Optional.empty(), reason);
  }

  static Routes broadcast(Side side, String reason) {
    return new Routes(Optional.of(side), List.of(), Salted.NONE, Optional.empty(), reason);
  }

  static Routes isolate(List<Isolated> isolated, String reason) {
    return new Routes(Optional.empty(), isolated, Salted.NONE, Optional.empty(), reason);
  }

  static Routes salt(Salted salted, String reason) {
    return new Routes(Optional.empty(), List.of(), salted, Optional.empty(), reason);
  }

  JoinStrategy strategy() {
    if (!salted.isEmpty()) {
      return JoinStrategy.SALT;
    }
    if (!isolated.isEmpty()) {
      return JoinStrategy.ISOLATE;
    }
    return broadcast.isPresent() ? JoinStrategy.BROADCAST : JoinStrategy.PLAIN;
  }

  int hotKeys() {
    boolean nulls = !salted.nulls().isEmpty() || isolated.stream().anyMatch(Isolated::nulls);
    return salted.keys().size()
        + isolated.stream().mapToInt(route -> route.keys().size()).sum()
        + (nulls ? 1 : 0);
  }

  boolean readsTwice(JoinType type) {
    return !isolated.isEmpty()
        || salted.copiesPreservedSide(type)
        || broadcast.filter(side -> !type.canCopy(side)).isPresent();
  }

  @Override
  public String helper() {
    return "saltedJoin";
  }

  @Override
  public String choice() {
    return strategy().name();
  }
}
