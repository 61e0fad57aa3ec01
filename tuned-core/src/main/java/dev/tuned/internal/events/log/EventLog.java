package dev.tuned.internal.events.log;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.events.EventReader;
import dev.tuned.internal.events.JobObserver;
import dev.tuned.internal.runtime.Guard;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.deploy.history.EventLogFileReader$;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.util.JsonProtocol$;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One application's event log: a file, or a folder of rolled files.
 *
 * <p>Spark's own classes list, decompress and parse it. Its {@code ReplayListenerBus} is not used,
 * because that stops at the first damaged line, and copies the line with its literals to the log.
 */
public final class EventLog {
  private static final Logger LOG = LoggerFactory.getLogger(EventLog.class);
  private static final Pattern SPARKS_CODEC =
      Pattern.compile(".*\\.(zstd|lz4|lzf|snappy)(\\.inprogress|\\.compact)?");
  private static final Pattern EVENT = Pattern.compile("\\s*\\{\\s*\"Event\"\\s*:");

  /**
   * Events that tell nothing new, and those of vendors and libraries, whose classes are not here.
   */
  private static final Pattern NEEDLESS_EVENT =
      Pattern.compile(
          "\\{\"Event\":\"(?:SparkListenerTask(?:Start|GettingResult)\"|(?!SparkListener"
              + "|org\\.apache\\.spark\\.sql\\.execution\\.ui\\.SparkListener"
              + "(?:SQLExecution(?:Start|End)|SQLAdaptiveExecutionUpdate|DriverAccumUpdates)\")[\\w.$]++\")");

  private final FileSystem fileSystem;
  private final List<FileStatus> files;
  private final LoggedApplication header = new LoggedApplication();
  private long unreadable;
  private boolean damaged;

  /** An application as its whole log shows it, and a sentence for each part that was missing. */
  public record Replay(LoggedApplication application, List<String> gaps) {}

  private EventLog(FileSystem fileSystem, List<FileStatus> files) {
    this.fileSystem = fileSystem;
    this.files = files;
  }

  /**
   * Returns whether a path is a file or a rolling log, and not a folder that may hold many logs.
   */
  public static boolean isOneLog(FileStatus status) {
    return !status.isDirectory() || status.getPath().getName().startsWith("eventlog_v2_");
  }

  /**
   * Reads a log up to its application's start.
   *
   * @throws IllegalArgumentException if it is no event log; the message is a clause that says why
   */
  public static EventLog open(FileSystem fileSystem, FileStatus status) throws IOException {
    checkArgument(
        isOneLog(status),
        "it is a folder; give one log in it, or the folder to dev.tuned.Diagnose");
    checkArgument(
        !status.getPath().getName().endsWith(".zip"), "it is a zip archive; unpack it first");
    EventLog log =
        new EventLog(
            fileSystem, status.isDirectory() ? rolledFiles(fileSystem, status) : List.of(status));
    log.requireAnEvent();
    log.read(log.header::see, () -> log.header.start() > 0, bytes -> {});
    checkArgument(log.header.start() > 0, "it ends before its application starts");
    return log;
  }

