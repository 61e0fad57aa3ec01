package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.delta.internal.log.LateBinding;
import dev.tuned.internal.runtime.Decisions;
import dev.tuned.internal.runtime.RuleName;
import io.delta.exceptions.ConcurrentAppendException;
import io.delta.tables.DeltaMergeBuilder;
import io.delta.tables.DeltaTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;

/** A MERGE leaves plain Delta's table, and searches only the files that can hold its keys. */
class MergeSkippingTest {
  private static final String UPSERT =
      " ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

  /** Two rows of the last day, a new row, and one with no key. */
  private static final String CHANGES =
      "(SELECT id, -1 n, 7 day FROM VALUES (7000L), (7999L), (8000L), (null) v(id)) s";

  /** Eight days, each a file of 1,000 rows. */
  private static final TestTable DAYS =
      TestTable.empty()
          .write(SPARK.range(0, 8000, 1, 8).selectExpr("id", "1 n", "int(id / 1000) day"), "day");

  private static final SparkSession TUNED = TestTable.forcing(RuleName.MERGE_SKIPPING);
  private static final SparkSession PLAIN =
      TestTable.session(Map.of("spark.tuned.enabled", "false"));

  private static final AtomicLong READS = new AtomicLong();

  private static Work merge(SparkSession spark, TestTable table, String using) {
    return Work.of(
        spark, () -> spark.sql("MERGE INTO delta.`" + table.path() + "` t USING " + using));
  }

  private static Work assertPlainTable(TestTable start, String using) {
    TestTable expected = start.copy();
    TestTable actual = start.copy();
    merge(PLAIN, expected, using);
    Work work = merge(TUNED, actual, using);
    assertThat(actual.contents()).isEqualTo(expected.contents());
    assertThat(counts(actual)).isNotEmpty().isEqualTo(counts(expected));
    return work;
  }

  /** Returns the counts of rows in the last commit's metrics. */
  private static List<String> counts(TestTable table) {
    try {
      return Pattern.compile("\"num(Source|Target)Rows\\w*\":\"\\d+")
          .matcher(Files.readString(table.commit(table.version())))
          .results()
          .map(MatchResult::group)
          .sorted()
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void anUpsertOnTheKeyAloneReadsOneDay() {
    Work work = assertPlainTable(DAYS, CHANGES + UPSERT);

    assertThat(work.skipped()).containsExactly("7 of 8");
    assertThat(work.jobsForKeys()).isOne();
    assertThat(work.rowsRead).hasValueLessThan(2200);
  }

  @Test
  void soDoesOneThatOnlyInserts() {
    Work work = assertPlainTable(DAYS, CHANGES + " ON t.id = s.id WHEN NOT MATCHED THEN INSERT *");

    assertThat(work.skipped()).containsExactly("7 of 8");
  }

  @Test
  void aDeltaSourceWithDeletionVectorsAndAChangeFeed() {
    TestTable table =
        DAYS.copy()
            .sql(
                "ALTER TABLE %s SET TBLPROPERTIES (delta.enableDeletionVectors = true,"
                    + " delta.enableChangeDataFeed = true)")
            .sql("DELETE FROM %s WHERE id = 7995");
    String source = "(SELECT id, 2 n, day FROM delta.`" + DAYS.path() + "` WHERE id > 7990) s";

    assertThat(assertPlainTable(table, source + UPSERT).skipped()).containsExactly("7 of 8");
  }

  @Test
  void rowsWithoutAMatchAreAllFoundIfAClauseIsForThem() {
    String clause = " WHEN NOT MATCHED BY SOURCE AND t.id < 5 THEN DELETE";

    assertThat(assertPlainTable(DAYS, CHANGES + UPSERT + clause).skipped()).isEmpty();
  }

  /** Each read of this source gives a key of another day, and every such key is in the table. */
  private static Dataset<Row> changing() {
    return TUNED
        .createDataFrame(
            TUNED.range(0, 1, 1, 1).javaRDD().map(id -> RowFactory.create(nextKey(), -1, 0)),
            StructType.fromDDL("id long, n int, day int"))
        .as("s");
  }

  /** Delta 4's method has a result, and Delta 3's has none. */
  private static void execute(DeltaMergeBuilder merge) {
    LateBinding.call(merge, "execute");
  }

  private static long nextKey() {
    return READS.getAndIncrement() % 8 * 1000;
  }

  @Test
  void aSourceThatChangesInsertsNoDuplicate() {
    TestTable table = DAYS.copy();
    Supplier<DeltaMergeBuilder> merge =
        () -> DeltaTable.forPath(TUNED, table.path()).as("t").merge(changing(), "t.id = s.id");

    Work stored =
        Work.of(
            TUNED,
            () -> execute(merge.get().whenMatched().updateAll().whenNotMatched().insertAll()));
    Work readOnce = Work.of(TUNED, () -> execute(merge.get().whenNotMatched().insertAll()));

    assertThat(table.read().count()).isEqualTo(8000);
    assertThat(table.read().where("n = -1").count()).isOne();
    assertThat(stored.skipped()).containsExactly("7 of 8");
    assertThat(readOnce.jobsForKeys()).isZero();
  }

  @Test
  void anAppendToADayThatWasSkippedStillConflicts() {
    TestTable table = DAYS.copy();
    Runnable append = () -> table.sql("INSERT INTO %s VALUES (8000, 1, 0)");

    try (var listening =
        Decisions.listen(
            decision -> {
              if (decision.choice().startsWith("SKIP")) {
                CompletableFuture.runAsync(append).join();
              }
            })) {
      assertThatThrownBy(() -> merge(TUNED, table, CHANGES + UPSERT))
          .as("%s", listening)
          .isInstanceOf(ConcurrentAppendException.class);
    }
  }

  @Test
  void oneLargePartitionIsRewrittenBySeveralTasks() {
    TestTable table =
        TestTable.empty()
            .write(SPARK.range(0, 8000, 1, 4).selectExpr("id", "hash(id) n", "0 day"), "day");
    TestTable expected = table.copy();
    String source = "(SELECT id * 2000 id, -1 n, 0 day FROM range(4)) s";

    merge(PLAIN, expected, source + UPSERT);
    SparkSession tuned = TestTable.forcing(RuleName.MERGE_SKIPPING);
    tuned.conf().set("spark.sql.adaptive.coalescePartitions.minPartitionSize", "1k");
    Work work = merge(tuned, table, source + UPSERT);

    assertThat(table.contents()).isEqualTo(expected.contents());
    assertThat(work.decisions).anyMatch(decision -> decision.contains("SPREAD"));
    assertThat(expected.liveFiles()).hasSize(1);
    assertThat(table.liveFiles()).hasSizeGreaterThan(1);
  }
}
