package dev.tuned.join;

/** A way to run a join. One join may mix them across keys, and is named after the last it uses. */
public enum JoinStrategy {
  /** Spark's own join. */
  PLAIN,
  /** One side is broadcast whole. */
  BROADCAST,
  /**
   * Rows with hot keys meet their few partners in a broadcast, rows with null keys go around the
   * join, and the rest are shuffled. Both sides are read twice.
   */
  ISOLATE,
  /** Each hot key's rows are spread over several tasks, and their partners copied to each. */
  SALT
}
