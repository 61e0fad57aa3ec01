package dev.tuned.delta;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import java.io.IOException;
import java.nio.file.Files;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;

/** A cache scope on a Delta table serves only the version that the uncached query would read. */
class CacheScopeTest {
  private final TestTable table = TestTable.days();

  @Test
  void eachQuerySeesTheLatestVersion() {
    Dataset<Row> shared = hashed(table.read());
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      assertThat(digests(shared)).isEqualTo(600);
      assertThat(digests(hashed(table.read()))).isEqualTo(600);
      assertThat(scope.report().hits()).isEqualTo(2);

      table.append(TestTable.rows(600, 610, "0"));
      assertThat(digests(shared)).isEqualTo(610);
      Dataset<Row> first =
          TestTable.SPARK.read().format("delta").option("versionAsOf", 0).load(table.path());
      assertThat(digests(hashed(first))).isEqualTo(600);

      table.sql("RESTORE %s TO VERSION AS OF 0");
      assertThat(digests(shared)).isEqualTo(600);
      assertThat(digests(hashed(table.read()))).isEqualTo(600);
    }
  }

  @Test
  void aWriteToItsOwnSourceIsNoBlindAppend() throws IOException {
    Dataset<Row> shared = hashed(table.read());
    Dataset<Row> more = shared.selectExpr("id", "length(digest) AS x", "y", "day");
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      assertThat(digests(shared)).isEqualTo(600);
      table.append(more);
      assertThat(scope.report().hits()).isEqualTo(1);
      assertThat(digests(shared)).isEqualTo(1200);
      more.createOrReplaceTempView("more");
      table.sql("INSERT INTO %s SELECT * FROM more");
      assertThat(scope.report().hits()).isEqualTo(2);
    }
    for (int version = 1; version <= 2; version++) {
      assertThat(Files.readString(table.commit(version))).contains("\"isBlindAppend\":false");
    }
  }

  @Test
  void aWriteToAnotherTableIsServed() {
    Dataset<Row> shared = hashed(table.read());
    TestTable copy = TestTable.empty();
    try (CacheScope scope = Tuned.cacheIfReused(shared, shared, shared)) {
      assertThat(digests(shared)).isEqualTo(600);
      copy.write(shared);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
    assertThat(copy.contents()).isEqualTo(TestTable.contents(shared));
  }

  private static Dataset<Row> hashed(Dataset<Row> rows) {
    return rows.selectExpr("*", "sha1(string(id)) AS digest");
  }

  private static long digests(Dataset<Row> rows) {
    return rows.selectExpr("count(digest)").first().getLong(0);
  }
}
