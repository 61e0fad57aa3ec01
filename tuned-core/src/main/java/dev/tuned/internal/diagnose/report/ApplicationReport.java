package dev.tuned.internal.diagnose.report;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.Words;
import dev.tuned.internal.events.JobFeed;
import dev.tuned.internal.runtime.Guard;
import dev.tuned.internal.runtime.Switches;
import dev.tuned.internal.runtime.TunedKeys;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.util.ShutdownHookManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * Records a whole application, and writes its report to {@code spark.tuned.report.dir} as it ends.
 * Spark stops the context when the JVM exits, so that is also after an uncaught exception.
 */
public final class ApplicationReport extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(ApplicationReport.class);
  private static final Set<SparkContext> RECORDED =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  /** Hadoop gives all of Spark's shutdown hooks 30 seconds. */
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private static final long MILLIS_BETWEEN_READINGS = 10_000;

  private final SparkContext context;
  private final String folder;
  private final Recording recording;
  private final AtomicBoolean ended = new AtomicBoolean();
  private final Object shutdownHook;
  private long nextReading;

  private ApplicationReport(SparkContext context, String folder) {
    this.context = context;
    this.folder = folder;
    recording = Recording.ofApplication(context);
    // A full queue drops even the application's end. This hook runs after the one that stops Spark.
    shutdownHook =
        ShutdownHookManager.addShutdownHook(
            ShutdownHookManager.SPARK_CONTEXT_SHUTDOWN_PRIORITY() - 1,
            () -> {
              end();
              return BoxedUnit.UNIT;
            });
  }

  /** Starts recording, once for a context, if the settings name a folder and Tuned is on. */
  public static void startIfAskedFor(SparkContext context, Map<String, String> settings) {
    String folder = settings.getOrDefault(TunedKeys.REPORT_DIR, "");
    boolean on = Boolean.parseBoolean(settings.getOrDefault(Switches.ENABLED, "true").strip());
    if (on && !folder.isBlank() && RECORDED.add(context)) {
      Runnable start =
          () ->
              context
                  .listenerBus()
                  .addToQueue(new ApplicationReport(context, folder), JobFeed.QUEUE);
      if (Guard.attempt("the application's report", Executors.callable(start, true)).isEmpty()) {
        LOG.warn("Could not start the application's report. Log dev.tuned at DEBUG for the cause.");
      }
    }
  }

  @Override
  public void onJobEnd(SparkListenerJobEnd job) {
    if (job.time() >= nextReading && !context.isStopped()) {
      nextReading = job.time() + MILLIS_BETWEEN_READINGS;
      Guard.attempt("reading the cluster's size", Executors.callable(recording::notePeakResources));
    }
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    end();
    ShutdownHookManager.removeShutdownHook(shutdownHook);
  }

  /** The context waits for this listener as it stops, and must not wait on a store that hangs. */
  private void end() {
    if (ended.compareAndSet(false, true)) {
      recording.unsubscribe();
      Thread writer = new Thread(this::write, "tuned-report");
      writer.setDaemon(true);
      writer.setUncaughtExceptionHandler((thread, thrown) -> warn(thrown.toString()));
      writer.start();
      Uninterruptibles.joinUninterruptibly(writer, PATIENCE);
      if (writer.isAlive()) {
        warn("it took over " + Words.time(PATIENCE));
      }
    }
  }

  private void write() {
    try {
      Report report = recording.report();
      String name = HadoopFolder.fileName(report.application().id());
      LOG.info(
          "The application's report is {}",
          new HadoopFolder(folder, context.hadoopConfiguration()).write(name, report));
    } catch (IOException e) {
      warn(e.toString());
    }
  }

  private void warn(String cause) {
    LOG.warn(
        "Could not write the report to {} ({}). The job is not affected. Set {} to a folder that the driver can write.",
        HadoopFolder.printable(folder),
        HadoopFolder.printable(cause),
        TunedKeys.REPORT_DIR);
  }
}
