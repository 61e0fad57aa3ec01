package dev.tuned.samples.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;

import com.google.common.base.Preconditions;
import com.google.common.math.Quantiles;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.tuned.Tuned;
import dev.tuned.cache.CacheBuilder;
import dev.tuned.cache.CacheScope;
import dev.tuned.size.DataSize;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;

/** Cache scopes against {@code cache()} and no cache: cheap and costly, narrow and wide. */
final class CacheSuite implements Suite {
  private static final long FACTS = 4_000_000;
  private static final long CUSTOMERS = 1_000_000;
  private static final long EVENTS = 500_000;

  /** Each consumer groups by one column and sums another. */
  private record Source(
      String name, Function<SparkSession, Dataset<Row>> read, List<String> consumers) {}

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    long customers = (long) (CUSTOMERS * scale);
    table(spark, (long) (FACTS * scale), "f", 9, 5)
        .withColumn("customer", functions.expr("pmod(xxhash64(id), " + customers + ")"))
        .write()
        .parquet(data + "/facts");
    table(spark, customers, "c", 5, 4)
        .withColumnRenamed("id", "customer")
        .write()
        .parquet(data + "/customers");
    table(spark, (long) (EVENTS * scale), "f", 9, 14)
        .withColumn("payload", functions.expr("to_json(named_struct('score', f8, 'tag', f_text0))"))
        .write()
        .parquet(data + "/events");
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Function<SparkSession, Dataset<Row>> facts = spark -> spark.read().parquet(data + "/facts");
    Function<SparkSession, Dataset<Row>> costly =
        spark -> scored(spark.read().parquet(data + "/events"));
    Function<SparkSession, Dataset<Row>> join =
        spark -> facts.apply(spark).join(spark.read().parquet(data + "/customers"), "customer");
    List<String> plain = List.of("f0 f5", "f1 f5", "f2 f6", "f3 f7", "f0 f8");
    List<String> scores = List.of("f0 score", "f1 score", "f2 score", "f3 score", "f4 score");
    List<String> joined = List.of("c0 f5", "c1 f6", "f0 f5", "f1 f6");

