package dev.tuned.diagnose;

import java.time.Duration;
import java.time.Instant;

/**
 * The application that a report is about.
 *
 * @param start when the application started, or the scope opened
 * @param coreTime the time for which it held each core since then, added up
 */
public record ApplicationSummary(
    String name, String id, String sparkVersion, Instant start, Duration coreTime) {
  /** Stands for the application of a report that names none, such as that of {@code check}. */
  public static final ApplicationSummary UNKNOWN =
      new ApplicationSummary("", "", "", Instant.EPOCH, Duration.ZERO);
}
