package dev.tuned.delta;

import static org.apache.commons.lang3.time.DurationFormatUtils.formatDurationWords;

import dev.tuned.decision.Decisions;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.SerializableConfiguration;

/**
 * Deletes what Delta would delete at the table's retention, less what a longer retention keeps.
 *
 * <p>Delta cannot be trusted with the longer one. Delta 4.4 ignores it. And every version forgets
 * removals older than the table's retention, so it would judge those files by when they were
 * written. So Delta is handed an inventory that lists only files that are safe to lose.
 */
final class Vacuum {
  private static final int EXAMPLES = 100;
  private static final Duration FOREVER = Duration.ofDays(1_000_000);
  private static final StructType INVENTORY =
      StructType.fromDDL("path string, length long, isDir boolean, modificationTime long");
  private static final int PATH = 0;
  private static final int BYTES = 1;
  private static final int IS_FOLDER = 2;
  private static final int MODIFIED = 3;

  private final DeltaInternals table;
  private final Duration retention;
  private final long started = System.nanoTime();

  Vacuum(DeltaInternals table, Optional<Duration> asked) {
    this.table = table;
    this.retention = asked.orElse(table.retention());
    if (retention.compareTo(table.retention()) < 0) {
      throw new IllegalArgumentException(
          "A retention of %s is shorter than the table's, %s, which its readers rely on. Ask for at least that, or lower the table property delta.deletedFileRetentionDuration first."
              .formatted(inWords(retention), inWords(table.retention())));
    }
  }

  static String inWords(Duration duration) {
    return formatDurationWords(millis(duration), true, true);
  }

  VacuumPlan plan() {
    return withExpired(this::describe);
  }

  VacuumResult execute() {
    return withExpired(
        expired -> {
          VacuumPlan plan = Decisions.announce(describe(expired));
          FileCount deleted = plan.isEmpty() ? FileCount.NONE : delete(expired);
          return new VacuumResult(plan, deleted, Duration.ofNanos(System.nanoTime() - started));
        });
  }

  private <T> T withExpired(Function<JavaRDD<Row>, T> use) {
    sizeJobs();
    JavaRDD<Row> expired = expired().persist(StorageLevel.MEMORY_AND_DISK());
    try {
      return use.apply(expired);
    } finally {
      expired.unpersist(false);
    }
  }

  /**
   * Delta lists a table in 10,000 tasks however small it is. It then caches the list, which keeps
   * AQE from merging its shuffle partitions, and reads it five times or more.
   */
  private void sizeJobs() {
    Survey.sizeSnapshots(table);
    SparkSession session = table.session();
    int forLog = Survey.tasksForLog(table);
    int tasks = Math.max(forLog, session.sparkContext().defaultParallelism());
    String listing = "spark.sql.sources.parallelPartitionDiscovery.parallelism";
    if (Settings.chosen(session, listing).isEmpty()) {
      session.conf().set(listing, 2L * tasks);
    }
    if (forLog < Settings.DELTAS_SNAPSHOT_PARTITIONS) {
      session.conf().set("spark.sql.shuffle.partitions", 2L * tasks);
    }
  }

  private JavaRDD<Row> expired() {
    long cutoff = System.currentTimeMillis() - millis(retention);
    SerializableConfiguration hadoop = new SerializableConfiguration(table.hadoop());
    JavaRDD<String> candidates =
        table.vacuumCandidates().toDF().javaRDD().map(row -> row.getString(0));
    if (retention.compareTo(table.retention()) > 0) {
      candidates =
          candidates
              .keyBy(path -> new Path(path).getName())
              .subtractByKey(removedSince(cutoff).keyBy(name -> name))
              .values();
    }
    return candidates
        .repartition(table.session().sparkContext().defaultParallelism())
        .flatMap(path -> entryAt(path, hadoop.value()).iterator())
        .filter(entry -> entry.getLong(MODIFIED) < cutoff);
  }

  /** Returns a row of the inventory, or none if the path is gone. */
  private static List<Row> entryAt(String location, Configuration hadoop) throws IOException {
    Path path = new Path(location);
    try {
      FileStatus status = path.getFileSystem(hadoop).getFileStatus(path);
      long bytes = status.isFile() ? status.getLen() : 0;
      return List.of(
          RowFactory.create(location, bytes, status.isDirectory(), status.getModificationTime()));
    } catch (FileNotFoundException e) {
      return List.of();
    }
  }

  /** Returns bare file names, so that no other spelling of a path can cause a miss. */
  private JavaRDD<String> removedSince(long cutoff) {
    return CommitFile.scan(
        table,
        table.commits(),
        (version, lines) ->
            lines
                .filter(line -> removesSince(line, cutoff))
                .flatMap(DeltaInternals::filesRemovedBy));
  }

  private static boolean removesSince(String line, long cutoff) {
    return Json.action(line, "remove")
        .anyMatch(removal -> removal.path("deletionTimestamp").asLong(Long.MAX_VALUE) >= cutoff);
  }

  private VacuumPlan describe(JavaRDD<Row> expired) {
    JavaRDD<Row> files = expired.filter(entry -> !entry.getBoolean(IS_FOLDER));
    FileCount count = count(files);
    long folders = expired.filter(entry -> entry.getBoolean(IS_FOLDER)).count();
    return new VacuumPlan(
        retention, count, folders, files.map(file -> file.getString(PATH)).take(EXAMPLES));
  }

  /** Delta passes over a file that it fails to delete, so storage is asked what has gone. */
  private FileCount delete(JavaRDD<Row> expired) {
    SerializableConfiguration hadoop = new SerializableConfiguration(table.hadoop());
    table.vacuum(table.session().createDataFrame(expired, INVENTORY));
    return count(
        expired.filter(
            entry ->
                !entry.getBoolean(IS_FOLDER)
                    && entryAt(entry.getString(PATH), hadoop.value()).isEmpty()));
  }

  private static FileCount count(JavaRDD<Row> files) {
    long[] sums =
        files
            .map(file -> new long[] {1, file.getLong(BYTES)})
            .fold(new long[2], (one, other) -> new long[] {one[0] + other[0], one[1] + other[1]});
    return FileCount.of(sums[0], sums[1]);
  }

  private static long millis(Duration duration) {
    return (duration.compareTo(FOREVER) < 0 ? duration : FOREVER).toMillis();
  }
}
