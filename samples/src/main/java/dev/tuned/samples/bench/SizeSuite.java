package dev.tuned.samples.bench;

import dev.tuned.Tuned;
import dev.tuned.samples.FlightDelays;
import dev.tuned.samples.TpchTables;
import dev.tuned.size.DataSize;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Estimates against a scan that weighs every row. Each arm's figures are in its note. */
final class SizeSuite implements Suite {
  private static final int MANY_FILES = 10_000;

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    TpchTables.generate(spark, "lineitem", 2 * scale).write().parquet(data + "/lineitem");
    TpchTables.generate(spark, "orders", scale).write().json(data + "/orders");
    TpchTables.generate(spark, "nation", 1).write().parquet(data + "/nation");
    File small = Folders.parquetFiles(data.resolve("nation")).iterator().next();
    try {
      for (int copy = 0; copy < MANY_FILES; copy++) {
        FileUtils.copyFile(small, data.resolve("many").resolve(copy + ".parquet").toFile());
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Function<SparkSession, Dataset<Row>> lineitem =
        spark -> unseen(spark, data.resolve("lineitem"));
    List<Case> cases = new ArrayList<>();
    cases.add(weighed("lineitem", lineitem));
    cases.add(
        weighed("one year", lineitem.andThen(rows -> rows.filter("year(l_shipdate) = 1994"))));
    cases.add(
        weighed("the first orders", lineitem.andThen(rows -> rows.filter("l_orderkey < 500000"))));
    cases.add(weighed("two columns", lineitem.andThen(rows -> rows.select("l_tax", "l_comment"))));
    cases.add(
        weighed(
            "orders as JSON",
            spark ->
                spark
                    .read()
                    .schema(TpchTables.generate(spark, "orders", 1).schema())
                    .json(data + "/orders")));
    cases.add(
        new Case(
            "10,000 files",
            List.of(
                arm(
                        "estimateSize",
                        spark -> unseen(spark, data.resolve("many")),
                        SizeSuite::estimate)
                    .withHelpers())));
    Folders.flights()
        .ifPresent(
            folder -> {
              cases.add(weighed("flights", spark -> FlightDelays.flights(spark, folder)));
              cases.add(
                  weighed(
                      "late flights",
                      spark -> FlightDelays.flights(spark, folder).filter("delay > 60")));
            });
    return cases;
  }

  /** Tuned remembers the footers of files that have not changed. */
  private static Dataset<Row> unseen(SparkSession spark, Path folder) {
    Folders.parquetFiles(folder).forEach(file -> file.setLastModified(System.currentTimeMillis()));
    return spark.read().parquet(folder.toString());
  }

  static Case weighed(String name, Function<SparkSession, Dataset<Row>> read) {
    return new Case(
        name,
        List.of(
            arm("scan", read, SizeSuite::scan),
            arm("estimateSize", read, SizeSuite::estimate).withHelpers()));
  }

  /** Spark lists the files before the clock starts. */
  private static Arm arm(
      String name, Function<SparkSession, Dataset<Row>> read, Function<Dataset<Row>, String> size) {
    return new Arm(
        name,
        Engine.PLAIN,
        spark -> read.apply(spark).createOrReplaceTempView("input"),
        spark -> {
          String figures = size.apply(spark.table("input"));
          return Answers.of(List.<Row>of()).withNote(() -> figures);
        });
  }

  private static String estimate(Dataset<Row> rows) {
    return Tuned.estimateSize(rows).toString();
  }

  private static String scan(Dataset<Row> rows) {
    var sizes =
        rows.queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapToDouble(row -> ((UnsafeRow) row).getSizeInBytes())
            .stats();
    return String.format(
        Locale.ROOT, "%,d rows, %s", sizes.count(), DataSize.ofBytes(Math.round(sizes.sum())));
  }
}
