package dev.tuned.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each shape that a rule looks for gives plain Spark's rows, forced and by default. */
class SameRowsTest {
  private static final String SALES =
      """
      SELECT id, if(id % 3 = 0, 0, nullif(int(id % 7), 5)) AS k, nullif(int(id % 5) - 1, 3) AS n,
        if(id % 8 = 3, null, cast(id * 1.37 - 9 AS decimal(12, 2))) AS amount,
        elt(int(id % 4) + 1, 'a', '"b', '', null) AS text, nullif(int(id % 3), 2) AS day
      FROM (SELECT id % 50 AS id FROM range(0, 60, 1, 2))
      """;
  private static final String STORES =
      """
      SELECT * FROM VALUES (0, 'north', 0, 4), (1, 'north', -9, 1), (1, 'south', 7, 2),
        (2, null, 3, null), (2, null, 3, null), (9, 'east', 20, 90), (null, 'west', -5, 40)
      AS t(shop, region, low, high)
      """;
  private static final List<String> QUERIES =
      List.of(
          "SELECT region, sum(amount), count(n) FROM sales JOIN stores ON k = shop GROUP BY region",
          "SELECT k, text, count(*), max(n) FROM sales WHERE day = 1 GROUP BY CUBE(k, text)",
          "SELECT * FROM sales LEFT JOIN stores ON id BETWEEN low AND high",
          "SELECT * FROM sales JOIN stores ON k = shop OR n = low",
          "SELECT * FROM sales JOIN stores a ON k = a.shop JOIN stores b ON day = b.shop"
              + " WHERE b.region = 'north'",
          "SELECT * FROM sales FULL JOIN stores ON k = shop",
          "SELECT k, sum(amount) FROM sales GROUP BY k",
          "SELECT * FROM sales WHERE (k, n) NOT IN (SELECT shop, low FROM stores WHERE low > 0)",
          "SELECT k FROM sales WHERE day = 0 INTERSECT SELECT shop FROM stores",
          "SELECT (SELECT max(low) FROM stores WHERE shop = 1), (SELECT min(low) FROM stores)");
  private static final List<String> READ_ONCE =
      List.of(
          "earlyAggregate",
          "expandAggregate",
          "earlyDistinct",
          "joinOrder",
          "orJoin",
          "rangeJoin",
          "skewJoin",
          "decimalSums");

  /** Returns the rules that were forced on the queries. */
  private static Set<String> compare(Kind kind, String sales, String stores, List<String> queries) {
    // Under ANSI mode, Spark itself cannot read the null partition of a SerDe table.
    Map<String, String> settings = kind.with(Map.of("spark.sql.ansi.enabled", "false"));
    SparkSession plain = Catalogs.plain(settings);
    SparkSession forced = Catalogs.forced(settings);
    SparkSession tuned = Catalogs.tuned(settings);
    Set<String> rules = new HashSet<>();
    for (String query : queries) {
      String sql = query.replace("sales", sales).replace("stores", stores);
      List<String> expected = Outcome.of(plain, sql).rows();
      Outcome rewritten = Outcome.of(forced, sql);
      assertThat(rewritten.rows()).as("forced: %s", sql).isEqualTo(expected);
      assertThat(Outcome.of(tuned, sql).rows()).as(sql).isEqualTo(expected);
      rules.addAll(rewritten.rules());
    }
    return rules;
  }

  private static String stores(Kind kind) {
    return kind.table("shops", STORES);
  }

  @ParameterizedTest
  @EnumSource(names = {"HIVE_TEXT", "HIVE_PARQUET"})
  void aSerDeTableIsRewrittenButNeverReadTwice(Kind kind) {
    assertThat(compare(kind, kind.table("sold", "day", SALES), stores(kind), QUERIES))
        .containsAll(READ_ONCE)
        .doesNotContain("runtimeFilter", "notIn", "sharedScan");
  }

  @Test
  void aConvertedTable() {
    Kind kind = Kind.CONVERTED;
    assertThat(compare(kind, kind.table("sold", "day", SALES), stores(kind), QUERIES))
        .containsAll(READ_ONCE)
        .contains("runtimeFilter", "sharedScan");
  }

