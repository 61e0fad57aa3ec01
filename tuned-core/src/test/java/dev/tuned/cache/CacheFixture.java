package dev.tuned.cache;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.sum;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.storage.StorageStatus;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** A UDF that counts its calls, and a check that every test leaves storage as it found it. */
abstract class CacheFixture {
  static final AtomicInteger CALLS = new AtomicInteger();
  private static final UserDefinedFunction DOUBLED =
      udf(
          (UDF1<Long, Long>)
              value -> {
                CALLS.incrementAndGet();
                return 2 * value;
              },
          DataTypes.LongType);

  final SparkSession spark = TestSpark.session();
  private int listeners;

  @BeforeEach
  void startClean() {
    spark.catalog().clearCache();
    context().getPersistentRDDs().values().forEach(rdd -> rdd.unpersist(true));
    CALLS.set(0);
    listeners = ourListeners();
  }

  @AfterEach
  void leavesNothingBehind() {
    settle();
    assertThat(storedNames()).isEmpty();
    assertThat(spark.sharedState().cacheManager().isEmpty()).isTrue();
    assertThat(ourListeners()).isEqualTo(listeners);
  }

  static Column counted(String column) {
    return DOUBLED.apply(col(column));
  }

  static CacheScope open(Dataset<?> shared, Dataset<?>... consumers) {
    return Tuned.cache(shared).consumers(consumers).open();
  }

  /** Runs new consumers in a scope that names them, one that counts them and one that watches. */
  static void inEachKindOfScope(
      Dataset<Row> shared,
      Supplier<List<Dataset<Row>>> consumers,
      BiConsumer<List<Dataset<Row>>, CacheScope> job) {
    List<Dataset<Row>> named = consumers.get();
    for (CacheBuilder builder :
        List.of(
            Tuned.cache(shared).consumers(named.toArray(Dataset<?>[]::new)),
            Tuned.cache(shared).uses(named.size()),
            Tuned.cache(shared))) {
      try (CacheScope scope = builder.open()) {
        job.accept(consumers.get(), scope);
      }
    }
  }

  /** Returns ids 0 to 99, with {@code twice} from the counting UDF and a wide {@code text}. */
  static Dataset<Row> costly(SparkSession session) {
    return session
        .range(0, 100, 1, 2)
        .selectExpr("id", "id % 4 AS k", "repeat(string(id), 200) AS text")
        .withColumn("twice", counted("id"));
  }

  Dataset<Row> costly() {
    return costly(spark);
  }

  static Dataset<Row> total(Dataset<Row> rows) {
    return rows.agg(sum("twice"));
  }

  static Dataset<Row> byKey(Dataset<Row> rows) {
    return rows.groupBy("k").agg(sum("twice").as("total"));
  }

  static long value(Dataset<Row> oneValue) {
    return oneValue.collectAsList().get(0).getLong(0);
  }

  static List<String> rows(Dataset<?> dataset) {
    return dataset.toDF().collectAsList().stream().map(Row::json).sorted().toList();
  }

  /** Waits until listeners have heard of everything that has run. */
  void settle() {
    Work.of(spark, () -> {});
  }

  /** Returns the names that Spark's Storage tab would show. */
  List<String> storedNames() {
    return context().getPersistentRDDs().values().stream().map(rdd -> rdd.name()).toList();
  }

  int storedBlocks() {
    StorageStatus[] managers =
        spark.sparkContext().env().blockManager().master().getStorageStatus();
    return Arrays.stream(managers).mapToInt(manager -> manager.rddBlocks().size()).sum();
  }

  JavaSparkContext context() {
    return JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  private int ourListeners() {
    return (int)
        spark.sparkContext().listenerBus().listeners().stream()
            .filter(
                listener ->
                    listener.getClass().getName().startsWith("dev.tuned.internal.reuse.copy.Sql"))
            .count();
  }
}
