package dev.tuned.internal.diagnose.report;

import static com.google.common.base.Preconditions.checkArgument;

import dev.tuned.diagnose.ApplicationSummary;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.diagnose.record.Facts;
import dev.tuned.internal.diagnose.record.Recorder;
import dev.tuned.internal.events.log.EventLog;
import dev.tuned.internal.events.log.LoggedApplication;
import dev.tuned.internal.runtime.TunedKeys;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Makes the report of an event log. */
public final class LogReports {
  private LogReports() {}

  /** Reads the log at a path, and tells of the bytes read so far. */
  public static Report read(String path, LongConsumer progress) {
    checkArgument(
        path != null && !path.isBlank(),
        "The event log's path is empty. Give a file or folder from spark.eventLog.dir.");
    String shown = HadoopFolder.printable(path);
    try {
      Path log = HadoopFolder.pathOf(path);
      FileSystem fileSystem = HadoopFolder.fileSystemOf(log, HadoopFolder.settings());
      return replay(open(fileSystem, fileSystem.getFileStatus(log), shown), progress);
    } catch (FileNotFoundException e) {
      throw new IllegalArgumentException(
          "There is nothing that can be opened at '"
              + shown
              + "'. Give a file or folder from spark.eventLog.dir.",
          e);
    } catch (IOException e) {
      throw new UncheckedIOException(
          "Cannot read the event log '" + shown + "' (" + HadoopFolder.printable(e) + ").", e);
    }
  }

  private static EventLog open(FileSystem fileSystem, FileStatus status, String shown)
      throws IOException {
    try {
      return EventLog.open(fileSystem, status);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "'" + shown + "' is not a Spark event log: " + e.getMessage() + ".", e);
    }
  }

  private static Report replay(EventLog log, LongConsumer progress) throws IOException {
    Recorder recorder = Recorder.ofLog(log.header().start(), log.header().logsBlocks());
    EventLog.Replay replay = log.replay(recorder, progress);
    LoggedApplication application = replay.application();
    Facts facts = recorder.facts(application.cluster(), application.end());
    List<String> gaps = new ArrayList<>(replay.gaps());
    gaps.addAll(recorder.gaps());
    gaps.addAll(unknowable(application, facts));
    return Reports.of(
        facts,
        new ApplicationSummary(
            application.name(),
            application.id(),
            application.sparkVersion(),
            Instant.ofEpochMilli(application.start()),
            application.coreTime()),
        List.of(),
        gaps);
  }

  private static List<String> unknowable(LoggedApplication application, Facts facts) {
    List<String> gaps = new ArrayList<>();
    gaps.add(
        "An event log has neither the driver's live heap nor logical plans, so driver-memory is not"
            + " applied, recomputed finds only work that was planned alike, and most SQL text is missing.");
    if (!application.logsBlocks() && !facts.caches().isEmpty()) {
      gaps.add(
          "The sizes and evictions of caches are unknown, so cache-evicted is not applied. Set"
              + " spark.eventLog.logBlockUpdates.enabled=true to log them.");
    }
    if (!application.knowsHeap()) {
      gaps.add(
          "The log does not give the size of the heap, which is taken to be Spark's default of 1 GB.");
    }
    if (application.isTuned()) {
      gaps.add(
          "Tuned's decisions are not in an event log. Set "
              + TunedKeys.REPORT_DIR
              + " to keep them.");
    }
    return gaps;
  }
}
