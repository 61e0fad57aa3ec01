package dev.tuned.internal.events;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.JobObserver.Attempt;
import dev.tuned.internal.events.JobObserver.Job;
import dev.tuned.internal.events.JobObserver.Outcome;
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
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.spark.ExceptionFailure;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.TaskEndReason;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.execution.ui.SparkListenerDriverAccumUpdates;
import org.apache.spark.storage.RDDInfo;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.AccumulatorContext;
import scala.Option;
import scala.Tuple2;

/** Translates Spark's listener events into the values of a {@link JobObserver}. */
final class JobEvents {
  private static final Option<String> OUTPUT_ROWS = Option.apply("number of output rows");
  private static final Pattern HEAP_EXIT = Pattern.compile("code:? 52\\b|OutOfMemory|JVM OOM");
  private static final Pattern OVERHEAD_EXIT =
      Pattern.compile("OOMKilled|exceeding .*memory limits|code:? 137\\b");

  private JobEvents() {}

  static Job job(SparkListenerJobStart event) {
    Properties properties = event.properties();
    List<StageInfo> stages = Getter.STAGE_INFOS.of(event);
    String query = properties.getProperty("spark.sql.execution.id");
    return new Job(
        event.jobId(),
        query == null ? JobObserver.NO_QUERY : Long.parseLong(query),
        properties.getProperty("spark.job.description", ""),
        stages.stream()
            .max(Comparator.comparingInt(StageInfo::stageId))
            .map(StageInfo::details)
            .orElse(""),
        stages.stream().map(StageInfo::stageId).toList(),
        QuerySettings.from(properties::getProperty),
        properties.getProperty("sql.streaming.queryId") != null,
        properties.getProperty("spark.job.tags", "").contains("broadcast exchange"));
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

  static long time(Option<Object> time) {
    return Scala.optional(time).map(Long.class::cast).orElseGet(System::currentTimeMillis);
  }

  static Set<Long> metricIds(StageInfo stage) {
    return Scala.map(Call.ACCUMULABLES.on(stage), Long.class, Object.class).keySet();
  }

  static Task task(SparkListenerTaskEnd event) {
    String executor = event.taskInfo().executorId();
    Outcome outcome = outcome(event.reason());
    TaskMetrics metrics = event.taskMetrics();
    if (metrics == null) {
      return new Task(executor, outcome, 0, 0, 0, Traffic.NONE, 0, 0);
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

  /** Reads the writer's own metrics, which for a Delta write belong to no operator. */
  static Optional<Written> written(SparkListenerDriverAccumUpdates event) {
    Map<String, Long> byName = new HashMap<>();
    for (Object item : Getter.ACCUM_UPDATES.of(event)) {
      Tuple2<?, ?> update = (Tuple2<?, ?>) item;
      Scala.optional(AccumulatorContext.get((Long) update._1()))
          .flatMap(metric -> Scala.optional(metric.name()))
          .ifPresent(name -> byName.put(name, (Long) update._2()));
    }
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
      if (OUTPUT_ROWS.equals(metric.name())
          && metric.update().isDefined()
          && metric.update().get() instanceof Long rows) {
        most = Math.max(most, rows);
      }
    }
    return most;
  }

  private static Outcome outcome(TaskEndReason reason) {
    if (!(reason instanceof TaskFailedReason failure)) {
      return Outcome.SUCCEEDED;
    }
    if (failure instanceof ExceptionFailure thrown) {
      return thrown.fullStackTrace().contains("OutOfMemoryError")
          ? Outcome.OUT_OF_HEAP
          : Outcome.FAILED;
    }
    if (failure instanceof ExecutorLostFailure lost && lost.exitCausedByApp()) {
      String text = lost.toErrorString();
      if (HEAP_EXIT.matcher(text).find()) {
        return Outcome.OUT_OF_HEAP;
      }
      return OVERHEAD_EXIT.matcher(text).find() ? Outcome.OUT_OF_OVERHEAD : Outcome.FAILED;
    }
    return failure.countTowardsTaskFailures() ? Outcome.FAILED : Outcome.KILLED;
  }
}
