package dev.tuned.samples.bench;

import static java.util.stream.Collectors.joining;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.sum;

import dev.tuned.samples.FlightDelays;
import dev.tuned.samples.Lakehouse;
import dev.tuned.samples.Shop;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;

/**
 * Four whole jobs, each written in four styles. Scale 1 has 4.5 million orders, and 12 million in
 * the lakehouse.
 */
final class JobsSuite implements Suite {
  static final String NIGHTLY = "nightly";
  private static final int NIGHTS = 30;

  /** Returns the format of each path that it wrote. */
  private interface Job {
    Map<String, String> run(SparkSession spark, Style style);
  }

  @Override
  public boolean usesDelta() {
    return true;
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    Shop.generate(spark, data.toString(), 3 * scale);
    Dataset<Row> orders =
        spark
            .read()
            .parquet(data + "/orders")
            .selectExpr("*", "pmod(hash(order_id, 1), " + NIGHTS + ") AS night");
    orders.filter("night = 0").write().parquet(data + "/tonight");
    new Style.Plain()
        .append(
            orders.filter("night > 0").repartition(col("night")),
            "delta",
            "night",
            data + "/table");
    new Style.Plain().zOrder(spark, data + "/table", "customer_id", "");
    Lakehouse.generate(spark, data + "/lakehouse", Math.round(12_000_000 * scale));
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Path out = scratch.resolve("out");
    List<Case> cases = new ArrayList<>();
    cases.add(
        arms(
            "enrichment",
            () -> Folders.delete(out),
            (spark, style) -> enrich(spark, style, data, out)));
    cases.add(
        arms(
            NIGHTLY,
            () -> Folders.copy(data.resolve("table"), out),
            (spark, style) -> nightly(spark, style, data, out)));
    cases.add(
        arms(
            "lakehouse",
            () -> Folders.copy(data.resolve("lakehouse"), out),
            (spark, style) -> lakehouse(spark, style, out)));
    Folders.flights()
        .ifPresent(
            folder ->
                cases.add(
                    arms(
                        "flights",
                        () -> Folders.delete(out),
                        (spark, style) -> flights(spark, style, folder, out))));
    return cases;
  }

  private static Map<String, String> enrich(SparkSession spark, Style style, Path data, Path out) {
    Dataset<Row> enriched =
        style.leftJoin(
            spark.read().parquet(data + "/orders"),
            spark.read().parquet(data + "/customers"),
            "customer_id");
    List<Dataset<Row>> summaries =
        Stream.of("day", "region", "segment")
            .map(key -> enriched.groupBy(key).agg(sum("amount").as("amount")))
            .toList();
    return writeAll(style, enriched, summaries, "year", out);
  }

  private static Map<String, String> flights(
      SparkSession spark, Style style, String folder, Path out) {
    Dataset<Row> located =
        style.leftJoin(
            FlightDelays.flights(spark, folder), FlightDelays.origins(spark, folder), "origin");
    List<Dataset<Row>> summaries =
        Stream.of("state", "hour").map(key -> FlightDelays.delaysBy(located, key)).toList();
    return writeAll(style, located, summaries, "month", out);
  }

  private static Map<String, String> writeAll(
      Style style, Dataset<Row> shared, List<Dataset<Row>> summaries, String partition, Path out) {
    Map<String, String> written = new TreeMap<>(Map.of(out + "/all", "parquet"));
    style.sharing(
        shared,
        Stream.concat(summaries.stream(), Stream.of(shared)).toList(),
        () -> {
          for (Dataset<Row> summary : summaries) {
            String path = out + "/by-" + summary.columns()[0];
            style.writeSummary(summary, path);
            written.put(path, "parquet");
          }
          style.append(shared, "parquet", partition, out + "/all");
        });
    return written;
  }

  private static Map<String, String> nightly(
      SparkSession spark, Style style, Path data, Path table) {
    style.appendInZOrder(
        spark.read().parquet(data + "/tonight"),
        "night",
        table.toString(),
        "customer_id",
        "night = 0");
    return Map.of(table.toString(), "delta");
  }

  private static Map<String, String> lakehouse(SparkSession spark, Style style, Path folder) {
    Lakehouse house = new Lakehouse(spark, folder.toString());
    String changed = "month >= 11";
    Dataset<Row> changes = house.changes();
    style.merge(house, changes, changed);
    house.replaceDailySales(changes);
    Map<String, String> written =
        new TreeMap<>(Map.of(house.ordersPath(), "delta", house.dailySalesPath(), "delta"));
    house
        .reports()
        .forEach(
            (path, rows) -> {
              style.writeSummary(rows, path);
              written.put(path, "parquet");
            });
    style.maintain(spark, house.ordersPath(), changed);
    return written;
  }

  private static Case arms(String name, Runnable reset, Job job) {
    return new Case(
        name,
        List.of(
            arm("plain", Engine.PLAIN, new Style.Plain(), reset, job),
            arm("textbook", Engine.TEXTBOOK, new Style.Textbook(), reset, job),
            arm("expert", Engine.EXPERT, new Style.Expert(), reset, job),
            arm("Tuned, flags alone", Engine.FLAGS, new Style.Plain(), reset, job),
            arm("Tuned", Engine.TUNED, new Style.WithTuned(), reset, job),
            arm("Tuned, native", Engine.NATIVE, new Style.WithTuned(), reset, job)));
  }

  private static Arm arm(String name, Engine engine, Style style, Runnable reset, Job job) {
    return new Arm(
        name,
        engine,
        spark -> {
          DeltaLog.clearCache();
          reset.run();
        },
        spark -> {
          Map<String, String> written = job.run(spark, style);
          return () ->
              written.entrySet().stream()
                  .map(
                      output ->
                          Answers.checksum(
                              spark.read().format(output.getValue()).load(output.getKey())))
                  .collect(joining(" "));
        });
  }
}
