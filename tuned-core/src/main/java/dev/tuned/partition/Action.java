package dev.tuned.partition;

import java.util.OptionalInt;

/** What is done to a Dataset's partitions. */
public enum Action {
  /** Nothing. */
  LEAVE,
  /** Neighbours are joined, with no shuffle. */
  COALESCE,
  /** A shuffle to a count that is worked out beforehand. */
  SHUFFLE,
  /** A shuffle whose partitions AQE sizes at run time. */
  REBALANCE;

  String describe(OptionalInt partitions) {
    return this == LEAVE || partitions.isEmpty() ? name() : name() + " to " + partitions.getAsInt();
  }
}
