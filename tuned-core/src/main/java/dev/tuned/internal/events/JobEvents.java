package dev.tuned.internal.events;

import com.google.common.base.Strings;
import com.google.common.primitives.Longs;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Job;
import dev.tuned.internal.events.JobObserver.Merged;
import dev.tuned.internal.events.JobObserver.Outcome;
import dev.tuned.internal.events.JobObserver.Query;
import dev.tuned.internal.events.JobObserver.Rdd;
import dev.tuned.internal.events.JobObserver.StageStart;
import dev.tuned.internal.events.JobObserver.Storage;
import dev.tuned.internal.events.JobObserver.Task;
import dev.tuned.internal.events.JobObserver.Traffic;
import dev.tuned.internal.events.JobObserver.Written;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.ExceptionFailure;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.FetchFailed;
import org.apache.spark.TaskEndReason;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.JobFailed;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.execution.ui.SparkListenerDriverAccumUpdates;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.apache.spark.storage.RDDInfo;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Tuple2;

/** Translates Spark's listener events into the values of a {@link JobObserver}. */
final class JobEvents {
  private static final Option<String> OUTPUT_ROWS = Option.apply("number of output rows");
  private static final Pattern SCRIPT_LINE = Pattern.compile("\\w+ at .*\\.(?:py|R):\\d+");

  private JobEvents() {}

  static Query query(SparkListenerSQLExecutionStart event) {
    String description = Strings.nullToEmpty(event.description());
    return new Query(
        event.executionId(),
        Optional.ofNullable(event.rootExecutionId())
            .flatMap(Scala::optional)
            .map(JobEvents::number)
            .orElse(event.executionId()),
        event.time(),
        description,
        callSite(description, event.details()),
        SourceNames.writtenBy(event.sparkPlanInfo(), event.physicalPlanDescription()));
  }

  static Job job(SparkListenerJobStart event) {
    Properties properties = Objects.requireNonNullElseGet(event.properties(), Properties::new);
    List<StageInfo> stages = Getter.STAGE_INFOS.of(event);
    long query = execution(properties);
    return new Job(
        event.jobId(),
        event.time(),
        query,
        rootExecution(properties),
        properties.getProperty("spark.job.description", ""),
        stages.stream()
            .max(Comparator.comparingInt(StageInfo::stageId))
            .map(last -> callSite(last.name(), last.details()))
            .orElse(""),
        stages.stream().map(StageInfo::stageId).toList(),
        QuerySettings.from(properties::getProperty),
        properties.getProperty("sql.streaming.queryId") != null,
        properties.getProperty("spark.job.tags", "").contains("broadcast exchange"));
  }

  static long execution(Properties properties) {
    String id = properties.getProperty("spark.sql.execution.id");
    return id == null ? JobObserver.NO_QUERY : Long.parseLong(id);
  }

  static long rootExecution(Properties properties) {
    String id = properties.getProperty("spark.sql.execution.root.id");
    return id == null ? execution(properties) : Long.parseLong(id);
  }

  /** The line of a Python or R script is only in the short form. */
  private static String callSite(String shortForm, @Nullable String stack) {
    return Strings.nullToEmpty(stack)
        + (SCRIPT_LINE.matcher(shortForm).matches() ? "\n" + shortForm : "");
  }

  static @Nullable Failure failure(SparkListenerJobEnd event) {
    return event.jobResult() instanceof JobFailed failed
        ? Failure.of(
            Objects.toString(failed.exception().getMessage(), failed.exception().toString()))
        : null;
  }

  static @Nullable Failure failure(SparkListenerSQLExecutionEnd event) {
    return Optional.ofNullable(event.errorMessage())
        .flatMap(Scala::optional)
        .filter(message -> !message.isEmpty())
        .map(Failure::of)
        .orElse(null);
  }

  static Attempt attempt(StageInfo stage) {
    return new Attempt(stage.stageId(), stage.attemptNumber());
  }

  static StageStart stageStart(StageInfo stage) {
    return new StageStart(
        attempt(stage),
        time(stage.submissionTime()),
        stage.numTasks(),
        Getter.RDD_INFOS.of(stage).stream().map(JobEvents::rdd).toList());
  }

  /** Returns the time, or -1 if the event has none. */
  static long time(Option<Object> time) {
    return Scala.optional(time).map(JobEvents::number).orElse(-1L);
  }

  /** Returns the SQL metrics and accumulators that a stage updated, with their sums so far. */
  static List<AccumulableInfo> metrics(StageInfo stage) {
    return Scala.map(Call.ACCUMULABLES.on(stage), Long.class, AccumulableInfo.class)
        .values()
        .stream()
        .filter(metric -> !name(metric).startsWith("internal.metrics."))
        .toList();
  }

