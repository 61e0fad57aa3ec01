package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Writes of 10 million rows over 30 days, half of the rows on one day. */
final class WriteSuite implements Suite {
  private static final long ROWS_IN_A_FILE = 5_000_000;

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
                arm.apply("Tuned.write", rows -> Tuned.write(rows).parquet(out)).withHelpers())));
  }

  private static int filesFor(long rows) {
    return (int) Math.ceil((double) rows / ROWS_IN_A_FILE);
  }
}
