package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;

/** Writes over 30 days: of 10 million rows, half of them on one day, and of 4 million even ones. */
final class WriteSuite implements Suite {
  private static final long ROWS_IN_A_FILE = 5_000_000;
  private static final int TASKS = 200;

  @Override
  public boolean usesDelta() {
    return true;
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    spark
        .range(0, (long) (10e6 * scale), 1, (int) Math.ceil(2 * scale))
        .selectExpr(
            "id",
            "if(pmod(hash(id, 1), 2) = 0, 0, pmod(hash(id, 2), 29) + 1) AS day",
            "pmod(xxhash64(id, 3), 100000) AS amount",
            "hex(xxhash64(id, 4)) AS note")
        .write()
        .parquet(data + "/rows");
    spark
        .range(0, (long) (4e6 * scale), 1, TASKS)
        .selectExpr(
            "id",
            "pmod(xxhash64(id, 1), 1000000) AS customer",
            "pmod(xxhash64(id, 3), 100000) AS amount",
            "hex(xxhash64(id, 4)) AS note",
            "pmod(hash(id, 2), 30) AS day")
        .write()
        .parquet(data + "/crumbs");
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Path folder = scratch.resolve("out");
    String out = folder.toString();
    BiFunction<String, Consumer<Dataset<Row>>, Arm> arm =
        (name, write) ->
            new Arm(
                name,
                Engine.PLAIN,
                spark -> Folders.delete(folder),
                spark -> {
                  write.accept(spark.read().parquet(data + "/rows"));
                  return Answers.of(() -> spark.read().parquet(out))
                      .withNote(() -> Folders.describe(folder));
                });
    return List.of(
        new Case(
            "by day",
            List.of(
                arm.apply(
                    "repartition(200)",
                    rows -> rows.repartition(200).write().partitionBy("day").parquet(out)),
                arm.apply(
                    "REBALANCE",
                    rows -> rows.hint("rebalance", "day").write().partitionBy("day").parquet(out)),
                arm.apply("Tuned.write", rows -> Tuned.write(rows).partitionBy("day").parquet(out))
                    .withHelpers())),
        new Case(
            "well laid out",
            List.of(
                arm.apply(
                    "count, repartition",
                    rows -> rows.repartition(filesFor(rows.count())).write().parquet(out)),
                arm.apply("REBALANCE", rows -> rows.hint("rebalance").write().parquet(out)),
                arm.apply("as it is", rows -> rows.write().parquet(out)),
                arm.apply("as it is, diagnosed", rows -> WideSuite.diagnosed(rows, out))
                    .withHelpers(),
                arm.apply(
                        "smartRepartition",
                        rows -> Tuned.smartRepartition(rows).write().parquet(out))
                    .withHelpers(),
                arm.apply("Tuned.write", rows -> Tuned.write(rows).parquet(out)).withHelpers())),
        inserts(data + "/crumbs", folder),
        zOrders(data + "/crumbs", folder));
  }

  /** An INSERT from many tasks, each of which has rows of every day. */
  private static Case inserts(String input, Path folder) {
    return new Case(
        "insert",
        List.of(
            insert("plain", Engine.PLAIN, "", input, folder),
            insert("REBALANCE", Engine.PLAIN, "/*+ REBALANCE(day) */", input, folder),
            insert("Tuned, unchanged", Engine.TUNED, "", input, folder)));
  }

  private static Arm insert(String name, Engine engine, String hint, String input, Path folder) {
    return new Arm(
            name,
            engine,
            spark -> {
              Folders.delete(folder);
              spark.read().parquet(input).createOrReplaceTempView("crumbs");
              spark.sql("DROP TABLE IF EXISTS days");
              spark.sql(
                  "CREATE TABLE days (id LONG, customer LONG, amount LONG, note STRING, day INT)"
                      + " USING parquet PARTITIONED BY (day) LOCATION '"
                      + folder
                      + "'");
            },
            spark -> {
              spark.sql("INSERT INTO days SELECT " + hint + " * FROM crumbs");
              return Answers.of(() -> spark.table("days")).withNote(() -> Folders.describe(folder));
            })
        .with(Map.of("spark.sql.files.minPartitionNum", Integer.toString(TASKS)));
  }

  private static Case zOrders(String input, Path folder) {
    String out = folder.toString();
    BiFunction<String, Consumer<Dataset<Row>>, Arm> arm =
        (name, write) ->
            new Arm(
                name,
                Engine.PLAIN,
                spark -> {
                  DeltaLog.clearCache();
                  Folders.delete(folder);
                },
                spark -> {
                  write.accept(spark.read().parquet(input));
                  Supplier<Dataset<Row>> table = () -> spark.read().format("delta").load(out);
                  return Answers.of(table).withNote(() -> lookUps(table.get()));
                });
    Consumer<Dataset<Row>> write =
        rows -> rows.hint("rebalance", "day").write().format("delta").partitionBy("day").save(out);
    return new Case(
        "z-order",
        List.of(
            arm.apply(
                "write, Delta's OPTIMIZE",
                write.andThen(
                    rows ->
                        new Style.Plain()
                            .zOrder(rows.sparkSession(), out, "customer, amount", ""))),
            arm.apply(
                    "write, Tuned's OPTIMIZE",
                    write.andThen(
                        rows ->
                            TunedDelta.forPath(rows.sparkSession(), out)
                                .optimize()
                                .zOrderBy("customer", "amount")
                                .execute()))
                .withHelpers(),
            arm.apply(
                    "Z-ordered write",
                    rows ->
                        Tuned.write(rows)
                            .format("delta")
                            .partitionBy("day")
                            .zOrderBy("customer", "amount")
                            .save(out))
                .withHelpers()));
  }

  private static String lookUps(Dataset<Row> table) {
    return "%d files; look-ups open %d and %d"
        .formatted(
            table.inputFiles().length,
            table.filter("customer = 300000").inputFiles().length,
            table.filter("amount = 70000").inputFiles().length);
  }

  private static int filesFor(long rows) {
    return (int) Math.ceil((double) rows / ROWS_IN_A_FILE);
  }
}