  static long value(AccumulableInfo metric) {
    return Scala.optional(metric.value()).map(JobEvents::number).orElse(0L);
  }

  private static String name(AccumulableInfo metric) {
    return Scala.optional(metric.name()).orElse("");
  }

  /** An event log has a metric's value as text. */
  private static long number(Object value) {
    if (value instanceof Number number) {
      return number.longValue();
    }
    return value instanceof String text ? Objects.requireNonNullElse(Longs.tryParse(text), 0L) : 0;
  }

  static Merged merged(List<AccumulableInfo> metrics) {
    ToLongFunction<String> count =
        name ->
            metrics.stream().filter(it -> name(it).equals(name)).mapToLong(JobEvents::value).sum();
    return new Merged(
        count.applyAsLong("number of source rows"),
        Stream.of("number of updated rows", "number of deleted rows", "number of inserted rows")
            .mapToLong(count)
            .sum(),
        count.applyAsLong("number of target rows rewritten unmodified"));
  }

  static Task task(SparkListenerTaskEnd event) {
    String executor = event.taskInfo().executorId();
    Outcome outcome = outcome(event.reason());
    TaskMetrics metrics = event.taskMetrics();
    if (metrics == null || outcome == Outcome.EXECUTOR_LOST) {
      long millis = Math.max(0, event.taskInfo().finishTime() - event.taskInfo().launchTime());
      return new Task(executor, outcome, millis, 0, 0, Traffic.NONE, 0, 0);
    }
    return new Task(
        executor,
        outcome,
        metrics.executorRunTime(),
        metrics.jvmGCTime(),
        rows(event, metrics),
        new Traffic(
            metrics.inputMetrics().bytesRead(),
            metrics.outputMetrics().bytesWritten(),
            metrics.shuffleReadMetrics().totalBytesRead(),
            metrics.shuffleWriteMetrics().bytesWritten(),
            metrics.diskBytesSpilled(),
            event.taskType().equals("ResultTask") ? metrics.resultSize() : 0),
        metrics.peakExecutionMemory(),
        metrics.memoryBytesSpilled());
  }

  static Map<Long, Long> updates(SparkListenerDriverAccumUpdates event) {
    Map<Long, Long> byId = new HashMap<>();
    for (Object item : Getter.ACCUM_UPDATES.of(event)) {
      Tuple2<?, ?> update = (Tuple2<?, ?>) item;
      byId.put(number(update._1()), number(update._2()));
    }
    return byId;
  }

  /** Reads the writer's own metrics, which for a Delta write belong to no operator. */
  static Optional<Written> written(Map<Long, Long> updates, Map<Long, String> names) {
    Map<String, Long> byName = new HashMap<>();
    names.forEach((id, name) -> byName.put(name, updates.getOrDefault(id, 0L)));
    return Optional.ofNullable(byName.get("number of written files"))
        .map(
            files ->
                new Written(
                    files,
                    byName.getOrDefault("written output", 0L),
                    byName.getOrDefault("number of dynamic part", 0L)));
  }

  private static Rdd rdd(RDDInfo rdd) {
    StorageLevel level = rdd.storageLevel();
    return new Rdd(
        rdd.id(),
        rdd.name(),
        Scala.optional(rdd.scope()).map(scope -> scope.name()).orElse(""),
        rdd.callSite(),
        rdd.numPartitions(),
        level.useMemory() ? Storage.MEMORY : level.useDisk() ? Storage.DISK : Storage.NONE,
        Getter.PARENT_IDS.of(rdd));
  }

  private static long rows(SparkListenerTaskEnd event, TaskMetrics metrics) {
    long read = metrics.inputMetrics().recordsRead() + metrics.shuffleReadMetrics().recordsRead();
    long written =
        metrics.outputMetrics().recordsWritten() + metrics.shuffleWriteMetrics().recordsWritten();
    long most = Math.max(read, written);
    for (var metric : Getter.ACCUMULABLES.of(event.taskInfo())) {
      if (OUTPUT_ROWS.equals(metric.name()) && metric.update().isDefined()) {
        most = Math.max(most, number(metric.update().get()));
      }
    }
    return most;
  }

  private static Outcome outcome(TaskEndReason reason) {
    if (!(reason instanceof TaskFailedReason failure)) {
      return Outcome.SUCCEEDED;
    }
    if (failure instanceof FetchFailed) {
      return Outcome.FETCH_FAILED;
    }
    if (failure instanceof ExecutorLostFailure lost) {
      return lost.exitCausedByApp()
          ? Failure.outcomeOf(lost.toErrorString())
          : Outcome.EXECUTOR_LOST;
    }
    return failure instanceof ExceptionFailure
        ? Failure.outcomeOf(failure.toErrorString())
        : Outcome.KILLED;
  }
}
