package dev.tuned.samples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tuned.delta.TunedDelta;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a session on the native engine and a plain one, over the same Parquet files. */
abstract class NativeFixture {
  @TempDir static Path folder;
  static SparkSession shared;
  SparkSession spark;
  SparkSession plain;

  @BeforeAll
  static void start() {
    shared =
        TunedDelta.session()
            // The guards must not depend on coming before Comet's own extension.
            .config("spark.sql.extensions", "org.apache.comet.CometSparkSessionExtensions")
            .config("spark.sql.warehouse.dir", folder + "/warehouse")
            // Isolation makes Spark compile every query again for each session.
            .config("spark.sql.artifact.isolation.enabled", "false")
            .nativeEngine()
            .getOrCreate();
    assumeTrue(shared.conf().contains("spark.plugins"), "Comet has no library for this platform");
  }

  @AfterAll
  static void stop() {
    shared.stop();
  }

  @BeforeEach
  void openSessions() {
    spark = shared.newSession();
    plain = PlainSpark.beside(shared);
    set("spark.sql.shuffle.partitions", "2");
    set("spark.sql.datetime.java8API.enabled", "true");
    set("spark.sql.session.timeZone", "UTC");
  }

  void set(String key, String value) {
    List.of(spark, plain).forEach(session -> session.conf().set(key, value));
  }

  /** Adds one file to a table, which a statement names in braces. */
  static void append(String table, String query, Map<String, String> settings) {
    SparkSession writer = PlainSpark.beside(shared);
    settings.forEach((key, value) -> writer.conf().set(key, value));
    writer.sql(query).coalesce(1).write().mode("append").parquet(folder + "/" + table);
  }

  static String withPaths(String sql) {
    return sql.replaceAll("\\{(\\w+)}", "parquet.`" + folder + "/$1`");
  }

  /** Asserts that plain Spark gives rows and the native engine the same, and returns its plan. */
  String assertSparksRows(String sql) {
    Outcome expected = Outcome.of(plain, withPaths(sql));
    Outcome actual = Outcome.of(spark, withPaths(sql));
    assertThat(expected.failure()).isEmpty();
    assertThat(actual.failure()).isEmpty();
    assertThat(actual.schema()).isEqualTo(expected.schema());
    assertThat(actual.sortedRows()).isNotEmpty().isEqualTo(expected.sortedRows());
    return actual.plan();
  }

  void assertSparksFailure(String sql, String condition) {
    assertThat(Outcome.of(plain, withPaths(sql)).failure()).startsWith(condition);
    assertThat(Outcome.of(spark, withPaths(sql)).failure()).startsWith(condition);
  }
}
