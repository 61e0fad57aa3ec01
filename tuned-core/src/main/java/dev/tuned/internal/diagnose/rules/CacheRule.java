package dev.tuned.internal.diagnose.rules;

import dev.tuned.diagnose.CacheSummary;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Severity;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Facts.Run;
import dev.tuned.internal.diagnose.record.RecordedAction;
import dev.tuned.internal.diagnose.record.RecordedCache;
import dev.tuned.internal.diagnose.record.Stage;
import java.util.List;
import java.util.stream.Stream;

/** A rule that judges each cache by itself. */
abstract class CacheRule extends FindingRule {
  CacheRule(String id) {
    super(id, Severity.WARNING);
  }

  abstract boolean applies(RecordedCache cache);

  /** Returns the share of the time of the cache's stages that the fault cost. */
  abstract double wastedShare(CacheSummary cache);

  /** Returns the evidence, as a sentence that lacks its subject. */
  abstract String predicate(CacheSummary cache);

  abstract String remedy();

  @Override
  final Stream<Finding> find(Facts facts) {
    return facts.caches().stream().filter(this::applies).map(cache -> finding(cache, facts));
  }

  private Finding finding(RecordedCache cache, Facts facts) {
    CacheSummary summary = cache.summary();
    List<Stage> stages =
        facts.runs().map(Run::stage).filter(stage -> cache.stages().contains(stage.id())).toList();
    return finding(
        summary.codeLine(),
        stages,
        Math.round(RecordedAction.millis(stages) * wastedShare(summary)),
        Words.format(
            "Cache %d (%s%s) %s.",
            summary.id(),
            summary.name(),
            summary.size().bytes() == 0 ? "" : ", " + summary.size(),
            predicate(summary)),
        remedy());
  }
}
