package dev.tuned.delta.internal.vacuum;

import static org.apache.commons.lang3.time.DurationFormatUtils.formatDurationWords;

import dev.tuned.delta.FileCount;
import dev.tuned.delta.VacuumPlan;
import dev.tuned.delta.VacuumResult;
import dev.tuned.delta.internal.log.DeltaInternals;
import dev.tuned.delta.internal.log.DeltaSettings;
import dev.tuned.delta.internal.log.LogSurvey;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.Obstacles;
import dev.tuned.internal.runtime.TemplateSwitch;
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
 * Deletes those of the files that Delta would delete which are shown to be past the retention.
 *
 * <p>Delta forgets a removal once it is older than the table's retention at that time, and from
 * then on judges the file by when it was written. That loses files under a longer retention,
 * whether asked for or newly set on the table, and Delta 4.4 ignores one that is asked for. So
 * Delta is handed an inventory that lists only files that are safe to lose. Switching Tuned off
 * does not change that list, because no switch should delete data.
 */
public final class Vacuum {
  private static final int EXAMPLES = 100;
  private static final Duration FOREVER = Duration.ofDays(1_000_000);
  private static final StructType INVENTORY =
      StructType.fromDDL(
          "path string, length long, isDir boolean, modificationTime long, sure boolean");
  private static final int PATH = 0;
  private static final int BYTES = 1;
  private static final int IS_FOLDER = 2;
  private static final int MODIFIED = 3;
  private static final int IS_SURE = 4;

  private final DeltaInternals table;
  private final Duration retention;
  private final long started = System.nanoTime();

  public Vacuum(DeltaInternals table, Optional<Duration> asked) {
    this.table = table;
    this.retention = asked.orElse(table.retention());
    if (retention.compareTo(table.retention()) < 0) {
      throw new IllegalArgumentException(
          "A retention of %s is shorter than the table's, %s, which its readers rely on. Ask for at least that, or lower the table property delta.deletedFileRetentionDuration first."
              .formatted(inWords(retention), inWords(table.retention())));
    }
  }

  public static String inWords(Duration duration) {
    return formatDurationWords(millis(duration), true, true);
  }

  public VacuumPlan plan() {
    return withOldEntries(this::describe);
  }

  public VacuumResult execute() {
    return withOldEntries(
        entries -> {
          VacuumPlan plan = Decisions.announce(describe(entries));
          FileCount deleted = plan.isEmpty() ? FileCount.NONE : delete(expired(entries));
          return new VacuumResult(plan, deleted, Duration.ofNanos(System.nanoTime() - started));
        });
  }

  private <T> T withOldEntries(Function<JavaRDD<Row>, T> use) {
    if (Obstacles.in(table.session()).isEmpty()) {
      sizeJobs();
    }
    // Arrays can spill even under a Kryo that requires classes to be registered.
    JavaRDD<Object[]> entries = oldEntries().persist(StorageLevel.MEMORY_AND_DISK());
    try {
      return use.apply(entries.map(RowFactory::create));
    } finally {
      entries.unpersist(false);
    }
  }

  /**
   * Delta lists a table in 10,000 tasks however small it is. It then caches the list, which keeps
   * AQE from merging its shuffle partitions, and reads it five times or more.
   */
  private void sizeJobs() {
    LogSurvey.sizeSnapshots(table);
    SparkSession session = table.session();
    int forLog = LogSurvey.tasksForLog(table);
    int tasks = Math.max(forLog, session.sparkContext().defaultParallelism());
    setUnlessChosen("spark.sql.sources.parallelPartitionDiscovery.parallelism", 2L * tasks);
    if (forLog < DeltaSettings.DELTAS_SNAPSHOT_PARTITIONS) {
      session.conf().set("spark.sql.shuffle.partitions", 2L * tasks);
    }
    if (LogSurvey.isSmall(table)) {
      setUnlessChosen("spark.databricks.delta.vacuum.parallelDelete.parallelism", 2L * tasks);
      // Without a broadcast, each of Delta's queries is one job.
      session.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
      LogSurvey.leanSettings(table, 1).forEach((key, value) -> session.conf().set(key, value));
    }
  }

