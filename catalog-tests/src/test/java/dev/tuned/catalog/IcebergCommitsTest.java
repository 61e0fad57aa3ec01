package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;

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

/** A query that reads a table twice sees one snapshot, whenever a commit comes. */
class IcebergCommitsTest {
  /** Iceberg cannot remove a listener. It calls this once a scan has chosen its snapshot. */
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
    String facts =
        Kind.ICEBERG.table("steady", "SELECT if(id < 20, 0, id % 6) AS k FROM range(0, 30, 1, 1)");
    String keys = Kind.ICEBERG.table("changing", "SELECT 0L AS k, 'none' AS name");
    String sql = "SELECT * FROM %s JOIN %s.db.changing USING (k)".formatted(facts, catalog);
    String other = rule.equals("skewJoin") ? "runtimeFilter" : "skewJoin";
    SparkSession spark =
        Catalogs.forced(
            Map.of("spark.tuned.rules.excluded", other, "spark.sql.adaptive.enabled", "false"));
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
    AtomicInteger scansToGo = new AtomicInteger();
    Outcome outcome;
    do {
      table.manageSnapshots().setCurrentSnapshot(snapshots.get(0)).commit();
      scansToGo.set(++round);
      ON_SCAN.set(
          () -> {
            if (scansToGo.decrementAndGet() == 0) {
              table.manageSnapshots().setCurrentSnapshot(snapshots.get(1)).commit();
            }
          });
      try {
        outcome = Outcome.of(spark, sql);
      } finally {
        ON_SCAN.set(() -> {});
      }
      assertThat(outcome.rows()).as("a commit after scan %d", round).isIn(answers);
    } while (scansToGo.get() <= 0);

    assertThat(outcome.rules()).contains(rule);
    assertThat(round).isGreaterThan(2);
  }
}
