package dev.tuned.samples;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class NativeCacheTest extends NativeFixture {
  @Test
  void aScopeServesItsConsumers() {
    append("ids", "SELECT id, id % 3 AS k FROM range(100)", Map.of());
    Dataset<Row> digests = digests(spark);
    List<Dataset<Row>> consumers = consumersOf(digests);

    try (CacheScope scope = Tuned.cacheIfReused(digests, consumers.get(0), consumers.get(1))) {
      assertThat(rowsOf(consumers)).isEqualTo(rowsOf(consumersOf(digests(plain))));
      assertThat(scope.report().hits()).as("%s", scope).isEqualTo(2);
    }
  }

  private static Dataset<Row> digests(SparkSession session) {
    return session.sql(withPaths("SELECT k, sha1(md5(string(id))) AS digest FROM {ids}"));
  }

  private static List<Dataset<Row>> consumersOf(Dataset<Row> digests) {
    return List.of(digests.selectExpr("max(digest)"), digests.groupBy("k", "digest").count());
  }

  private static List<List<String>> rowsOf(List<Dataset<Row>> consumers) {
    return consumers.stream().map(SamplesTest::sorted).toList();
  }
}
