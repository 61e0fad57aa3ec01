package dev.tuned.delta.generated;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * One small table in every kind of source. It has a hot key, nulls, zeros, whole rows twice, and
 * text that is mostly a number. Its CSV and JSON files have bad rows too.
 */
final class Sources {
  static final String SCHEMA = "id BIGINT, k INT, n INT, text STRING, amount DECIMAL(12, 2)";

  private static final int ROWS = 44;
  private static final int DISTINCT_ROWS = 40;
  private static final List<String> BAD_CSV =
      List.of("50,0,many,12,1.00", "51,1,2,30,lots", "52,0", "53,key,1,7,2.50", "54,2,1,7,1,more");
  private static final List<String> BAD_JSON =
      List.of(
          "{\"id\":50,\"k\":0,\"n\":\"many\",\"text\":\"12\",\"amount\":1.00}",
          "{\"id\":51,\"k\":1,\"n\":2,\"text\":\"30\",\"amount\":[1]}",
          "{\"id\":52,\"k\":0,\"n\":",
          "not JSON");

  private final Path folder;

  /** Writes the files. */
  Sources(SparkSession spark, Path folder) throws IOException {
    this.folder = folder;
    Dataset<Row> rows = rdd(spark, ROWS);
    rows.write().parquet(path("parquet"));
    rows.coalesce(1).write().partitionBy("k").parquet(path("parquet-by-k"));
    rows.limit(0).write().parquet(path("parquet-empty"));
    rows.write().format("delta").save(path("delta"));
    writeLines("csv", IntStream.range(0, ROWS).mapToObj(Sources::csv).toList(), BAD_CSV);
    writeLines("json", rows.toJSON().collectAsList(), BAD_JSON);
  }

  /** Returns a source with the columns of {@link #SCHEMA}. A new kind is one more line here. */
  Query any(Dice dice) {
    List<Function<Dice, Query>> kinds =
        List.of(
            it -> files("parquet", "parquet"),
            it -> files("parquet", it.oneIn(4) ? "parquet-empty" : "parquet"),
            it -> files("parquet", "parquet-by-k").then(Operators.COLUMNS),
            it -> files(it.pick("delta", "parquet")),
            it -> parsed("csv", it),
            it -> parsed("json", it),
            it -> rdd(it.oneIn(5) ? 0 : ROWS));
    return dice.pick(kinds).apply(dice);
  }

  /** Returns a source that gives the same rows however it is read. */
  Query columnar(Dice dice) {
    return files(dice.oneIn(5) ? "delta" : "parquet");
  }

  private Query files(String format) {
    return files(format, format);
  }

  private Query files(String format, String name) {
    return new Query(
        "read(\"" + name + "\")", false, spark -> spark.read().format(format).load(path(name)));
  }

  private Query parsed(String format, Dice dice) {
    String mode = dice.oneIn(6) ? "FAILFAST" : dice.pick("PERMISSIVE", "DROPMALFORMED");
    boolean showsBadRows = mode.equals("PERMISSIVE") && dice.oneIn(3);
    String schema = SCHEMA + (showsBadRows ? ", _corrupt_record STRING" : "");
    Query read =
        new Query(
            "read(\"%s\", %s%s)".formatted(format, mode, showsBadRows ? ", _corrupt_record" : ""),
            false,
            spark ->
                spark.read().format(format).schema(schema).option("mode", mode).load(path(format)));
    // Spark refuses a scan of that column alone, so the filter reads another.
    return showsBadRows
        ? read.then(Step.filter("_corrupt_record IS NULL OR id = 50")).then(Operators.COLUMNS)
        : read;
  }

  private static Query rdd(int rows) {
    return new Query("rdd(" + rows + " rows)", false, spark -> rdd(spark, rows));
  }

  private static Dataset<Row> rdd(SparkSession spark, int rows) {
    return spark.createDataFrame(
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.range(0, rows).boxed().toList(), 2)
            .map(Sources::row),
        StructType.fromDDL(SCHEMA));
  }

  private static Row row(int index) {
    int id = index % DISTINCT_ROWS;
    return RowFactory.create(
        (long) id,
        id % 11 == 5 ? null : id % 3 == 0 ? 0 : id % 7,
        id % 13 == 4 ? null : id % 5 - 1,
        id % 9 == 2 ? "n/a" : id % 9 == 7 ? null : Integer.toString(id % 6),
        id % 8 == 3 ? null : BigDecimal.valueOf(id == 6 ? 999_999_999_999L : id * 137L - 900, 2));
  }

  private static String csv(int index) {
    Row row = row(index);
    return IntStream.range(0, row.size())
        .mapToObj(at -> Objects.toString(row.get(at), ""))
        .collect(joining(","));
  }

  private void writeLines(String name, List<String> good, List<String> bad) throws IOException {
    Path files = Files.createDirectories(folder.resolve(name));
    List<String> mixed = new ArrayList<>(good.subList(ROWS / 2, ROWS));
    mixed.addAll(3, bad);
    Files.write(files.resolve("good"), good.subList(0, ROWS / 2));
    Files.write(files.resolve("mixed"), mixed);
  }

  private String path(String name) {
    return folder.resolve(name).toString();
  }
}
