package dev.tuned;

import dev.tuned.session.SessionBuilder;

/**
 * The front door. Every helper returns plain Spark's rows, and becomes the plain Spark call under
 * {@code --conf spark.tuned.enabled=false}.
 */
public final class Tuned {
  private Tuned() {}

  /** Returns a builder for a session whose settings fit its cores and memory. */
  public static SessionBuilder session() {
    return SessionBuilder.create();
  }

  // Joins

  // Sizes, partitions and files

  // Caching

  // Diagnostics
}
