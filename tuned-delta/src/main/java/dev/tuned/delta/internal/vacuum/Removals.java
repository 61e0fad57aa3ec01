package dev.tuned.delta.internal.vacuum;

import dev.tuned.delta.internal.log.CommitFile;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.Json;
import dev.tuned.delta.internal.log.LogFiles;
import dev.tuned.delta.internal.log.LogFiles.Checkpoint;
import java.time.Duration;
import java.util.Optional;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;

/**
 * What the log still shows of when files left the table. Nothing else can show it: a file's own
 * time says only when it was written.
 *
 * <p>The commits have every removal back to the first that has not expired. The checkpoint there
 * reaches further, for it holds the removals of the retention before it.
 */
final class Removals {
  private static final Duration DEFAULT_LOG_RETENTION = Duration.ofDays(30);

  private final String tableFolder;
  private final long cutoff;
  private final JavaRDD<String> lines;
  private final boolean complete;

  /** Reads the log, to tell the removals before the cutoff from those since. */
  Removals(DeltaInternals table, long cutoff) {
    LogFiles log = table.log();
    this.cutoff = cutoff;
    tableFolder = log.tableFolder().toString();
    JavaRDD<String> inCommits =
        CommitFile.scanAll(
            table,
            log.commits(),
            (version, all) ->
                all.filter(line -> Json.action(line, "remove").findAny().isPresent()));
    boolean commitsSuffice = log.commitsReachBackTo(cutoff);
    Optional<Checkpoint> checkpoint = commitsSuffice ? Optional.empty() : log.firstCheckpoint();
    lines = checkpoint.map(first -> inCommits.union(first.removals())).orElse(inCommits);
    complete =
        commitsSuffice
            || checkpoint
                .filter(first -> hadDefaults(first, table, log) || holdsAnOlderRemoval(first))
                .isPresent();
  }

  /**
   * A retention that was set proves nothing, as it may have been raised the day before. Nor does
   * the default by itself, as a lower one may have been unset. But while the log too has its
   * default retention, every commit that is missing from it is at least that old.
   */
  private boolean hadDefaults(Checkpoint checkpoint, DeltaInternals table, LogFiles log) {
    return cutoff > System.currentTimeMillis() - DEFAULT_LOG_RETENTION.toMillis()
        && checkpoint
            .defaultRetention()
            .filter(held -> checkpoint.writtenAt() - held < cutoff)
            .isPresent()
        && CommitFile.scanAll(
                table,
                log.commits(),
                (version, all) -> all.filter(line -> line.contains("delta.logRetentionDuration")))
            .isEmpty();
  }

  /**
   * A checkpoint drops the oldest removals first, so one that it holds vouches for all later ones.
   */
  private boolean holdsAnOlderRemoval(Checkpoint checkpoint) {
    long since = cutoff;
    return checkpoint.removals().filter(line -> !isSince(line, since)).count() > 0;
  }

  /** Returns whether a file that is not among the {@link #namesSinceCutoff} left before it. */
  boolean isCompleteSinceCutoff() {
    return complete;
  }

  /** Returns bare file names, so that no other spelling of a path can cause a miss. */
  JavaRDD<String> namesSinceCutoff() {
    long since = cutoff;
    return files(lines.filter(line -> isSince(line, since))).map(Path::getName);
  }

  /** Returns the {@link #key} of each file whose removal is on record. */
  JavaRDD<String> keys() {
    return files(lines).map(Removals::key).distinct();
  }

  /** Returns the whole path within the file system, since names may repeat between folders. */
  static String key(Path file) {
    return file.toUri().getPath();
  }

  private JavaRDD<Path> files(JavaRDD<String> removals) {
    String folder = tableFolder;
    return removals.flatMap(line -> LogFiles.filesRemovedBy(line, new Path(folder)).iterator());
  }

  private static boolean isSince(String line, long cutoff) {
    return Json.action(line, "remove")
        .anyMatch(removal -> removal.path("deletionTimestamp").asLong(Long.MAX_VALUE) >= cutoff);
  }
}
