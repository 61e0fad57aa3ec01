package dev.tuned.cache;

import dev.tuned.size.DataSize;
import java.util.List;

/**
 * What a scope has done so far. It stays readable after the scope has closed.
 *
 * @param stored the most that was stored at one time, in memory and on disk
 * @param hits how often a query read the stored rows, counting the one that stored them
 * @param warnings what the scope could not do, and signs that it was used amiss
 */
public record CacheReport(
    CacheDecision decision, DataSize stored, int hits, List<String> warnings) {

  /** Copies the warnings. */
  public CacheReport {
    warnings = List.copyOf(warnings);
  }

  /** Returns the report in one line. */
  @Override
  public String toString() {
    String line = decision.summary() + "; " + stored + " stored, " + hits + " hits.";
    return warnings.isEmpty() ? line : line + " " + String.join(" ", warnings);
  }
}
