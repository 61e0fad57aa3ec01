package dev.tuned;

/**
 * The front door. Every helper returns plain Spark's rows, and becomes the plain Spark call under
 * {@code --conf spark.tuned.enabled=false}.
 */
public final class Tuned {
  private Tuned() {}

  // Session

  // Joins

  // Sizes, partitions and files

  // Caching

  // Diagnostics
}
