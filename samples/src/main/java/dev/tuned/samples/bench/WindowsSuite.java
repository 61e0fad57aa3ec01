package dev.tuned.samples.bench;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.SparkSession;

/** Gives each row its share of a total, for window partitions from one to a million. */
final class WindowsSuite implements Suite {
  private static final long VISITS = 8_000_000;

  private static final String SHARES =
      """
      SELECT count(*), sum(hash(id, page, day, seconds / total))
      FROM (SELECT *, sum(seconds) OVER (%s) AS total FROM visits)\
      """;

  private static final Map<String, String> WINDOWS =
      ImmutableMap.of(
          "no key", "",
          "365 keys", "PARTITION BY day",
          "mostly null keys", "PARTITION BY member",
          "a million keys", "PARTITION BY device");

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    spark
        .range(0, Math.round(VISITS * scale), 1, 4)
        .selectExpr(
            "id",
            "'/page/' || int(rand(1) * 1000) AS page",
            "date_add(date'2026-01-01', int(rand(2) * 365)) AS day",
            "if(rand(3) < 0.8, null, bigint(rand(4) * 2e5)) AS member",
            "bigint(rand(5) * 1e6) AS device",
            "1 + int(rand(6) * 600) AS seconds")
        .write()
        .parquet(data.resolve("visits").toString());
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    return Queries.onParquet(
        Maps.transformValues(WINDOWS, SHARES::formatted), data, Set.of("visits"));
  }
}