  @Test
  void anIcebergTableWithDeletedRows() {
    String sales = withDeletes();
    assertThat(Catalogs.PLAIN.table(sales + ".delete_files").count()).isPositive();
    assertThat(compare(Kind.ICEBERG, sales, stores(Kind.ICEBERG), QUERIES))
        .containsAll(READ_ONCE)
        .contains("runtimeFilter");
  }

  private static String withDeletes() {
    String sales = Kind.ICEBERG.table("sold", "day", SALES);
    Catalogs.run(
        "ALTER TABLE " + sales + " CREATE TAG IF NOT EXISTS whole",
        "ALTER TABLE " + sales + " CREATE BRANCH IF NOT EXISTS draft",
        "DELETE FROM " + sales + " WHERE id % 4 = 1");
    return sales;
  }

  @Test
  void anOlderSnapshotIsJoinedToTheCurrentOne() {
    String sales = withDeletes();
    String query =
        "SELECT * FROM sales VERSION AS OF 'whole' a LEFT JOIN sales b ON a.id = b.id OR a.k = b.n";
    assertThat(compare(Kind.ICEBERG, sales, "", List.of(query))).contains("orJoin");
  }

  @Test
  void aTableWhoseSchemaChangedAfterItsLastSnapshotIsReadTwice() {
    String table =
        Kind.ICEBERG.table(
            "evolved",
            "SELECT id, id AS gone, struct(id % 3 AS a, id AS b) AS s FROM range(0, 20, 1, 1)");
    Catalogs.run(
        "ALTER TABLE " + table + " DROP COLUMN gone",
        "ALTER TABLE " + table + " ADD COLUMN gone bigint");
    String query =
        "SELECT /*+ merge(x) */ x._pos, x.gone, y.s.b FROM sales x JOIN sales y ON x.id = y.s.a"
            + " WHERE y.gone IS NULL";
    assertThat(compare(Kind.ICEBERG, table, "", List.of(query))).contains("runtimeFilter");
  }

  @Test
  void icebergStillSkipsPartitionsAtRunTimeWhereARuleHasPlannedItsScan() {
    String sql =
        "SELECT id FROM %s JOIN %s ON day = shop WHERE region = 'south'"
            .formatted(withDeletes(), stores(Kind.ICEBERG));
    Outcome forced =
        Outcome.of(Catalogs.forced(Map.of("spark.tuned.rules.excluded", "skewJoin")), sql);
    Outcome plain = Outcome.of(Catalogs.PLAIN, sql);

    assertThat(forced.rows()).isEqualTo(plain.rows());
    assertThat(forced.rules()).contains("runtimeFilter");
    assertThat(forced.sum("sold", "numOutputRows"))
        .isEqualTo(plain.sum("sold", "numOutputRows"))
        .isBetween(1L, 20L);
  }

  @Test
  void aBranchIsNotReadTwice() {
    String query =
        "SELECT /*+ merge(a) */ * FROM sales VERSION AS OF 'draft' a JOIN sales.branch_draft b ON"
            + " a.id = b.k";
    assertThat(compare(Kind.ICEBERG, withDeletes(), "", List.of(query)))
        .doesNotContain("runtimeFilter");
  }

  @Test
  void aSerDeTableIsFilteredByItsPartitionColumn() {
    String sales = Kind.HIVE_TEXT.table("sold", "day", SALES);
    String query =
        "SELECT /*+ merge(sales) */ * FROM sales JOIN stores ON day = shop WHERE region = 'south'";
    assertThat(compare(Kind.HIVE_TEXT, sales, stores(Kind.ICEBERG), List.of(query)))
        .contains("runtimeFilter");
  }

  @ParameterizedTest
  @EnumSource(names = {"HIVE_TEXT", "CONVERTED", "ICEBERG"})
  void anEmptyTable(Kind kind) {
    String sales = kind.table("unsold", "day", SALES + " WHERE id < 0");
    assertThat(compare(kind, sales, stores(kind), List.of(QUERIES.get(0), QUERIES.get(2))))
        .contains("earlyAggregate");
  }
}
