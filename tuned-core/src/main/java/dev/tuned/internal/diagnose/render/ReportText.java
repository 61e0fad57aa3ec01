package dev.tuned.internal.diagnose.render;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.diagnose.Totals;
import dev.tuned.internal.diagnose.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** A report as a few lines for a log. */
public final class ReportText {
  private static final int MOST_FINDINGS = 10;

  private ReportText() {}

  public static String render(Report report) {
    List<Finding> findings = report.findings();
    List<String> lines = new ArrayList<>();
    lines.add(headline(report) + totals(report.totals()));
    if (!report.skippedRules().isEmpty()) {
      lines.add(
          "Nothing ran, so only these rules apply: " + String.join(", ", report.rules()) + ".");
    }
    report.gaps().forEach(gap -> lines.add("This report is incomplete. " + gap));
    for (int index = 0; index < Math.min(MOST_FINDINGS, findings.size()); index++) {
      Finding finding = findings.get(index);
      lines.add((index + 1) + ". " + finding.headline());
      if (!finding.statement().isEmpty()) {
        lines.add("   In: " + Words.shorten(finding.statement()));
      }
      lines.add("   " + finding.evidence());
      lines.add("   Fix: " + finding.remedy());
    }
    if (findings.size() > MOST_FINDINGS) {
      lines.add("And " + (findings.size() - MOST_FINDINGS) + " more: see findings().");
    }
    return lines.stream().map(Words::oneLine).collect(Collectors.joining("\n"));
  }

  static String headline(Report report) {
    int findings = report.findings().size();
    return findings == 0 ? "No findings" : Words.count(findings, "finding");
  }

  private static String totals(Totals totals) {
    return totals.stages() == 0
        ? "."
        : Words.format(
            " in %s: %s, %s, %s shuffled, %s spilled.",
            Words.time(totals.time()),
            Words.count(totals.stages(), "stage"),
            Words.count(totals.tasks(), "task"),
            totals.shuffled(),
            totals.spilled());
  }
}