  private void setUnlessChosen(String key, long value) {
    if (!TemplateSwitch.isUsers(table.session(), key)) {
      table.session().conf().set(key, value);
    }
  }

  /**
   * Returns Delta's candidates, less those known to have been written or in use since the cutoff.
   */
  private JavaRDD<Object[]> oldEntries() {
    long cutoff = System.currentTimeMillis() - millis(retention);
    int tasks = table.session().sparkContext().defaultParallelism();
    JavaRDD<String> listed = table.vacuumCandidates().toDF().javaRDD().map(row -> row.getString(0));
    // Delta judges the latest version, so the log is read up to one that is at least as late.
    Removals removals = new Removals(table.latest(), cutoff);
    JavaRDD<String> candidates =
        listed
            .keyBy(path -> new Path(path).getName())
            .subtractByKey(removals.namesSinceCutoff().keyBy(name -> name), tasks)
            .values();
    JavaRDD<Object[]> entries;
    if (removals.isCompleteSinceCutoff()) {
      entries = entriesAt(candidates, true);
    } else {
      JavaRDD<String> unrecorded =
          candidates
              .keyBy(path -> Removals.key(new Path(path)))
              .subtractByKey(removals.keys().keyBy(key -> key), tasks)
              .values();
      entries =
          entriesAt(candidates.subtract(unrecorded), true).union(entriesAt(unrecorded, false));
    }
    return entries.filter(entry -> (Long) entry[MODIFIED] < cutoff);
  }

  private JavaRDD<Object[]> entriesAt(JavaRDD<String> paths, boolean sure) {
    SerializableConfiguration hadoop = new SerializableConfiguration(table.hadoop());
    return paths.flatMap(path -> entryAt(path, sure, hadoop.value()).iterator());
  }

  private static JavaRDD<Row> expired(JavaRDD<Row> entries) {
    return entries.filter(entry -> entry.getBoolean(IS_SURE) || entry.getBoolean(IS_FOLDER));
  }

  /**
   * Returns a row of the inventory, or none if the path is gone.
   *
   * @param sure whether the log shows that the table has not used the file since the cutoff
   */
  private static List<Object[]> entryAt(String location, boolean sure, Configuration hadoop)
      throws IOException {
    Path path = new Path(location);
    try {
      FileStatus status = path.getFileSystem(hadoop).getFileStatus(path);
      long bytes = status.isFile() ? status.getLen() : 0;
      Object[] entry = {location, bytes, status.isDirectory(), status.getModificationTime(), sure};
      return List.<Object[]>of(entry);
    } catch (FileNotFoundException e) {
      return List.of();
    }
  }

  private VacuumPlan describe(JavaRDD<Row> entries) {
    JavaRDD<Row> files = expired(entries).filter(entry -> !entry.getBoolean(IS_FOLDER));
    FileCount count = count(files);
    long folders = entries.filter(entry -> entry.getBoolean(IS_FOLDER)).count();
    List<String> examples = files.map(file -> file.getString(PATH)).take(EXAMPLES);
    long ofUnknownAge = entries.count() - count.files() - folders;
    return new VacuumPlan(retention, count, folders, examples, ofUnknownAge);
  }

  /** Delta passes over a file that it fails to delete, so storage is asked what has gone. */
  private FileCount delete(JavaRDD<Row> expired) {
    SerializableConfiguration hadoop = new SerializableConfiguration(table.hadoop());
    table.vacuum(table.session().createDataFrame(expired, INVENTORY).drop("sure"));
    return count(
        expired.filter(
            entry ->
                !entry.getBoolean(IS_FOLDER)
                    && entryAt(entry.getString(PATH), true, hadoop.value()).isEmpty()));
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
