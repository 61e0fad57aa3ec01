package dev.tuned.internal.join;

import dev.tuned.size.DataSize;
import java.util.Set;

/**
 * All that the planners decide from.
 *
 * @param broadcastLimit the largest hash table to broadcast; zero if broadcasts are turned off
 * @param aqeSplitsAbove the decoded size from which AQE splits a partition by itself
 * @param cannotFail whether nothing in either side can fail, so that dropping rows hides no error
 */
record JoinFacts(
    JoinType type,
    boolean otherConditions,
    Both<SideProfile> sides,
    int cores,
    DataSize broadcastLimit,
    double aqeSplitsAbove,
    boolean cannotFail) {

  /** The exact check that comes before any broadcast. */
  interface BroadcastCheck {
    boolean wholeFits(Side side);

    boolean keysFit(Side side, Set<Long> keys);
  }

  SideProfile on(Side side) {
    return sides.on(side);
  }

  double bytes() {
    return sides.left().bytes() + sides.right().bytes();
  }

  boolean isRepeatable() {
    return sides.left().isRepeatable() && sides.right().isRepeatable();
  }

  /** Copying a side that the join preserves takes a second pass, to find its unmatched rows. */
  boolean canCopy(Side side) {
    return type.canCopy(side) || isRepeatable();
  }

  /** Null keys matter only where they are kept; elsewhere Spark drops them at the scan. */
  double keptNulls(Side side) {
    return type.keepsUnmatched(side) ? on(side).keys().nullRows() : 0;
  }

  /** Returns the number of partitions for a shuffle that AQE must not merge. */
  int partitions() {
    return (int) Math.min(2000, Math.max(Math.max(16, 4 * cores), bytes() / (64 << 20)));
  }
}
