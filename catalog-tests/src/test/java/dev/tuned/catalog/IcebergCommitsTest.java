package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.internal.runtime.Decisions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.iceberg.Table;
import org.apache.iceberg.events.Listeners;
import org.apache.iceberg.events.ScanEvent;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A query that reads a table twice sees one snapshot, whenever a commit comes. */
class IcebergCommitsTest {
  /** Iceberg cannot remove a listener. It calls this as a scan starts to list its files. */
  private static final AtomicReference<Runnable> ON_SCAN = new AtomicReference<>(() -> {});

  static {
    Listeners.register(
        event -> {
          if (event.tableName().endsWith(".changing")) {
            ON_SCAN.get().run();
          }
        },
        ScanEvent.class);
  }

  @ParameterizedTest
  @CsvSource({"cached, runtimeFilter", "ice, runtimeFilter", "cached, skewJoin"})
  void aCommitAfterAnyOfTheScans(String catalog, String rule) throws Exception {
    String sql = "SELECT * FROM %s JOIN %s.db.changing USING (k)".formatted(facts(), catalog);
    String other = rule.equals("skewJoin") ? "runtimeFilter" : "skewJoin";
    SparkSession spark =
        Catalogs.forced(
            Map.of("spark.tuned.rules.excluded", other, "spark.sql.adaptive.enabled", "false"));

    assertThat(withACommitAtEachStep(spark, catalog, sql).rules()).contains(rule);
  }

  /** Spark runs equal shuffles once, and holds scans of different snapshots to be equal. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        """
        SELECT -1, (%2$s) * 0
        UNION ALL SELECT d.k, f.k FROM ice.db.steady f RIGHT JOIN %1$s d ON f.k = d.k
        """,
        """
        SELECT (%2$s) * 0, (SELECT count(f.k) FROM ice.db.steady f RIGHT JOIN %1$s d ON f.k = d.k)
        """
      })
  void aSubqueryReadsTheSameTable(String query) throws Exception {
    facts();
    String keys = "cached.db.changing";
    String sql =
        query.formatted(keys, "SELECT count(*) FROM " + keys + " FULL JOIN range(9) ON k = id");
    SparkSession spark =
        Catalogs.forced(
            Map.of(
                "spark.tuned.rules.excluded", "skewJoin,earlyAggregate",
                "spark.sql.adaptive.enabled", "false",
                "spark.sql.autoBroadcastJoinThreshold", "-1"));

    assertThat(withACommitAtEachStep(spark, "cached", sql).rows()).hasSizeGreaterThan(1);
  }

  private static String facts() {
    return Kind.ICEBERG.table(
        "steady", "SELECT if(id < 20, 0, id % 6) AS k FROM range(0, 30, 1, 1)");
  }

  /** Asserts that each run gives the rows of one snapshot, and returns the undisturbed run. */
  private static Outcome withACommitAtEachStep(SparkSession spark, String catalog, String sql)
      throws Exception {
    String keys = Kind.ICEBERG.table("changing", "SELECT 0L AS k, 'none' AS name");
    List<List<String>> answers = new ArrayList<>();
    List<Long> snapshots = new ArrayList<>();
    for (String rows : List.of("(0, 'old'), (1, 'old')", "(0, 'new'), (2, 'new')")) {
      Catalogs.run("INSERT OVERWRITE " + keys + " VALUES " + rows);
      answers.add(Outcome.of(Catalogs.plain(Map.of()), sql).rows());
      snapshots.add(
          Spark3Util.loadIcebergTable(Catalogs.PLAIN, keys).currentSnapshot().snapshotId());
    }
    Table table = Spark3Util.loadIcebergTable(spark, catalog + ".db.changing");

    // The last round is the one whose commit would come after all the scans.
    int round = 0;
    AtomicInteger stepsToGo = new AtomicInteger();
    Outcome outcome;
    do {
      table.manageSnapshots().setCurrentSnapshot(snapshots.get(0)).commit();
      stepsToGo.set(++round);
      ON_SCAN.set(
          () -> {
            if (stepsToGo.decrementAndGet() == 0) {
              table.manageSnapshots().setCurrentSnapshot(snapshots.get(1)).commit();
            }
          });
      // A rule decides after the subqueries are planned, and before its own scans are.
      Decisions.Subscription deciding = Decisions.listen(any -> ON_SCAN.get().run());
      try {
        outcome = Outcome.of(spark, sql);
      } finally {
        deciding.close();
        ON_SCAN.set(() -> {});
      }
      assertThat(outcome.rows()).as("a commit at step %d", round).isIn(answers);
    } while (stepsToGo.get() <= 0);

    assertThat(round).isGreaterThan(2);
    return outcome;
  }
}
