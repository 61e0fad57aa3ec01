package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Stage;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/** One kind of waste. A rule is a pure function of the facts. */
abstract class FindingRule {
  static final long MEGABYTE = 1L << 20;

  private final String id;
  private final Severity severity;

  FindingRule(String id, Severity severity) {
    this.id = id;
    this.severity = severity;
  }

  final String id() {
    return id;
  }

  abstract Stream<Finding> find(Facts facts);

  final Finding finding(
      String codeLine, Collection<Stage> stages, long costMillis, String evidence, String remedy) {
    return new Finding(
        id,
        severity,
        Duration.ofMillis(Math.max(0, costMillis)),
        evidence,
        codeLine,
        remedy,
        1,
        stages.stream().map(Stage::id).toList());
  }

  final Finding finding(Facts.Run run, long costMillis, String evidence, String remedy) {
    return finding(run.action().codeLine(), List.of(run.stage()), costMillis, evidence, remedy);
  }

  final Finding finding(Facts.Step step, long costMillis, String evidence, String remedy) {
    return finding(step.action().codeLine(), step.stages(), costMillis, evidence, remedy);
  }
}
