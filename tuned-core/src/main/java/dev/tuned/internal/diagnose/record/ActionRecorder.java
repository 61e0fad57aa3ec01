package dev.tuned.internal.diagnose.record;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.events.JobObserver;
import dev.tuned.internal.events.JobObserver.Job;
import dev.tuned.internal.events.JobObserver.Outliner;
import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.Operator;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QuerySettings;
import dev.tuned.internal.events.ScanSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Gathers the stages of a running query, or of a running job that belongs to no query. */
final class ActionRecorder {
  private static final int MOST_STAGES = 250;
  private static final int MOST_METRICS = 20_000;

  private final String codeLine;
  private final QuerySettings settings;
  private final boolean streaming;
  private final boolean query;
  private final List<Stage> stages = new ArrayList<>();
  private final SetMultimap<Long, Integer> stagesOfMetric = HashMultimap.create();
  private boolean internal;
  private QueryOutline outline = QueryOutline.NONE;
  private Written written = Written.NOTHING;

  ActionRecorder(Job first, String callSite) {
    codeLine = CodeLines.in(callSite);
    settings = first.settings();
    streaming = first.streaming();
    query = first.query() != JobObserver.NO_QUERY;
    internal = Labels.isInternal(first.description());
  }

  String codeLine() {
    return codeLine;
  }

  boolean isInternal() {
    return internal;
  }

  boolean isQuery() {
    return query;
  }

  void add(Stage stage, Set<Long> metrics) {
    stages.add(stage);
    if (stages.size() > MOST_STAGES) {
      stages.sort(Comparator.comparingLong(Stage::millis));
      stages.remove(0);
    }
    if (query && stagesOfMetric.size() < MOST_METRICS) {
      metrics.forEach(metric -> stagesOfMetric.put(metric, stage.id()));
    }
  }

  void wrote(Written files) {
    written = files;
  }

  void readPlan(Outliner outliner) {
    outline = outliner.outline(stagesOfMetric::get);
    List<ScanSource> sources =
        outline.operators().stream().map(Operator::source).flatMap(Stream::ofNullable).toList();
    internal |= sources.stream().anyMatch(source -> source.format().equals(ScanSource.DELTA_LOG));
  }

  /** Returns the action so far, with those of its stages that have not ended. */
  RecordedAction toAction(List<Stage> running) {
    List<Stage> all = Stream.concat(stages.stream(), running.stream()).toList();
    return new RecordedAction(codeLine, settings, streaming, internal, outline, all, written);
  }
}
