package dev.tuned.delta.internal.log;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.struct;
import static org.apache.spark.sql.functions.to_json;

import dev.tuned.internal.runtime.Obstacles;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;
import org.apache.spark.sql.delta.Snapshot;
import org.apache.spark.sql.delta.actions.Action;
import org.apache.spark.sql.delta.actions.RemoveFile;
import org.apache.spark.sql.delta.util.DeltaCommitFileProvider;
import org.apache.spark.sql.delta.util.FileNames;
import scala.Option;
import scala.collection.Iterable;
import scala.collection.Iterator;

/** The commits and checkpoints that have not yet expired from a table's log. */
public final class LogFiles {
  private final DeltaLog log;
  private final Snapshot snapshot;

  /** When each file was written, by version. */
  private final NavigableMap<Long, Long> commitTimes = new TreeMap<>();

  private final NavigableMap<Long, Long> checkpointTimes = new TreeMap<>();

  /**
   * A checkpoint.
   *
   * @param removals its remove actions, each as a line of a commit would give it
   * @param defaultRetention the table's retention then, if no property had set it or the log's. A
   *     short log may no longer show that a lower retention was unset.
   */
  public record Checkpoint(
      long writtenAt, JavaRDD<String> removals, Optional<Long> defaultRetention) {}

  LogFiles(DeltaLog log, Snapshot snapshot) {
    this.log = log;
    this.snapshot = snapshot;
    for (Iterator<FileStatus> files = log.listFrom(0); files.hasNext(); ) {
      FileStatus file = files.next();
      if (FileNames.isDeltaFile(file)) {
        long version = FileNames.deltaVersion(file);
        if (!commitTimes.containsKey(version - 1)) {
          commitTimes.clear(); // What lies before a missing commit is no history to go by.
        }
        commitTimes.put(version, file.getModificationTime());
      } else if (FileNames.isCheckpointFile(file)) {
        checkpointTimes.merge(
            FileNames.checkpointVersion(file), file.getModificationTime(), Math::max);
      }
    }
  }

  /** Returns the data file and the deletion vector that a line of the log removes. */
  public static Stream<Path> filesRemovedBy(String line, Path table) {
    if (!(Action.fromJson(line) instanceof RemoveFile removal)) {
      return Stream.empty();
    }
    Stream<Path> vector =
        Stream.ofNullable(removal.deletionVector())
            .filter(descriptor -> descriptor.isOnDisk())
            .map(descriptor -> descriptor.absolutePath(table));
    return Stream.concat(Stream.of(new Path(table, new Path(removal.pathAsUri()))), vector);
  }

  public Path tableFolder() {
    return log.dataPath();
  }

  /** Returns the unbroken run of commits that ends with the snapshot's version. */
  public List<CommitFile> commits() {
    DeltaCommitFileProvider files = DeltaCommitFileProvider.apply(snapshot);
    return LongStream.rangeClosed(firstVersion(), snapshot.version())
        .mapToObj(version -> new CommitFile(version, files.deltaFile(version).toUri()))
        .toList();
  }

  /** Returns whether the {@link #commits} hold all that happened since that time. */
  public boolean commitsReachBackTo(long millis) {
    return firstVersion() == 0 || commitTimes.getOrDefault(firstVersion(), millis) < millis;
  }

  /** Returns the oldest checkpoint from which the {@link #commits} go on, if it can be read. */
  public Optional<Checkpoint> firstCheckpoint() {
    return checkpointTimes.tailMap(firstVersion() - 1, true).keySet().stream()
        .filter(version -> version <= snapshot.version())
        .flatMap(version -> checkpoint(version).stream())
        .findFirst();
  }

  private long firstVersion() {
    return commitTimes.isEmpty() ? snapshot.version() + 1 : commitTimes.firstKey();
  }

  private Optional<Checkpoint> checkpoint(long version) {
    try {
      Snapshot then = (Snapshot) LateBinding.call(log, "getSnapshotAt", version);
      if (then.checkpointProvider().version() != version) {
        return Optional.empty();
      }
      Optional<Long> defaultRetention =
          Stream.of("delta.deletedFileRetentionDuration", "delta.logRetentionDuration")
                  .anyMatch(key -> then.metadata().configuration().contains(key))
              ? Optional.empty()
              : Optional.of(DeltaLog.tombstoneRetentionMillis(then.metadata()));
      long writtenAt = checkpointTimes.getOrDefault(version, Long.MAX_VALUE);
      return actionsIn(then.checkpointProvider()).stream()
          .map(LogFiles::removalsIn)
          .reduce(JavaRDD::union)
          .map(removals -> new Checkpoint(writtenAt, removals, defaultRetention));
    } catch (Exception | LinkageError e) {
      // It may be unfinished, or this Delta may read it in another way. Files are then kept.
      Obstacles.rethrowCancellation(e);
      return Optional.empty();
    }
  }

  /** Delta 4.4 loads a checkpoint's parts itself, where Delta 3 only lists them. */
  private List<Dataset<?>> actionsIn(Object checkpoint) {
    List<Dataset<?>> parts = new ArrayList<>();
    String load = "loadActionsForStateReconstruction";
    if (LateBinding.find(checkpoint, load).isPresent()) {
      ((Option<?>) LateBinding.call(checkpoint, load, SparkSession.active(), log))
          .foreach(actions -> parts.add((Dataset<?>) actions));
    } else {
      ((Iterable<?>) LateBinding.call(checkpoint, "allActionsFileIndexes"))
          .foreach(index -> parts.add((Dataset<?>) LateBinding.call(log, "loadIndex", index)));
    }
    return parts;
  }

  private static JavaRDD<String> removalsIn(Dataset<?> actions) {
    Column removal =
        struct(col("remove.path"), col("remove.deletionTimestamp"), col("remove.deletionVector"));
    return actions
        .where(col("remove.path").isNotNull())
        .select(to_json(struct(removal.as("remove"))))
        .javaRDD()
        .map(row -> row.getString(0));
  }
}