    List<Case> cases = new ArrayList<>();
    Source wideJoin = new Source("wide join", join, joined);
    cases.add(arms(wideJoin, 4, Engine.PLAIN));
    cases.add(arms(wideJoin, 2, Engine.PLAIN));
    for (Source source :
        List.of(
            new Source("costly wide", costly, scores),
            new Source("costly narrow", costly.andThen(CacheSuite::narrow), scores),
            new Source("cheap wide", spark -> spark.read().parquet(data + "/events"), plain),
            new Source("cheap narrow", facts.andThen(CacheSuite::narrowFacts), scores))) {
      List.of(1, 2, 5).forEach(uses -> cases.add(arms(source, uses, Engine.PLAIN)));
    }
    cases.add(arms(new Source("native join", join, joined), 4, Engine.NATIVE));
    cases.add(
        new Case(
            "endurance",
            List.of(new Arm("named", Engine.PLAIN, CacheSuite::endure).withHelpers())));
    return cases;
  }

  /** Runs 1,000 scopes, after enough others to fill Spark's own history of jobs and queries. */
  private static Answer endure(SparkSession spark) {
    IntStream.range(0, 500).forEach(index -> smallScope(spark));
    DataSize before = heapInUse();
    double[] planning = IntStream.range(0, 1000).mapToDouble(index -> smallScope(spark)).toArray();
    return Answers.of(List.<Row>of())
        .withNote(
            () ->
                String.format(
                    Locale.ROOT,
                    "heap %s then %s; planning %.1f ms then %.1f ms; %d RDDs left",
                    before,
                    heapInUse(),
                    Quantiles.median().compute(Arrays.copyOfRange(planning, 0, 100)),
                    Quantiles.median().compute(Arrays.copyOfRange(planning, 900, 1000)),
                    spark.sparkContext().getPersistentRDDs().size()));
  }

  /** Returns the milliseconds taken to open the scope and plan its first consumer. */
  private static double smallScope(SparkSession spark) {
    Dataset<Row> shared = spark.range(0, 10, 1, 1).selectExpr("id", "sha1(string(id)) AS digest");
    Dataset<Row> digests = shared.select("digest");
    long start = System.nanoTime();
    try (CacheScope scope = Tuned.cache(shared).consumers(digests, shared).open()) {
      digests.queryExecution().executedPlan();
      double millis = (System.nanoTime() - start) / 1e6;
      collect(List.of(digests, shared));
      Preconditions.checkState(scope.report().hits() == 2, scope);
      return millis;
    }
  }

  private static DataSize heapInUse() {
    for (int pass = 0; pass < 3; pass++) {
      System.gc(); // Spark's cleaner frees more after each collection.
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(300));
    }
    return DataSize.ofBytes(ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed());
  }

  private static Case arms(Source source, int uses, Engine engine) {
    BiFunction<String, Strategy, Arm> arm =
        (name, strategy) ->
            new Arm(
                name,
                engine,
                spark -> {
                  Dataset<Row> shared = source.read().apply(spark);
                  return strategy.run(shared, consumers(shared, source, uses));
                });
    return new Case(
        source.name() + ", " + uses + (uses == 1 ? " use" : " uses"),
        List.of(
            arm.apply("no cache", (shared, consumers) -> collect(consumers)),
            arm.apply("cache()", CacheSuite::cached),
            arm.apply("named", (shared, consumers) -> scoped(shared, consumers, consumers))
                .withHelpers(),
            arm.apply("watching", (shared, consumers) -> scoped(shared, List.of(), consumers))
                .withHelpers()));
  }

  private interface Strategy {
    Answer run(Dataset<Row> shared, List<Dataset<Row>> consumers);
  }

  private static Answer cached(Dataset<Row> shared, List<Dataset<Row>> consumers) {
    shared.cache();
    try {
      return collect(consumers);
    } finally {
      shared.unpersist(true);
    }
  }

  private static Answer scoped(
      Dataset<Row> shared, List<Dataset<Row>> named, List<Dataset<Row>> consumers) {
    CacheBuilder builder = Tuned.cache(shared);
    named.forEach(builder::consumers);
    try (CacheScope scope = builder.open()) {
      Answer answer = collect(consumers);
      return answer.withNote(() -> scope.decision().choice() + ", " + scope.report().stored());
    }
  }

  private static Answer collect(List<Dataset<Row>> consumers) {
    return Answers.of(consumers.stream().flatMap(it -> it.collectAsList().stream()).toList());
  }

  private static List<Dataset<Row>> consumers(Dataset<Row> shared, Source source, int uses) {
    return source.consumers().stream()
        .limit(uses)
        .map(columns -> columns.split(" ", 2))
        .map(keyAndValue -> shared.groupBy(keyAndValue[0]).sum(keyAndValue[1]))
        .toList();
  }

  /** Adds a score that takes JSON parsing and a hashing UDF. */
  private static Dataset<Row> scored(Dataset<Row> events) {
    UDF1<String, Integer> bucket =
        text -> UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).hashCode() & 1023;
    return events.withColumn(
        "score",
        functions
            .expr("from_json(payload, 'score int, tag string').score")
            .plus(udf(bucket, DataTypes.IntegerType).apply(col("payload"))));
  }

  private static Dataset<Row> narrow(Dataset<Row> rows) {
    return rows.select("f0", "f1", "f2", "f3", "f4", "score");
  }

  private static Dataset<Row> narrowFacts(Dataset<Row> facts) {
    return narrow(facts.withColumnRenamed("f5", "score"));
  }

  /** Returns an id, numbers of which the first five have few values, and short texts. */
  private static Dataset<Row> table(
      SparkSession spark, long rows, String prefix, int numbers, int texts) {
    List<String> columns = new ArrayList<>(List.of("id"));
    IntStream.range(0, numbers)
        .mapToObj(
            n ->
                "int(pmod(hash(id, %d), %d)) AS %s%d".formatted(n, n < 5 ? 50 : 100_000, prefix, n))
        .forEach(columns::add);
    IntStream.range(0, texts)
        .mapToObj(n -> "hex(xxhash64(id %% 500000, %d)) AS %s_text%d".formatted(n, prefix, n))
        .forEach(columns::add);
    return spark.range(0, rows, 1, 8).selectExpr(columns.toArray(String[]::new));
  }
}
