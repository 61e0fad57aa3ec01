package dev.tuned.samples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.common.io.Resources;
import dev.tuned.samples.TpchTables;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The 22 TPC-H queries on Parquet. The arms differ in nothing but the session. */
class TpchSuite implements Suite {
  private String format() {
    return usesDelta() ? "delta" : "parquet";
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    for (TpchTable<?> table : TpchTable.getTables()) {
      String name = table.getTableName();
      TpchTables.generate(spark, name, scale)
          .write()
          .format(format())
          .save(data.resolve(name).toString());
    }
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    return IntStream.rangeClosed(1, 22).mapToObj(number -> query(number, data)).toList();
  }

  private Case query(int number, Path data) {
    return new Case(
        "q" + number,
        Stream.of(Engine.PLAIN, Engine.TUNED, Engine.COMET, Engine.NATIVE)
            .map(
                engine ->
                    new Arm(
                        engine.label(),
                        engine,
                        spark -> register(spark, data, format()),
                        spark -> Answers.of(run(spark, number))))
            .toList());
  }

  static void register(SparkSession spark, Path data) {
    register(spark, data, "parquet");
  }

  private static void register(SparkSession spark, Path data, String format) {
    for (TpchTable<?> table : TpchTable.getTables()) {
      String name = table.getTableName();
      if (!spark.catalog().tableExists(name)) {
        spark
            .read()
            .format(format)
            .load(data.resolve(name).toString())
            .createOrReplaceTempView(name);
      }
    }
  }

  static List<Row> run(SparkSession spark, int number) {
    String sql =
        resource("q" + number + ".sql")
            .replaceAll("decimal '([\\d.]+)'", "$1")
            .replace("REPLACE VIEW", "REPLACE TEMPORARY VIEW");
    List<Row> rows = List.of();
    for (String statement :
        Splitter.on(';').trimResults().omitEmptyStrings().split(sql.replaceAll("(?m)^--.*", ""))) {
      rows = spark.sql(statement).collectAsList();
    }
    return rows;
  }

  static String resource(String name) {
    try {
      return Resources.toString(Resources.getResource(TpchTable.class, "queries/" + name), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
