package dev.tuned.internal.events.log;

import com.google.common.primitives.Doubles;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.ClusterState;
import dev.tuned.internal.events.QuerySettings;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerApplicationStart;
import org.apache.spark.scheduler.SparkListenerEnvironmentUpdate;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorAdded;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerJobStart;
import org.apache.spark.scheduler.SparkListenerLogStart;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd;
import scala.Tuple2;

/** What a log says of its application: the name, the settings and the executors. */
public final class LoggedApplication {
  private final Map<String, String> settings = new HashMap<>();
  private final Map<String, Integer> coresOfExecutors = new HashMap<>();
  private String name = "";
  private String id = "";
  private String sparkVersion = "";
  private long start;
  private long clock;
  private boolean ended;
  private int cores;
  private int peakCores;
  private int coresPerExecutor;
  private long coreMillis;

  void see(SparkListenerEvent event) {
    if (event instanceof SparkListenerTaskEnd task) {
      advance(task.taskInfo().finishTime());
    } else if (event instanceof SparkListenerJobStart job) {
      start = start == 0 ? job.time() : start;
      advance(job.time());
    } else if (event instanceof SparkListenerJobEnd job) {
      advance(job.time());
    } else if (event instanceof SparkListenerSQLExecutionEnd query) {
      advance(query.time());
    } else if (event instanceof SparkListenerExecutorAdded added) {
      setCores(added.executorId(), added.executorInfo().totalCores(), added.time());
    } else if (event instanceof SparkListenerExecutorRemoved removed) {
      setCores(removed.executorId(), 0, removed.time());
    } else if (event instanceof SparkListenerLogStart log) {
      sparkVersion = log.sparkVersion();
    } else if (event instanceof SparkListenerEnvironmentUpdate environment) {
      readSettings(environment);
    } else if (event instanceof SparkListenerApplicationStart started) {
      name = started.appName();
      id =
          Scala.optional(started.appId()).orElse("")
              + Scala.optional(started.appAttemptId()).map(attempt -> "_" + attempt).orElse("");
      start = started.time();
      advance(start);
    } else if (event instanceof SparkListenerApplicationEnd end) {
      ended = true;
      advance(end.time());
    }
  }

  private void readSettings(SparkListenerEnvironmentUpdate environment) {
    for (Object item : Getter.ENVIRONMENT_DETAILS.of(environment)) {
      Tuple2<?, ?> section = (Tuple2<?, ?>) item;
      if (section._1().equals("Spark Properties")) {
        settings.putAll(Scala.map(section._2(), String.class, String.class));
      }
    }
  }

  private void setCores(String executor, int count, long time) {
    advance(time);
    cores += count - Objects.requireNonNullElse(coresOfExecutors.remove(executor), 0);
    if (count > 0) {
      coresOfExecutors.put(executor, count);
    }
    peakCores = Math.max(peakCores, cores);
    coresPerExecutor = Math.max(coresPerExecutor, count);
  }

  private void advance(long time) {
    if (time > clock) {
      coreMillis += cores * (time - clock);
      clock = time;
    }
  }

  public String name() {
    return name;
  }

  public String id() {
    return id;
  }

  public String sparkVersion() {
    return sparkVersion;
  }

  /** Returns when it started, or zero if the log has not come that far. */
  public long start() {
    return start;
  }

  /** Returns the time of its latest event. */
  public long end() {
    return clock;
  }

  boolean hasEnded() {
    return ended;
  }

  /** Returns the time for which it held each core, added up. */
  public Duration coreTime() {
    return Duration.ofMillis(coreMillis);
  }

  /** Returns whether the log tells of cached partitions. */
  public boolean logsBlocks() {
    return isTrue("spark.eventLog.logBlockUpdates.enabled");
  }

  /** Returns whether Tuned's rules were on. */
  public boolean isTuned() {
    return QuerySettings.from(settings::getOrDefault).tuned();
  }

  /** Returns its resources when it had the most. */
  public ClusterState cluster() {
    String master = settings.getOrDefault("spark.master", "");
    boolean local = master.equals("local") || master.startsWith("local[");
    long driverHeap = bytes("spark.driver.memory", "1g");
    int coresPerTask = Math.max(1, (int) number("spark.task.cpus", 1));
    return new ClusterState(
        local,
        Math.max(1, peakCores / coresPerTask),
        Math.max(1, coresPerExecutor / coresPerTask),
        local ? driverHeap : bytes("spark.executor.memory", "1g"),
        driverHeap,
        isTrue("spark.memory.offHeap.enabled")
            ? JavaUtils.byteStringAsBytes(settings.getOrDefault("spark.memory.offHeap.size", "0"))
            : 0,
        number("spark.memory.fraction", 0.6),
        Map.of(),
        Set.of(),
        Map.of());
  }

  /** Returns whether the size of the executors' heap is known: a JVM's own flags are not logged. */
  public boolean knowsHeap() {
    return !cluster().local() || settings.containsKey("spark.driver.memory");
  }

  private boolean isTrue(String key) {
    return Boolean.parseBoolean(settings.getOrDefault(key, "").strip());
  }

  private double number(String key, double otherwise) {
    return Objects.requireNonNullElse(
        Doubles.tryParse(settings.getOrDefault(key, "").strip()), otherwise);
  }

  private long bytes(String key, String otherwise) {
    return JavaUtils.byteStringAsMb(settings.getOrDefault(key, otherwise)) << 20;
  }
}
