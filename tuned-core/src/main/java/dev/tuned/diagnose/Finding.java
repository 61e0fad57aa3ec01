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
 * @param statement the SQL without its literals, or else the call and its tables; may be empty
 * @param tunedRule the rule that could cure it in {@code Tuned.session()}; empty if there is none,
 *     or if the job ran there already
 */
public record Finding(
    String rule,
    Severity severity,
    Duration cost,
    String evidence,
    String codeLine,
    String remedy,
    int occurrences,
    List<Integer> stages,
    String statement,
    String tunedRule) {
  private static final int MOST_STAGES = 20;

  /** Copies the stages. */
  public Finding {
    stages = stages.stream().distinct().sorted().limit(MOST_STAGES).toList();
  }

  /** Makes a finding that names no statement and no rule of Tuned's. */
  public Finding(
      String rule,
      Severity severity,
      Duration cost,
      String evidence,
      String codeLine,
      String remedy,
      int occurrences,
      List<Integer> stages) {
    this(rule, severity, cost, evidence, codeLine, remedy, occurrences, stages, "", "");
  }

  /** Returns the finding in one line, for a log. */
  @Override
  public String toString() {
    String place = statement.isEmpty() ? "" : ", in " + Words.shorten(statement);
    return Words.oneLine(headline() + place + ": " + evidence + " Fix: " + remedy);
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
    return new Finding(
        rule, other, cost, evidence, codeLine, remedy, occurrences, stages, statement, tunedRule);
  }

  /**
   * For Tuned's own use.
   *
   * @hidden
   */
  public Finding in(String other) {
    return new Finding(
        rule, severity, cost, evidence, codeLine, remedy, occurrences, stages, other, tunedRule);
  }
}
