package dev.tuned.samples.bench;

import com.google.common.collect.ImmutableMap;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.SparkSession;

/** Joins without a key against 20,000 rows, for which Spark tests every pair. */
final class NestedLoopSuite implements Suite {
  private static final long EVENTS = 500_000;

  private static final Map<String, String> QUERIES =
      ImmutableMap.of(
          "range",
              "SELECT count(*), sum(id * owner) FROM events JOIN networks ON address BETWEEN first AND last",
          "left join on a range",
              "SELECT count(*), sum(id * owner) FROM events LEFT JOIN networks ON address BETWEEN first AND last",
          "OR",
              "SELECT count(*), sum(id * owner) FROM events JOIN networks ON sender = owner OR receiver = owner",
          "NOT IN",
              "SELECT count(*), sum(id) FROM events WHERE (sender, receiver) NOT IN (SELECT owner, owner div 2 FROM networks)");

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    spark
        .range(0, Math.round(EVENTS * scale), 1, 4)
        .selectExpr(
            "id",
            "bigint(pow(rand(1), 2) * 4e9) AS address",
            "bigint(rand(2) * 1e5) AS sender",
            "bigint(rand(3) * 1e5) AS receiver")
        .write()
        .parquet(data.resolve("events").toString());
    spark
        .range(0, 20_000, 1, 1)
        .selectExpr(
            "id AS owner",
            "id * id * 10 AS first",
            "id * id * 10 + bigint(rand(4) * id * 20) AS last")
        .write()
        .parquet(data.resolve("networks").toString());
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    return Queries.onParquet(QUERIES, data, Set.of("events", "networks"));
  }
}
