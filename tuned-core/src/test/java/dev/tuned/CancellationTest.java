package dev.tuned;

import static org.apache.spark.sql.functions.expr;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.tuned.internal.runtime.Guard;
import dev.tuned.join.JoinStrategy;
import dev.tuned.testing.TestSpark;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A helper that is cancelled while it measures throws, and does not go on to its real work. */
class CancellationTest {
  private static final String NAME = "to-be-cancelled";

  @TempDir static Path folder;

  private final SparkSession spark =
      TestSpark.session(
          Map.of(
              "fs.stalling.impl",
              StallingFiles.class.getName(),
              "spark.sql.autoBroadcastJoinThreshold",
              "1"));
  private final SparkContext context = spark.sparkContext();

  enum Helper {
    WRITE,
    Z_ORDER,
    UNCHANGED_WRITE,
    REPARTITION,
    ESTIMATE,
    JOIN,
    FORCED_JOIN,
    AGGREGATE
  }

  enum Way {
    GROUP,
    TAG,
    ALL,
    INTERRUPT
  }

  @BeforeAll
  static void writeFiles() {
    Dataset<Row> rows =
        TestSpark.session()
            .range(0, 70_000, 1, 1)
            .selectExpr("id", "id % 2 AS k", "md5(string(id)) AS text");
    rows.write().parquet(folder + "/input");
    rows.limit(3).write().parquet(folder + "/table");
  }

  @AfterEach
  void putBack() {
    StallingFiles.STALL.set(null);
    Thread.interrupted();
    context.clearJobGroup();
    context.clearJobTags();
  }

  static Stream<Arguments> helpersAndWays() {
    return Stream.of(Helper.values())
        .flatMap(helper -> Stream.of(Way.values()).map(way -> Arguments.of(helper, way)));
  }

  @ParameterizedTest
  @MethodSource("helpersAndWays")
  void aCancelledSampleStopsTheHelper(Helper helper, Way way) {
    context.setJobGroup(NAME, "mine", false);
    context.addJobTag(NAME);
    Runnable cancel =
        switch (way) {
          case GROUP -> () -> context.cancelJobGroup(NAME);
          case TAG -> () -> context.cancelJobsWithTag(NAME);
          case ALL -> context::cancelAllJobs;
          case INTERRUPT -> Thread.currentThread()::interrupt;
        };

    Throwable thrown = cancelled(helper, () -> TaskContext.get() != null, cancel);

    if (way == Way.INTERRUPT) {
      assertThat(thrown).isInstanceOf(InterruptedException.class);
    } else {
      assertThat(thrown).isInstanceOf(SparkException.class).hasMessageContaining("cancelled");
    }
    assertThat(context.getLocalProperty("spark.job.description")).isEqualTo("mine");
    assertThat(context.getLocalProperty("spark.job.tags")).isEqualTo(NAME);
  }

  @Test
  void soDoesAnInterruptWhileFootersAreRead() {
    Thread caller = Thread.currentThread();
    spark.read().parquet(folder + "/input").write().mode("overwrite").parquet(folder + "/unread");
    Dataset<Row> unread = spark.read().parquet("stalling:" + folder + "/unread");

    assertThat(cancelled(Helper.WRITE, unread, () -> TaskContext.get() == null, caller::interrupt))
        .isInstanceOf(InterruptedException.class);
  }

  @Test
  void soDoesASessionThatInterruptsItsOwnQueries() {
    assumeFalse(spark.version().startsWith("3."), "interruptAll came with Spark 4");
    Runnable cancel =
        () -> {
          try {
            spark.getClass().getMethod("interruptAll").invoke(spark);
          } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
          }
        };

    assertThat(cancelled(Helper.WRITE, () -> TaskContext.get() != null, cancel))
        .hasMessageContaining("cancelled");
  }

  @Test
  void aTimeoutOrAFailedTaskIsNoCancellation() {
    Stream<Exception> failures =
        Stream.of(
            new InterruptedIOException("Connect to the store timed out"),
            new SparkException("Job aborted due to stage failure", new CancellationException()));

    assertThat(failures)
        .allMatch(
            failure ->
                Guard.attempt(
                        "a step",
                        () -> {
                          throw failure;
                        })
                    .isEmpty());
  }

  private Throwable cancelled(Helper helper, BooleanSupplier when, Runnable cancel) {
    return cancelled(helper, spark.read().parquet("stalling:" + folder + "/input"), when, cancel);
  }

  private Throwable cancelled(
      Helper helper, Dataset<Row> input, BooleanSupplier when, Runnable cancel) {
    CountDownLatch over = new CountDownLatch(1);
    StallingFiles.STALL.set(new Stall(when, cancel, over));
    Throwable thrown = catchThrowable(() -> call(helper, input));
    over.countDown();
    assertThat(spark.read().parquet(folder + "/table").count()).isEqualTo(3);
    return thrown;
  }

  private static void call(Helper helper, Dataset<Row> input) {
    switch (helper) {
      case WRITE ->
          Tuned.write(input).targetFileSize("1MB").mode("overwrite").parquet(folder + "/table");
      case Z_ORDER ->
          Tuned.write(input).zOrderBy("id").mode("overwrite").parquet(folder + "/table");
      case UNCHANGED_WRITE -> {
        input.sparkSession().conf().set("spark.tuned.rules.enabled", true);
        input.sparkSession().conf().set("spark.tuned.rules.forceApply", true);
        input.write().mode("overwrite").partitionBy("k").parquet(folder + "/table");
      }
      case REPARTITION -> Tuned.smartRepartition(input);
      case ESTIMATE -> Tuned.estimateSize(input);
      case JOIN -> Tuned.saltedJoin(input, input, "k").count();
      case FORCED_JOIN ->
          Tuned.join(input, input).on("id").hotKeys(1).strategy(JoinStrategy.BROADCAST).plan();
      case AGGREGATE ->
          Tuned.saltedAggregate(input).by("k").partial(expr("max(id) m")).merge(expr("max(m)"));
    }
  }

  /** Cancels at the first read that meets the condition, and holds that read until told. */
  record Stall(BooleanSupplier when, Runnable cancel, CountDownLatch over) {}

  /** Local files whose reads can be held, so that a job is sure to be running when cancelled. */
  public static final class StallingFiles extends RawLocalFileSystem {
    static final AtomicReference<Stall> STALL = new AtomicReference<>();

    @Override
    public URI getUri() {
      return URI.create("stalling:///");
    }

    @Override
    public FSDataInputStream open(org.apache.hadoop.fs.Path file, int bufferSize)
        throws IOException {
      Stall stall = STALL.get();
      if (stall != null && stall.when().getAsBoolean() && STALL.compareAndSet(stall, null)) {
        stall.cancel().run();
        try {
          stall.over().await();
        } catch (InterruptedException e) {
          throw new IOException(e);
        }
      }
      return super.open(file, bufferSize);
    }
  }
}
