package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static dev.tuned.delta.TestTable.rows;
import static java.time.Duration.ofDays;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.delta.internal.log.LateBinding;
import dev.tuned.internal.runtime.Decisions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.delta.DeltaLog;
import org.junit.jupiter.api.Test;

class VacuumTest {
  @Test
  void keepingThirtyDaysOnASevenDayTableLosesNothingYounger() throws IOException {
    Dataset<Row> rows = rows(0, 20, "id % 2").selectExpr("id", "concat('a %41:', day) day");
    TestTable table =
        TestTable.named("it's 100%")
            .write(rows.coalesce(1), Map.of("delta.enableDeletionVectors", "true"), "day");
    Set<Path> written = table.storedFiles();
    table.sql("DELETE FROM %s WHERE id = 0").sql("DELETE FROM %s");
    for (Path file : table.storedFiles()) {
      age(file, 60);
    }
    backdateRemovals(table, 1, 20);
    backdateRemovals(table, 2, 10);
    Path folder = written.iterator().next().getParent();
    Path young = age(Files.writeString(folder.resolve("young"), "kept"), 29);
    Path old = age(Files.writeString(folder.resolve("old 100%"), "goes"), 31);
    Set<Path> needed = table.storedFiles();

    // Left to the table's retention, Delta would delete all of these.
    VacuumPlan plain = table.tuned().vacuum().plan();
    assertThat(needed).containsAll(written).anyMatch(file -> file.toString().endsWith(".bin"));
    assertThat(plain.retention()).isEqualTo(ofDays(7));
    assertThat(plain.files().files()).isEqualTo(needed.size() + 2);
    assertThat(old).exists();

    VacuumResult result = table.tuned().vacuum().retain(ofDays(30)).execute();

    assertThat(result.plan().examples()).containsExactly("file:" + old);
    assertThat(result.deleted()).isEqualTo(FileCount.of(1, 4));
    assertThat(old).doesNotExist();
    assertThat(young).exists();
    assertThat(table.storedFiles()).isEqualTo(needed);
  }

  @Test
  void deletesExpiredFilesAndNoLiveOne() throws IOException {
    TestTable table = TestTable.orderedDays();
    for (Path file : table.storedFiles()) {
      age(file, 60);
    }
    backdateRemovals(table, 1, 40);
    List<String> rows = table.contents();

    VacuumResult result = table.tuned().vacuum().retain(ofDays(30)).execute();

    assertThat(result.deleted().files()).isEqualTo(9);
    assertThat(table.storedFiles()).isEqualTo(table.liveFiles());
    assertThat(table.contents()).isEqualTo(rows);
    assertThat(SPARK.sparkContext().getPersistentRDDs().values().mkString())
        .doesNotContain("Vacuum.java");
  }

  @Test
  void aRaisedRetentionKeepsWhatDeltaHasForgotten() throws IOException {
    TestTable table = withRemovals(10);
    checkpoint(table);
    table.sql("ALTER TABLE %s SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '30 days')");
    Set<Path> needed = table.storedFiles();

    assertThat(table.tuned().vacuum().retain(ofDays(30)).execute().plan().isEmpty()).isTrue();
    assertThat(
            table
                .tuned(
                    Map.of(
                        "spark.tuned.enabled",
                        "false",
                        "spark.sql.sources.parallelPartitionDiscovery.parallelism",
                        "2"))
                .vacuum()
                .plan()
                .isEmpty())
        .isTrue();

    // Once those commits expire, the new retention in the checkpoint must not be believed.
    checkpoint(table);
    expireCommitsBefore(table, 2);
    assertThat(table.tuned().vacuum().execute().plan().filesOfUnknownAge()).isEqualTo(9);
    assertThat(table.storedFiles()).isEqualTo(needed);
  }

  @Test
  void aRetentionLongerThanTheLogKeepsFilesOfUnknownAge() throws IOException {
    TestTable table = withRemovals(40);
    Set<Path> unknown = table.storedFiles();
    Set<Path> recorded = table.liveFiles("day=0");
    table.sql("ALTER TABLE %s SET TBLPROPERTIES (note = 'a checkpoint follows')");
    checkpoint(table);
    table.sql("DELETE FROM %s WHERE day = 0");
    backdateRemovals(table, 3, 95);
    expireCommitsBefore(table, 2);
    age(table.commit(2), 30);

    VacuumPlan plan = table.tuned().vacuum().retain(ofDays(90)).execute().plan();

    unknown.removeAll(recorded);
    assertThat(table.storedFiles()).isEqualTo(unknown);
    assertThat(plan.filesOfUnknownAge()).isEqualTo(9);
    assertThat(plan.reason()).contains("9 files stay", "delta.logRetentionDuration");
    assertThat(table.tuned().vacuum().retain(ofDays(29)).plan().files().files()).isEqualTo(9);
  }

  @Test
  void aCheckpointShowsTheRemovalsOfExpiredCommits() throws IOException {
    TestTable table = withRemovals(60);
    table.sql("ALTER TABLE %s SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '28 days')");
    Set<Path> recent = table.liveFiles("day=1");
    table.sql("DELETE FROM %s WHERE day = 0").sql("DELETE FROM %s WHERE day = 1");
    backdateRemovals(table, 3, 22);
    backdateRemovals(table, 4, 10);
    table.sql("ALTER TABLE %s SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '25 days')");
    checkpoint(table);
    table.sql("ALTER TABLE %s UNSET TBLPROPERTIES (delta.deletedFileRetentionDuration)");
    expireCommitsBefore(table, 5);
    recent.addAll(table.liveFiles());

    table.tuned().vacuum().retain(ofDays(20)).execute();

    assertThat(table.storedFiles()).isEqualTo(recent);
  }

