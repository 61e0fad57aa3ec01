package dev.tuned.samples.bench;

import dev.tuned.samples.bench.Suite.Arm;
import dev.tuned.samples.bench.Suite.Case;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;

/** Cases that run one SQL query, unchanged, in plain Spark, in Tuned and in their native forms. */
final class Queries {
  private Queries() {}

  /** Returns a case whose tables lie in the folders of their names. */
  static Case inEachEngine(String name, String sql, Path data, String format, List<String> tables) {
    return new Case(
        name,
        Stream.of(Engine.PLAIN, Engine.TUNED, Engine.COMET, Engine.NATIVE)
            .map(
                engine ->
                    new Arm(
                        engine.label(),
                        engine,
                        spark -> register(spark, data, format, tables),
                        spark -> Answers.of(spark.sql(sql).collectAsList())))
            .toList());
  }

  /** Returns a case for each named query. */
  static List<Case> onParquet(Map<String, String> queries, Path data, Set<String> tables) {
    return queries.entrySet().stream()
        .map(
            query ->
                inEachEngine(
                    query.getKey(), query.getValue(), data, "parquet", List.copyOf(tables)))
        .toList();
  }

  private static void register(SparkSession spark, Path data, String format, List<String> tables) {
    for (String name : tables) {
      if (!spark.catalog().tableExists(name)) {
        spark
            .read()
            .format(format)
            .load(data.resolve(name).toString())
            .createOrReplaceTempView(name);
      }
    }
  }
}
