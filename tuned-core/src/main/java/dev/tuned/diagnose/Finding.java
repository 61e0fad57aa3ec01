package dev.tuned.diagnose;

import dev.tuned.internal.diagnose.Words;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/**
 * One reason why a job is slow.
 *
 * @param rule a stable id, such as {@code skew}
 * @param cost an estimate of the time that it took, for ranking; zero if nothing ran, or if it
 *     costs memory rather than time
 * @param evidence what was measured, in the costliest occurrence
 * @param codeLine the line of user code, such as {@code Orders.java:42}; empty if there is none
 * @param remedy the call or setting that fixes it
 * @param occurrences how often the same line drew it
 * @param stages the ids of the stages concerned, at most 20
 */
public record Finding(
    String rule,
    Severity severity,
    Duration cost,
    String evidence,
    String codeLine,
    String remedy,
    int occurrences,
    List<Integer> stages) {

  private static final int MOST_STAGES = 20;

  /** Copies the stages. */
  public Finding {
    stages = stages.stream().distinct().sorted().limit(MOST_STAGES).toList();
  }

  /** Returns the finding in one line, for a log. */
  @Override
  public String toString() {
    return Words.oneLine(headline() + ": " + evidence + " Fix: " + remedy);
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public String headline() {
    return rule
        + (" (" + severity.name().toLowerCase(Locale.ROOT))
        + (cost.isZero() ? "" : ", about " + Words.time(cost))
        + (occurrences > 1 ? ", " + occurrences + " times)" : ")")
        + (codeLine.isEmpty() ? "" : " at " + codeLine);
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public Finding with(Severity other) {
    return new Finding(rule, other, cost, evidence, codeLine, remedy, occurrences, stages);
  }
}
