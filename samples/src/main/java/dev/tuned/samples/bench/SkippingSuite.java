package dev.tuned.samples.bench;

import dev.tuned.delta.TunedDelta;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;

/** Joins and merges a day's changes with a large Delta table. Only the session differs. */
final class SkippingSuite implements Suite {
  private static final long ROWS = 100_000_000;
  private static final int FILES = 100;
  private static final int CHANGES = 60_000;

  private static final String IN_ORDER = "key order";
  private static final String Z_ORDERED = "Z-order";
  private static final String RECENT = "recent keys";
  private static final String ALL_OVER = "keys all over";

  private static final String UPSERT =
      "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *";

  /** An upsert would rewrite the whole table, beside which any cost of Tuned's would vanish. */
  private static final String INSERT = "WHEN NOT MATCHED THEN INSERT *";

  @Override
  public boolean usesDelta() {
    return true;
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    long rows = Math.round(ROWS * scale);
    Dataset<Row> orders = orders(spark.range(0, rows, 1, FILES).toDF(), 0);
    orders.write().format("delta").save(data + "/" + IN_ORDER);
    Folders.copy(data.resolve(IN_ORDER), data.resolve(Z_ORDERED));
    TunedDelta.forPath(spark, data + "/" + Z_ORDERED).optimize().zOrderBy("id").execute();

    // Changes to the last hundredth of the orders, a tenth as many new ones, and one to the first.
    String recent =
        "if(id = 0, 0, %d - pmod(xxhash64(id), %d))".formatted(rows + rows / 1000, rows / 90);
    writeChanges(spark, recent, data.resolve(RECENT));
    writeChanges(
        spark, "pmod(xxhash64(id), %d)".formatted(rows + rows / 10), data.resolve(ALL_OVER));
  }

  private static void writeChanges(SparkSession spark, String key, Path folder) {
    Dataset<Row> keys = spark.range(CHANGES).selectExpr(key + " AS id").distinct();
    orders(keys, 1).coalesce(1).write().parquet(folder.toString());
  }

  private static Dataset<Row> orders(Dataset<Row> ids, int revision) {
    return ids.selectExpr(
        "id",
        "pmod(xxhash64(id, 1), 2000000) AS customer_id",
        "pmod(xxhash64(id, " + revision + "), 100000) AS cents",
        "concat('state ', pmod(id + " + revision + ", 5)) AS state");
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Path copy = scratch.resolve("table");
    List<Case> cases = new ArrayList<>();
    for (String layout : List.of(IN_ORDER, Z_ORDERED)) {
      cases.add(join(data.resolve(layout), data.resolve(RECENT)));
      cases.add(merge(data.resolve(layout), data.resolve(RECENT), UPSERT, copy));
    }
    cases.add(join(data.resolve(IN_ORDER), data.resolve(ALL_OVER)));
    cases.add(merge(data.resolve(IN_ORDER), data.resolve(ALL_OVER), INSERT, copy));
    return cases;
  }

  private static Case join(Path table, Path changes) {
    String sql =
        "SELECT t.state, count(*), sum(t.cents), max(s.cents) FROM delta.`%s` t JOIN parquet.`%s` s USING (id) GROUP BY 1"
            .formatted(table, changes);
    return inBothSessions(
        "join", table, changes, spark -> {}, spark -> Answers.of(spark.sql(sql).collectAsList()));
  }

  private static Case merge(Path table, Path changes, String clauses, Path copy) {
    String sql =
        "MERGE INTO delta.`%s` t USING parquet.`%s` s ON t.id = s.id %s"
            .formatted(copy, changes, clauses);
    return inBothSessions(
        "merge",
        table,
        changes,
        spark -> {
          DeltaLog.clearCache();
          Folders.delete(copy);
          spark.sql("CREATE TABLE delta.`%s` SHALLOW CLONE delta.`%s`".formatted(copy, table));
        },
        spark -> {
          spark.sql(sql);
          return Answers.of(() -> spark.read().format("delta").load(copy.toString()));
        });
  }

  private static Case inBothSessions(
      String work,
      Path table,
      Path changes,
      Consumer<SparkSession> setUp,
      Function<SparkSession, Answer> run) {
    return new Case(
        work + ", " + changes.getFileName() + ", " + table.getFileName(),
        Stream.of(Engine.PLAIN, Engine.EXPERT, Engine.TUNED)
            .map(engine -> new Arm(engine.label(), engine, setUp, run))
            .toList());
  }
}
