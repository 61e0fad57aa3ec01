package dev.tuned.internal.events;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.JobObserver.Outliner;
import dev.tuned.internal.runtime.TunedKeys;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkFirehoseListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import org.apache.spark.util.AccumulatorContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Feeds an observer the work of a running context.
 *
 * <p>It listens on a queue of its own, so it delays no other listener, and Spark drops its events
 * rather than wait for it.
 */
public final class JobFeed implements AutoCloseable {
  /** The listener queue. Its listeners get each event in the order in which they were added. */
  public static final String QUEUE = "tuned";

  private static final Logger LOG = LoggerFactory.getLogger(JobFeed.class);
  private static final String MARK_PREFIX = "tuned.diagnosis.";
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final long RETRY_MILLIS = 200;

  private final SparkContext context;
  private final EventReader reader;
  private final Listener listener = new Listener();
  private final @Nullable String mark;
  private final Properties openersProperties;
  private final long openedAt = System.currentTimeMillis();
  private final long droppedBefore;
  private final AtomicLong unreadable = new AtomicLong();
  private final AtomicLong jobsOfOtherThreads = new AtomicLong();

  private JobFeed(SparkContext context, JobObserver observer, @Nullable String mark) {
    this.context = context;
    this.mark = mark;
    reader = new EventReader(observer, new LivePlans(), this::isObserved);
    droppedBefore = droppedSoFar();
    if (mark != null) {
      context.setLocalProperty(mark, "true");
    }
    openersProperties = context.getLocalProperties();
    context.listenerBus().addToQueue(listener, QUEUE);
  }

  /** Observes the calling thread, and the threads that it starts from now on. */
  public static JobFeed ofThisThread(SparkContext context, JobObserver observer) {
    return new JobFeed(context, observer, MARK_PREFIX + UUID.randomUUID());
  }

  /** Observes every thread. */
  public static JobFeed ofApplication(SparkContext context, JobObserver observer) {
    return new JobFeed(context, observer, null);
  }

  /** Returns whether the calling thread's work is observed. */
  public boolean observesThisThread() {
    return isObserved(context.getLocalProperties());
  }

  /**
   * Runs a step after the events so far, on the thread that delivers them. It is given the SQL
   * execution that the calling thread is in, and the root of that.
   */
  public void afterEvents(BiConsumer<Long, Long> step) {
    long query = JobEvents.execution(context.getLocalProperties());
    long root = JobEvents.rootExecution(context.getLocalProperties());
    context.listenerBus().post(new Errand(this, () -> step.accept(query, root)));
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
    if (jobsOfOtherThreads.get() > 0) {
      gaps.add(
          ("Other threads ran " + jobsOfOtherThreads + " jobs, which are left out. To count a")
              + (" thread pool's, make it inside the scope, or set " + TunedKeys.REPORT_DIR + "."));
    }
    return gaps;
  }

  @Override
  public void close() {
    if (mark != null) {
      openersProperties.remove(mark);
      context.setLocalProperty(mark, null);
    }
    context.removeSparkListener(listener);
  }

  /** A full queue drops the errand too, so it is sent again until it arrives. */
  private boolean awaitQueue() {
    CountDownLatch arrived = new CountDownLatch(1);
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!context.isStopped() && System.nanoTime() - deadline < 0) {
      context.listenerBus().post(new Errand(this, arrived::countDown));
      if (Uninterruptibles.awaitUninterruptibly(arrived, RETRY_MILLIS, TimeUnit.MILLISECONDS)) {
        return true;
      }
    }
    return context.isStopped(); // A context delivers what is queued as it stops.
  }

  private long droppedSoFar() {
    String counter = "queue." + QUEUE + ".numDroppedEvents";
    return context.listenerBus().metrics().metricRegistry().counter(counter).getCount();
  }

  private boolean isObserved(@Nullable Properties properties) {
    return mark == null || (properties != null && properties.getProperty(mark) != null);
  }

  /** A job that another scope observes is known to be another's. */
  private boolean isInNoScope(SparkListenerJobStart job) {
    return mark != null
        && job.time() > openedAt
        && (job.properties() == null
            || job.properties().stringPropertyNames().stream()
                .noneMatch(key -> key.startsWith(MARK_PREFIX)));
  }

  private void deliver(SparkListenerEvent event) {
    if (event instanceof Errand errand && errand.feed() == this) {
      errand.step().run();
    } else if (event instanceof SparkListenerJobStart job && isInNoScope(job)) {
      jobsOfOtherThreads.incrementAndGet();
    } else {
      reader.read(event);
    }
  }

  private record Errand(JobFeed feed, Runnable step) implements SparkListenerEvent {
    @Override
    public boolean logEvent() {
      return false;
    }
  }

  private final class Listener extends SparkFirehoseListener {
    /** Spark stops the whole context when a listener throws an error. */
    @Override
    public void onEvent(SparkListenerEvent event) {
      try {
        deliver(event);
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
  }

  private static final class LivePlans implements PlanSource {
    @Override
    public Outliner outliner(SparkListenerSQLExecutionEnd end) {
      return stages ->
          end.qe() == null ? QueryOutline.NONE : QueryOutline.finished(end.qe(), stages);
    }

    @Override
    public Map<Long, String> metricNames(long query, Set<Long> ids) {
      Map<Long, String> names = new HashMap<>();
      for (long id : ids) {
        Scala.optional(AccumulatorContext.get(id))
            .flatMap(metric -> Scala.optional(metric.name()))
            .ifPresent(name -> names.put(id, name));
      }
      return names;
    }
  }
}
