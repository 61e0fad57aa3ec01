package dev.tuned.internal.diagnose.record;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.tuned.internal.diagnose.CodeLines;
import dev.tuned.internal.diagnose.Labels;
import dev.tuned.internal.diagnose.Owner;
import dev.tuned.internal.events.Failure;
import dev.tuned.internal.events.JobObserver.Job;
import dev.tuned.internal.events.JobObserver.Merged;
import dev.tuned.internal.events.JobObserver.Outliner;
import dev.tuned.internal.events.JobObserver.Written;
import dev.tuned.internal.events.QueryOutline;
import dev.tuned.internal.events.QuerySettings;
import dev.tuned.internal.events.ScanSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Gathers the stages of a running query, or of a running job that belongs to no query. */
final class ActionRecorder {
  private static final int MOST_STAGES = 250;
  private static final int MOST_METRICS = 20_000;
  private static final QuerySettings DEFAULTS = QuerySettings.from((key, otherwise) -> otherwise);

  private final StatementRecorder statement;
  private final boolean head;
  private final boolean query;
  private final List<Stage> stages = new ArrayList<>();
  private final SetMultimap<Long, Integer> stagesOfMetric = HashMultimap.create(0, 1);
  private @Nullable QuerySettings settings;
  private boolean streaming;
  private Owner owner = Owner.USER;
  private boolean calledByDelta;
  private QueryOutline outline = QueryOutline.NONE;
  private Written written = Written.NOTHING;
  private Merged merged = Merged.NOTHING;

  ActionRecorder(StatementRecorder statement, boolean head, boolean query) {
    this.statement = statement;
    this.head = head;
    this.query = query;
  }

  StatementRecorder statement() {
    return statement;
  }

  boolean isHead() {
    return head;
  }

  boolean isQuery() {
    return query;
  }

  boolean hasJobs() {
    return settings != null;
  }

  Owner owner() {
    return owner;
  }

  void started(long time, String description, String callSite, String target) {
    owner = Labels.ownerOf(description);
    calledByDelta = CodeLines.isDeltas(callSite);
    statement.started(time, callSite, target, head);
  }

  void jobStarted(Job job) {
    if (settings == null) {
      settings = job.settings();
      streaming = job.streaming();
      owner = owner == Owner.USER ? Labels.ownerOf(job.description()) : owner;
      statement.started(job.time(), job.callSite(), "", false);
      statement.observe();
    }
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

  void merged(Merged rows) {
    merged = merged.max(rows);
  }

  /** Tuned goes on when a measurement fails, and Delta tries some of its steps again. */
  void failed(@Nullable Failure failure) {
    if (owner == Owner.USER || (head && owner != Owner.TUNED)) {
      statement.failed(failure);
    }
  }

  QueryOutline outline() {
    return outline;
  }

  void readPlan(Outliner outliner) {
    outline = outliner.outline(stagesOfMetric::get);
    List<String> formats = toAction(List.of()).sources().map(ScanSource::format).toList();
    boolean onNoTable = formats.stream().allMatch(ScanSource.DELTA_LOG::equals);
    // Delta works on lists of files that it has from its log, too, and gives those jobs no label.
    boolean unlabelled = calledByDelta && owner == Owner.USER && written.equals(Written.NOTHING);
    if (owner != Owner.TUNED && onNoTable && (unlabelled || !formats.isEmpty())) {
      owner = Owner.DELTA_LOG;
    } else if (owner == Owner.USER && formats.contains(ScanSource.DELTA_LOG)) {
      owner = Owner.DELTA;
    }
  }

  /** Returns the action so far, with those of its stages that have not ended. */
  RecordedAction toAction(List<Stage> running) {
    return new RecordedAction(
        statement.codeLine(),
        settings == null ? DEFAULTS : settings,
        streaming,
        owner,
        outline,
        Stream.concat(stages.stream(), running.stream()).toList(),
        written,
        merged,
        Set.of());
  }
}
