package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Iceberg's writes leave the same rows, and touch the same files, as without Tuned. */
class IcebergWritesTest {
  private static final String ROWS =
      "SELECT id, int(id % 4) AS k, id * 10 AS v, int(id / 20) AS day FROM range(0, 120, 1, 1)";
  private static final List<String> CHANGES =
      List.of(
          """
          MERGE INTO target t
          USING (SELECT a.id, sum(b.v) AS v FROM source a JOIN source b ON a.k = b.id
            WHERE a.id IN (3, 4, 5) GROUP BY a.id UNION ALL SELECT 500, 1) s ON t.id = s.id
          WHEN MATCHED AND s.v = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = s.v
          WHEN NOT MATCHED THEN INSERT (id, k, v, day) VALUES (s.id, 0, s.v, 9)
          """,
          // With one unconditional DELETE there is no check of cardinality, so all rules see it.
          """
          MERGE INTO target t
          USING (SELECT a.id FROM source a JOIN source b ON a.id = b.v WHERE b.id = 3) s
          ON t.day = 1 AND (t.id = s.id OR t.v = s.id * 11) WHEN MATCHED THEN DELETE
          """,
          """
          UPDATE target SET v = -v WHERE id IN
            (SELECT a.id FROM source a JOIN source b ON a.id = b.v WHERE b.id IN (4, 5))
          """,
          """
          DELETE FROM target t WHERE EXISTS
            (SELECT 1 FROM target a JOIN source b ON a.id = b.v WHERE b.id = 7 AND a.id = t.id)
          """);

  /** What some statements did to a table of their own. */
  private record Effect(List<String> rows, List<String> commits, List<String> rules) {}

  private static Effect effect(SparkSession spark, String name, String mode, List<String> changes) {
    String table = "ice.db." + name.replace('-', '_');
    Catalogs.run(
        """
        CREATE TABLE %s USING iceberg PARTITIONED BY (day) TBLPROPERTIES ('write.merge.mode' = '%2$s',
          'write.update.mode' = '%2$s', 'write.delete.mode' = '%2$s') AS %3$s
        """
            .formatted(table, mode, ROWS));
    String source = Kind.ICEBERG.table("changes", ROWS);
    List<String> rules = new ArrayList<>();
    for (String change : changes) {
      rules.addAll(
          Outcome.of(spark, change.replace("target", table).replace("source", source)).rules());
    }
    String commits =
        """
        SELECT rank() OVER (ORDER BY committed_at), operation, summary['added-data-files'],
          summary['deleted-data-files'], summary['added-records'], summary['added-position-deletes']
        FROM %s.snapshots
        """;
    return new Effect(
        Outcome.of(Catalogs.PLAIN, "TABLE " + table).rows(),
        Outcome.of(Catalogs.PLAIN, commits.formatted(table)).rows(),
        rules);
  }

  /** Copy-on-write would rewrite all six files, but for the filter that Spark adds at run time. */
  @ParameterizedTest
  @ValueSource(strings = {"copy-on-write", "merge-on-read"})
  void mergeUpdateAndDeleteWithJoins(String mode) {
    Effect plain = effect(Catalogs.PLAIN, "plain_" + mode, mode, CHANGES);
    Effect forced = effect(Catalogs.forced(Map.of()), "forced_" + mode, mode, CHANGES);
    // The skew rule would keep the joins that it takes from the runtime filters.
    Effect filtered =
        effect(
            Catalogs.forced(Map.of("spark.tuned.rules.excluded", "skewJoin")),
            "filtered_" + mode,
            mode,
            CHANGES);
    Effect tuned = effect(Catalogs.tuned(Map.of()), "tuned_" + mode, mode, CHANGES);

    assertThat(List.of(forced.rows, filtered.rows, tuned.rows)).containsOnly(plain.rows);
    assertThat(List.of(forced.commits, filtered.commits, tuned.commits))
        .containsOnly(plain.commits);
    assertThat(plain.commits).hasSize(2 + CHANGES.size());
    assertThat(forced.rules).contains("skewJoin");
    // That filter reads the source in a subquery, and from Spark 4.1 both modes have it.
    if (mode.equals("merge-on-read") && Catalogs.PLAIN.version().startsWith("3.")) {
      assertThat(forced.rules).contains("orJoin");
      assertThat(filtered.rules).contains("runtimeFilter");
    }
  }

  @Test
  void anInsertIsLaidOutByIceberg() {
    List<String> insert =
        List.of("INSERT INTO target SELECT id, 0, 0, int(id % 10) FROM range(0, 6000, 1, 12)");
    Effect plain = effect(Catalogs.PLAIN, "plain_insert", "copy-on-write", insert);
    Effect forced = effect(Catalogs.forced(Map.of()), "forced_insert", "copy-on-write", insert);

    assertThat(forced.rows).isEqualTo(plain.rows);
    assertThat(forced.commits).isEqualTo(plain.commits);
    assertThat(forced.rules).isEmpty();
  }
}
