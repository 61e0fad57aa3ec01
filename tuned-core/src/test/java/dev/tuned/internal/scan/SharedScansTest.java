package dev.tuned.internal.scan;

import dev.tuned.internal.runtime.RuleName;
import dev.tuned.testing.RuleCheck;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.types.Metadata;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedScansTest {
  private static final RuleCheck CHECK = new RuleCheck(RuleName.SHARED_SCAN);

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT (SELECT count(*) FROM sales WHERE qty > 0), (SELECT avg(amount) FROM sales"
            + " WHERE store = 1), (SELECT sum(price) FROM sales WHERE id < 0), (SELECT max(size)"
            + " FROM stores)",
        "SELECT * FROM (SELECT count(DISTINCT qty) a FROM sales WHERE id < 9), (SELECT"
            + " count(*) b FROM stores), (SELECT count(DISTINCT qty) c, min(day) d FROM sales) WHERE"
            + " a <= c",
        "SELECT * FROM (SELECT count(*) a FROM sales JOIN stores ON store = shop WHERE size ="
            + " 1), (SELECT sum(qty) b FROM sales JOIN stores ON store = shop WHERE size > 0)",
        "SELECT 'a', count(*) FROM sales WHERE qty > 0 UNION ALL SELECT 'b', count(amount)"
            + " FROM sales WHERE id < 0 UNION ALL SELECT 'c', count(*) FROM stores",
        "SELECT store, count(*) FROM sales WHERE id < 3 GROUP BY store UNION ALL SELECT"
            + " store, sum(qty) FROM sales WHERE id < 20 GROUP BY store",
        "SELECT store, sum(qty) FROM sales WHERE id < 0 GROUP BY store UNION ALL"
            + " SELECT store, sum(qty) FROM sales WHERE store = 1 GROUP BY store",
        "SELECT k, count(*), sum(v) FROM (SELECT store k, qty v FROM sales WHERE id < 30"
            + " UNION ALL SELECT qty, 1 FROM sales WHERE qty > 0) GROUP BY k"
      })
  void givesPlainSparksRows(String sql) {
    CHECK.assertRewrites(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT (SELECT sum(int(text)) FROM sales WHERE store < 6), (SELECT count(*) FROM"
            + " sales WHERE store = 6)",
        "SELECT (SELECT count(*) FROM sales WHERE store < 6 AND int(text) > 1), (SELECT"
            + " count(*) FROM sales)",
        "SELECT store, 1 / count(*) FROM sales WHERE id < 3 GROUP BY store UNION ALL SELECT"
            + " store, 1 / count(*) FROM sales GROUP BY store",
        "SELECT k, first(v) FROM (SELECT store k, 1 v FROM sales WHERE id < 30 UNION ALL"
            + " SELECT store, 2 FROM sales) GROUP BY k",
        "SELECT * FROM sales WHERE id < 30 UNION ALL SELECT * FROM sales WHERE qty > 0"
      })
  void leavesAloneGuardsAndTheOrderOfAUnion(String sql) {
    CHECK.assertRefuses(sql);
  }

  @Test
  void leavesAloneFilesWhoseRowsDependOnTheColumnsRead(@TempDir Path folder) throws IOException {
    Path file = Files.writeString(folder.resolve("rows.csv"), "1,1\n2,oops\n");

    CHECK
        .withView(
            "parsed",
            spark ->
                spark
                    .read()
                    .schema("a int, b int")
                    .option("mode", "DROPMALFORMED")
                    .csv(file.toString()))
        .assertRefuses(
            "SELECT (SELECT sum(a) FROM parsed), (SELECT sum(b) FROM parsed WHERE b > 0)");
  }

  @Test
  void leavesAloneTwoListingsOfAFolderThatDiffer(@TempDir Path folder) {
    for (String view : List.of("before", "after")) {
      TestSpark.session().range(0, 3, 1, 1).write().mode("append").parquet(folder.toString());
      CHECK.withView(view, spark -> spark.read().parquet(folder.toString()));
    }

    CHECK.assertRefuses(
        "SELECT * FROM (SELECT sum(id) FROM before), (SELECT count(*) FROM after WHERE id > 0)");
  }

  @Test
  void columnsKeepTheirMetadata() {
    Metadata comment = Metadata.fromJson("{\"comment\": \"Where it was sold\"}");
    CHECK
        .withView(
            "described",
            spark -> spark.table("sales").groupBy("store").count().withMetadata("store", comment))
        .assertKeepsMetadata(
            "SELECT * FROM described UNION ALL SELECT store, sum(qty) FROM sales GROUP BY store");
  }

  @Test
  void threeSubqueriesReadTheTableOnce() {
    CHECK.assertCuts(
        "SELECT (SELECT sum(cents) FROM big WHERE channel = 0), (SELECT max(cents) FROM big"
            + " WHERE channel = 1), (SELECT count(*) FROM big WHERE product < 9)",
        run -> run.work().inputRows(),
        2.9);
  }
}
