package dev.tuned.internal.events;

import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.JobObserver.Attempt;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.spark.executor.ExecutorMetrics;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageExecutorMetrics;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerUnpersistRDD;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.execution.ui.SparkListenerDriverAccumUpdates;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.apache.spark.storage.BlockUpdatedInfo;
import org.apache.spark.storage.RDDBlockId;
import org.jspecify.annotations.Nullable;

/** Passes Spark's listener events, live or from a log, to an observer. */
public final class EventReader {
  private final JobObserver observer;
  private final PlanSource plans;
  private final Predicate<@Nullable Properties> observed;

  /** The predicate picks jobs and stages by the local properties of the thread that ran them. */
  public EventReader(
      JobObserver observer, PlanSource plans, Predicate<@Nullable Properties> observed) {
    this.observer = observer;
    this.plans = plans;
    this.observed = observed;
  }

  public void read(SparkListenerEvent event) {
    if (event instanceof SparkListenerTaskEnd task) {
      observer.taskEnded(new Attempt(task.stageId(), task.stageAttemptId()), JobEvents.task(task));
      heapSeen(task.taskInfo().executorId(), task.taskExecutorMetrics());
    } else if (event instanceof SparkListenerJobStart job && observed.test(job.properties())) {
      observer.jobStarted(JobEvents.job(job));
    } else if (event instanceof SparkListenerJobEnd job) {
      observer.jobEnded(job.jobId(), job.time(), JobEvents.failure(job));
    } else if (event instanceof SparkListenerStageSubmitted stage
        && observed.test(stage.properties())) {
      observer.stageStarted(JobEvents.stageStart(stage.stageInfo()));
    } else if (event instanceof SparkListenerStageCompleted stage) {
      stageEnded(stage.stageInfo());
    } else if (event instanceof SparkListenerSQLExecutionStart start) {
      observer.queryStarted(JobEvents.query(start));
    } else if (event instanceof SparkListenerDriverAccumUpdates updates) {
      driverUpdated(updates.executionId(), JobEvents.updates(updates));
    } else if (event instanceof SparkListenerSQLExecutionEnd end) {
      observer.queryEnded(
          end.executionId(), end.time(), JobEvents.failure(end), plans.outliner(end));
    } else {
      readMemory(event);
    }
  }

  private void readMemory(SparkListenerEvent event) {
    if (event instanceof SparkListenerExecutorMetricsUpdate update) {
      Scala.map(update.executorUpdates(), Object.class, ExecutorMetrics.class)
          .values()
          .forEach(metrics -> heapSeen(update.execId(), metrics));
    } else if (event instanceof SparkListenerStageExecutorMetrics peaks) {
      heapSeen(peaks.execId(), peaks.executorMetrics());
    } else if (event instanceof SparkListenerBlockUpdated update) {
      blockChanged(update.blockUpdatedInfo());
    } else if (event instanceof SparkListenerUnpersistRDD released) {
      observer.cacheReleased(released.rddId());
    }
  }

  private void stageEnded(StageInfo stage) {
    List<AccumulableInfo> metrics = JobEvents.metrics(stage);
    metrics.forEach(metric -> plans.metricChanged(metric.id(), JobEvents.value(metric)));
    observer.rowsMerged(JobEvents.attempt(stage), JobEvents.merged(metrics));
    observer.stageEnded(
        JobEvents.attempt(stage),
        JobEvents.time(stage.completionTime()),
        stage.failureReason().isDefined(),
        metrics.stream().map(AccumulableInfo::id).collect(Collectors.toSet()));
  }

  private void driverUpdated(long query, Map<Long, Long> updates) {
    updates.forEach(plans::metricChanged);
    JobEvents.written(updates, plans.metricNames(query, updates.keySet()))
        .ifPresent(written -> observer.filesWritten(query, written));
  }

  private void blockChanged(BlockUpdatedInfo block) {
    if (block.blockId() instanceof RDDBlockId id) {
      // The sizes of a block that has just left memory or disk are still reported.
      long memory = block.storageLevel().useMemory() ? Math.max(1, block.memSize()) : 0;
      long disk = block.storageLevel().useDisk() ? Math.max(1, block.diskSize()) : 0;
      observer.blockChanged(id.rddId(), id.splitIndex(), memory, disk);
    }
  }

  private void heapSeen(String executor, @Nullable ExecutorMetrics metrics) {
    if (metrics != null && metrics.isSet()) {
      observer.heapSeen(executor, metrics.getMetricValue("JVMHeapMemory"));
    }
  }
}
