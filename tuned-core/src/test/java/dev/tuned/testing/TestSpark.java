package dev.tuned.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/** One plain local Spark for all tests, started on first use. */
public final class TestSpark {
  private static @Nullable SparkSession shared;

  private TestSpark() {}

  /** Returns the shared session. Tests do not change its settings. */
  public static synchronized SparkSession session() {
    if (shared == null || shared.sparkContext().isStopped()) {
      shared =
          SparkSession.builder()
              .master("local[2]")
              .config("spark.sql.shuffle.partitions", 8)
              .config("spark.sql.warehouse.dir", "warehouse-" + System.nanoTime())
              // Isolation makes Spark 4 compile every query again for each new session.
              .config("spark.sql.artifact.isolation.enabled", false)
              .getOrCreate();
    }
    return shared;
  }

  /** Returns a new session on the shared context, with settings of its own. */
  public static SparkSession session(Map<String, String> settings) {
    SparkSession session = session().newSession();
    settings.forEach((key, value) -> session.conf().set(key, value));
    return session;
  }

  /** Stops the shared context, for a test that needs to start its own. */
  public static synchronized void stop() {
    if (shared != null) {
      shared.stop();
      shared = null;
    }
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
  }

  /** Asserts the same columns, types and rows, the rows in any order. */
  public static void assertSameRows(Dataset<?> actual, Dataset<?> expected) {
    assertThat(actual.schema().catalogString()).isEqualTo(expected.schema().catalogString());
    assertThat(sortedRows(actual)).isEqualTo(sortedRows(expected));
  }

  private static List<String> sortedRows(Dataset<?> dataset) {
    return dataset.toDF().collectAsList().stream().map(Row::json).sorted().toList();
  }
}
