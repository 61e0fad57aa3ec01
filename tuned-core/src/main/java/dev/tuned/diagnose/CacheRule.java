package dev.tuned.diagnose;

import dev.tuned.diagnose.Facts.Run;
import java.util.List;
import java.util.stream.Stream;

/** A rule that judges each cache by itself. */
abstract class CacheRule extends Rule {
  CacheRule(String id) {
    super(id, Severity.WARNING);
  }

  abstract boolean applies(Cache cache);

  /** Returns the share of the time of the cache's stages that the fault cost. */
  abstract double wastedShare(CacheSummary cache);

  /** Returns the evidence, as a sentence that lacks its subject. */
  abstract String predicate(CacheSummary cache);

  abstract String remedy();

  @Override
  final Stream<Finding> find(Facts facts) {
    return facts.caches().stream().filter(this::applies).map(cache -> finding(cache, facts));
  }

  private Finding finding(Cache cache, Facts facts) {
    CacheSummary summary = cache.summary();
    List<Stage> stages =
        facts.runs().map(Run::stage).filter(stage -> cache.stages().contains(stage.id())).toList();
    return finding(
        summary.codeLine(),
        stages,
        Math.round(Action.millis(stages) * wastedShare(summary)),
        Words.format(
            "Cache %d (%s, %s) %s.",
            summary.id(), summary.name(), summary.size(), predicate(summary)),
        remedy());
  }
}