  private static List<FileStatus> rolledFiles(FileSystem fileSystem, FileStatus folder) {
    return Scala.optional(EventLogFileReader$.MODULE$.apply(fileSystem, folder))
        .map(Getter.EVENT_LOG_FILES::of)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "it lacks its events_ files or its empty appstatus_ file; copy the whole folder"));
  }

  private void requireAnEvent() throws IOException {
    String advice = "; give a file or folder from spark.eventLog.dir";
    Path first = files.get(0).getPath();
    // HDFS lists a file that is still being written as empty.
    try (InputStream input = fileSystem.open(first)) {
      checkArgument(input.read() >= 0, "it is empty%s", advice);
    }
    Optional<String> beginning =
        Guard.attempt(
            "decompressing an event log",
            () -> {
              try (InputStream input = decompress(first)) {
                return new String(input.readNBytes(64), StandardCharsets.UTF_8);
              }
            });
    checkArgument(
        EVENT.matcher(beginning.orElse("")).lookingAt(),
        "it does not begin with one of Spark's events, or is cut short before the first%s",
        advice);
  }

  /** Returns the application as it was at its start. */
  public LoggedApplication header() {
    return header;
  }

  /** Feeds an observer the whole log, and tells of the bytes that it has read, decompressed. */
  public Replay replay(JobObserver observer, LongConsumer progress) throws IOException {
    LoggedApplication application = new LoggedApplication();
    LoggedPlans plans = new LoggedPlans();
    EventReader reader = new EventReader(observer, plans, properties -> true);
    unreadable = 0;
    read(
        event -> {
          application.see(event);
          plans.see(event);
          reader.read(event);
        },
        () -> false,
        progress);
    List<Long> unfinished = plans.unfinished();
    for (long query : unfinished) {
      guarded(() -> observer.queryEnded(query, application.end(), null, plans.outliner(query)));
    }
    List<String> gaps = new ArrayList<>();
    if (!application.hasEnded()) {
      gaps.add(
          "The log ends before the application does: it is still running, its driver was killed,"
              + " or the log was cut short.");
    }
    if (!unfinished.isEmpty()) {
      gaps.add("The log lacks the end of " + unfinished.size() + " of its queries.");
    }
    if (unreadable > 0) {
      gaps.add("Of the log's events, " + unreadable + " could not be read.");
    }
    if (damaged) {
      gaps.add("A file of the log could not be read to its end.");
    }
    if (files.stream().anyMatch(file -> file.getPath().getName().endsWith(".compact"))) {
      gaps.add("The history server has compacted the log, which drops finished jobs.");
    }
    return new Replay(application, gaps);
  }

  private void read(
      Consumer<SparkListenerEvent> listener, BooleanSupplier done, LongConsumer progress)
      throws IOException {
    long bytes = 0;
    for (FileStatus file : files) {
      try (LogLines lines =
          new LogLines(
              unlessDamaged(() -> decompress(file.getPath()))
                  .orElseGet(InputStream::nullInputStream))) {
        for (String line = next(lines); line != null; line = next(lines)) {
          deliver(line, listener);
          bytes += line.length();
          progress.accept(bytes);
          Guard.checkInterrupt();
          if (done.getAsBoolean()) {
            return;
          }
        }
      }
    }
  }

  /** Each codec has its own way to fail on a file that is cut short. */
  private <T> Optional<T> unlessDamaged(Callable<@Nullable T> step) {
    try {
      return Optional.ofNullable(step.call());
    } catch (Exception e) {
      Guard.rethrowCancellation(e);
      LOG.debug("Could not read an event log to its end", e);
      damaged = true;
      return Optional.empty();
    }
  }

  private @Nullable String next(LogLines lines) {
    return unlessDamaged(lines::next).orElse(null);
  }

  private void deliver(String line, Consumer<SparkListenerEvent> listener) {
    if (!line.isBlank() && !NEEDLESS_EVENT.matcher(line).lookingAt()) {
      guarded(() -> listener.accept(JsonProtocol$.MODULE$.sparkEventFromJson(line)));
    }
  }

  private void guarded(Runnable step) {
    unreadable += Guard.attempt("an event", Executors.callable(step, true)).isPresent() ? 0 : 1;
  }

  /** Spark takes any suffix for the name of a codec, and people rename and gzip their logs. */
  private InputStream decompress(Path file) throws IOException {
    if (SPARKS_CODEC.matcher(file.getName()).matches()) {
      return EventLogFileReader$.MODULE$.openEventLog(file, fileSystem);
    }
    InputStream input = fileSystem.open(file);
    try {
      return file.getName().endsWith(".gz") ? new GZIPInputStream(input, 1 << 16) : input;
    } catch (IOException e) {
      input.close();
      throw e;
    }
  }
}
