package dev.tuned.diagnose;

import dev.tuned.internal.diagnose.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * What changed between two runs. Findings are paired by rule and line of code, and then by rule
 * alone, since an edit moves lines.
 */
public record Comparison(Report before, Report after) {

  /** Returns the later run's time over the earlier's: under 1 is faster. */
  public double timeRatio() {
    return ratio(before.totals().time().toMillis(), after.totals().time().toMillis());
  }

  /** Returns the later run's shuffle bytes over the earlier's. */
  public double shuffleRatio() {
    return ratio(before.totals().shuffled().bytes(), after.totals().shuffled().bytes());
  }

  /** Returns the later run's spill over the earlier's: 1 if neither spilled. */
  public double spillRatio() {
    return ratio(before.totals().spilled().bytes(), after.totals().spilled().bytes());
  }

  /** Returns the later run's {@link Totals#skew} over the earlier's. */
  public double skewRatio() {
    return after.totals().skew() / before.totals().skew();
  }

  /** Returns the findings that only the later run has. */
  public List<Finding> gained() {
    return unpaired(after.findings(), before.findings());
  }

  /** Returns the findings that only the earlier run has. */
  public List<Finding> cleared() {
    return unpaired(before.findings(), after.findings());
  }

  /** Returns the changes, one a line. */
  @Override
  public String toString() {
    List<String> lines = new ArrayList<>();
    lines.add(change("Time", totals -> Words.time(totals.time()), timeRatio()));
    lines.add(change("Shuffle", Totals::shuffled, shuffleRatio()));
    lines.add(change("Spill", Totals::spilled, spillRatio()));
    lines.add(change("Skew", totals -> Words.format("%.1f", totals.skew()), skewRatio()));
    cleared().forEach(finding -> lines.add(Words.oneLine("Cleared: " + finding.headline())));
    gained().forEach(finding -> lines.add(Words.oneLine("Gained: " + finding.headline())));
    if (!before.complete() || !after.complete()) {
      lines.add("A report is incomplete, so these may be off: see its gaps().");
    }
    return String.join("\n", lines);
  }

  private String change(String name, Function<Totals, Object> figure, double ratio) {
    return Words.format(
        "%s: %s -> %s%s",
        name,
        figure.apply(before.totals()),
        figure.apply(after.totals()),
        Double.isFinite(ratio) && ratio != 1 ? Words.format(" (%+.0f%%)", 100 * (ratio - 1)) : "");
  }

  private static double ratio(long before, long after) {
    return before == after ? 1 : (double) after / before;
  }

  private static List<Finding> unpaired(List<Finding> findings, List<Finding> others) {
    List<Finding> left = new ArrayList<>(findings);
    List<Finding> partners = new ArrayList<>(others);
    removePairs(left, partners, finding -> List.of(finding.rule(), finding.codeLine()));
    removePairs(left, partners, Finding::rule);
    return List.copyOf(left);
  }

  private static void removePairs(
      List<Finding> left, List<Finding> partners, Function<Finding, Object> key) {
    for (Finding finding : List.copyOf(left)) {
      int partner = partners.stream().map(key).toList().indexOf(key.apply(finding));
      if (partner >= 0) {
        partners.remove(partner);
        left.remove(finding);
      }
    }
  }
}
