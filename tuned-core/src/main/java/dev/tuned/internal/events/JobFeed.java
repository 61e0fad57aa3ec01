package dev.tuned.internal.events;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.JobObserver.Attempt;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkContext;
import org.apache.spark.executor.ExecutorMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerBlockUpdated;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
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
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds an observer the work of the thread that opens it, and of the threads that this one starts.
 *
 * <p>It listens on a queue of its own, so it delays no other listener, and Spark drops its events
 * rather than wait for it.
 */
public final class JobFeed implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(JobFeed.class);
  private static final String QUEUE = "tuned";
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final long RETRY_MILLIS = 200;

  private final SparkContext context;
  private final JobObserver observer;
  private final Listener listener = new Listener();
  private final String mark = "tuned.diagnosis." + UUID.randomUUID();
  private final Properties openersProperties;
  private final long droppedBefore;
  private final AtomicLong unreadable = new AtomicLong();

  /** Starts listening. */
  public JobFeed(SparkContext context, JobObserver observer) {
    this.context = context;
    this.observer = observer;
    droppedBefore = droppedSoFar();
    context.listenerBus().addToQueue(listener, QUEUE);
    context.setLocalProperty(mark, "true");
    openersProperties = context.getLocalProperties();
  }

  /** Returns whether the calling thread's work is observed. */
  public boolean observesThisThread() {
    return isMarked(context.getLocalProperties());
  }

  /** Waits a bounded time for the events so far, and returns a sentence for each kind missed. */
  public List<String> catchUp() {
    List<String> gaps = new ArrayList<>();
    if (!awaitQueue()) {
      gaps.add("Some events had not arrived when the report was made.");
    }
    long dropped = droppedSoFar() - droppedBefore;
    if (dropped > 0) {
      gaps.add(
          ("Spark dropped " + dropped + " events. Raise")
              + (" spark.scheduler.listenerbus.eventqueue." + QUEUE + ".capacity."));
    }
    if (unreadable.get() > 0) {
      gaps.add(unreadable + " events could not be read. The log has the first cause.");
    }
    return gaps;
  }

  @Override
  public void close() {
    openersProperties.remove(mark);
    context.setLocalProperty(mark, null);
    context.removeSparkListener(listener);
  }

  /** A full queue drops the bookmark too, so it is sent again until it arrives. */
  private boolean awaitQueue() {
    Bookmark bookmark = new Bookmark();
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!context.isStopped() && System.nanoTime() - deadline < 0) {
      context.listenerBus().post(bookmark);
      if (Uninterruptibles.awaitUninterruptibly(
          bookmark.arrived, RETRY_MILLIS, TimeUnit.MILLISECONDS)) {
        return true;
      }
    }
    return context.isStopped(); // A context delivers what is queued as it stops.
  }

  private long droppedSoFar() {
    String counter = "queue." + QUEUE + ".numDroppedEvents";
    return context.listenerBus().metrics().metricRegistry().counter(counter).getCount();
  }

  private boolean isMarked(@Nullable Properties properties) {
    return properties != null && properties.getProperty(mark) != null;
  }

  /** Spark stops the whole context when a listener throws an error. */
  private void guarded(Runnable delivery) {
    try {
      delivery.run();
    } catch (Exception | LinkageError | StackOverflowError | AssertionError e) {
      if (unreadable.getAndIncrement() == 0) {
        // The message may quote a plan with its literals.
        LOG.warn(
            "Could not read an event ({}). The job is not affected, but its report is.",
            e.getClass().getName());
        LOG.debug("The cause", e);
      }
    }
  }

  private void heapSeen(String executor, @Nullable ExecutorMetrics metrics) {
    if (metrics != null && metrics.isSet()) {
      observer.heapSeen(executor, metrics.getMetricValue("JVMHeapMemory"));
    }
  }

  private void deliver(SparkListenerEvent event) {
    if (event instanceof Bookmark bookmark && bookmark.feed() == this) {
      bookmark.arrived.countDown();
    } else if (event instanceof SparkListenerSQLExecutionStart start) {
      observer.queryStarted(start.executionId(), start.details());
    } else if (event instanceof SparkListenerDriverAccumUpdates updates) {
      JobEvents.written(updates)
          .ifPresent(written -> observer.filesWritten(updates.executionId(), written));
    } else if (event instanceof SparkListenerSQLExecutionEnd end) {
      observer.queryEnded(
          end.executionId(),
          stages -> end.qe() == null ? QueryOutline.NONE : QueryOutline.finished(end.qe(), stages));
    }
  }

  private final class Bookmark implements SparkListenerEvent {
    private final CountDownLatch arrived = new CountDownLatch(1);

    JobFeed feed() {
      return JobFeed.this;
    }

    @Override
    public boolean logEvent() {
      return false;
    }
  }

  private final class Listener extends SparkListener {
    @Override
    public void onJobStart(SparkListenerJobStart event) {
      if (isMarked(event.properties())) {
        guarded(() -> observer.jobStarted(JobEvents.job(event)));
      }
    }

    @Override
    public void onJobEnd(SparkListenerJobEnd event) {
      guarded(() -> observer.jobEnded(event.jobId()));
    }

    @Override
    public void onStageSubmitted(SparkListenerStageSubmitted event) {
      if (isMarked(event.properties())) {
        guarded(() -> observer.stageStarted(JobEvents.stageStart(event.stageInfo())));
      }
    }

    @Override
    public void onStageCompleted(SparkListenerStageCompleted event) {
      StageInfo stage = event.stageInfo();
      guarded(
          () ->
              observer.stageEnded(
                  JobEvents.attempt(stage),
                  JobEvents.time(stage.completionTime()),
                  stage.failureReason().isDefined(),
                  JobEvents.metricIds(stage)));
    }

    @Override
    public void onTaskEnd(SparkListenerTaskEnd event) {
      guarded(
          () -> {
            Attempt attempt = new Attempt(event.stageId(), event.stageAttemptId());
            observer.taskEnded(attempt, JobEvents.task(event));
            heapSeen(event.taskInfo().executorId(), event.taskExecutorMetrics());
          });
    }

    @Override
    public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
      guarded(
          () ->
              Scala.map(event.executorUpdates(), Object.class, ExecutorMetrics.class)
                  .values()
                  .forEach(metrics -> heapSeen(event.execId(), metrics)));
    }

    @Override
    public void onBlockUpdated(SparkListenerBlockUpdated event) {
      BlockUpdatedInfo block = event.blockUpdatedInfo();
      if (block.blockId() instanceof RDDBlockId id) {
        // The sizes of a block that has just left memory or disk are still reported.
        long memory = block.storageLevel().useMemory() ? Math.max(1, block.memSize()) : 0;
        long disk = block.storageLevel().useDisk() ? Math.max(1, block.diskSize()) : 0;
        guarded(() -> observer.blockChanged(id.rddId(), id.splitIndex(), memory, disk));
      }
    }

    @Override
    public void onUnpersistRDD(SparkListenerUnpersistRDD event) {
      guarded(() -> observer.cacheReleased(event.rddId()));
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
      guarded(() -> deliver(event));
    }
  }
}