  @Test
  void theDefaultRetentionNeedsNoOldCommits() throws IOException {
    TestTable table = withRemovals(40);
    table.sql("ALTER TABLE %s SET TBLPROPERTIES (note = 'a checkpoint follows')");
    checkpoint(table);
    expireCommitsBefore(table, 2);

    assertThat(table.tuned().vacuum().plan().files().files()).isEqualTo(9);
  }

  @Test
  void aRetentionRaisedToTheDefaultIsNotBelievedOfAShortLog() throws IOException {
    TestTable table = withRemovals(3);
    table.sql(
        "ALTER TABLE %s SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '1 days',"
            + " delta.logRetentionDuration = '1 days')");
    checkpoint(table);
    table.sql("ALTER TABLE %s UNSET TBLPROPERTIES (delta.deletedFileRetentionDuration)");
    checkpoint(table);
    expireCommitsBefore(table, 3);

    VacuumPlan plan = table.tuned().vacuum().plan();

    assertThat(plan.files().files()).isZero();
    assertThat(plan.filesOfUnknownAge()).isEqualTo(9);
  }

  @Test
  void retentionsThatWereShortenedAndUnsetLongAgoAreNotTakenForDefaults() throws IOException {
    TestTable table = withRemovals(33);
    String both = "(delta.deletedFileRetentionDuration%s, delta.logRetentionDuration%<s)";
    table.sql("ALTER TABLE %s SET TBLPROPERTIES " + both.formatted(" = '1 days'"));
    checkpoint(table);
    table.sql("ALTER TABLE %s UNSET TBLPROPERTIES " + both.formatted(""));
    checkpoint(table);
    expireCommitsBefore(table, 3);
    age(table.commit(3), 31);
    age(table.commit(3).resolveSibling("%020d.checkpoint.parquet".formatted(3)), 31);

    VacuumPlan plan = table.tuned().vacuum().retain(ofDays(35)).plan();

    assertThat(plan.files().files()).isZero();
    assertThat(plan.filesOfUnknownAge()).isEqualTo(9);
  }

  @Test
  void anInterruptGetsThroughAndNothingIsDeleted() throws IOException {
    TestTable table = withRemovals(40);
    Set<Path> stored = table.storedFiles();
    VacuumBuilder vacuum = table.tuned().vacuum();

    try (var listening = Decisions.listen(plan -> Thread.currentThread().interrupt())) {
      assertThatThrownBy(vacuum::execute).as("%s", listening).hasStackTraceContaining("nterrupt");
    } finally {
      Thread.interrupted();
    }
    assertThat(table.storedFiles()).isEqualTo(stored);
  }

  /** Returns a table of old files, nine of which version 1 removed so many days ago. */
  private static TestTable withRemovals(int daysAgo) throws IOException {
    TestTable table = TestTable.orderedDays();
    for (Path file : table.storedFiles()) {
      age(file, 200);
    }
    backdateRemovals(table, 1, daysAgo);
    return table;
  }

  private static void checkpoint(TestTable table) {
    DeltaLog.clearCache();
    DeltaLog log = DeltaLog.forTable(SPARK, table.path());
    LateBinding.call(log, "checkpoint");
    DeltaLog.clearCache();
  }

  private static void expireCommitsBefore(TestTable table, long version) throws IOException {
    try (Stream<Path> log = Files.list(table.commit(0).getParent())) {
      for (Path file : log.toList()) {
        String name = file.getFileName().toString();
        if (name.matches("\\d{20}\\..*") && Long.parseLong(name.substring(0, 20)) < version) {
          Files.delete(file);
        }
      }
    }
    DeltaLog.clearCache();
  }

  @Test
  void aSmallTableTakesFewTasks() throws TimeoutException {
    TunedTable table = TestTable.days().tuned(Map.of("spark.sql.shuffle.partitions", "200"));
    List<Integer> tasks = new CopyOnWriteArrayList<>();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onStageCompleted(SparkListenerStageCompleted stage) {
            tasks.add(stage.stageInfo().numTasks());
          }
        };
    SPARK.sparkContext().addSparkListener(listener);

    table.vacuum().execute();

    SPARK.sparkContext().listenerBus().waitUntilEmpty();
    SPARK.sparkContext().removeSparkListener(listener);
    assertThat(tasks).isNotEmpty().allMatch(count -> count <= 8);
  }

  @Test
  void aShorterRetentionIsRefusedEvenWithDeltasCheckOff() {
    VacuumBuilder vacuum =
        TestTable.days()
            .sql(
                "ALTER TABLE %s SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '21 days')")
            .tuned(Map.of("spark.databricks.delta.retentionDurationCheck.enabled", "false"))
            .vacuum();

    assertThatIllegalArgumentException()
        .isThrownBy(vacuum.retain(ofDays(7))::execute)
        .withMessageContainingAll("7 days", "21 days", "delta.deletedFileRetentionDuration");
    assertThatIllegalArgumentException().isThrownBy(() -> vacuum.retain(Duration.ZERO));
    assertThatIllegalArgumentException().isThrownBy(() -> vacuum.retain(ofDays(-1)));
  }

  private static Path age(Path file, int days) throws IOException {
    return Files.setLastModifiedTime(file, FileTime.from(Instant.now().minus(ofDays(days))));
  }

  private static void backdateRemovals(TestTable table, long version, int days) throws IOException {
    Path commit = table.commit(version);
    long then = Instant.now().minus(ofDays(days)).toEpochMilli();
    Files.writeString(
        commit, Files.readString(commit).replaceAll("(?<=\"deletionTimestamp\":)\\d+", "" + then));
    Files.deleteIfExists(commit.resolveSibling("." + commit.getFileName() + ".crc"));
    DeltaLog.clearCache();
  }
}
