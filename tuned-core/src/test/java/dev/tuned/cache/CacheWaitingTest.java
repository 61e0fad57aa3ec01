package dev.tuned.cache;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tuned.Tuned;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What may happen while a copy is being planned or computed. */
class CacheWaitingTest extends CacheFixture {
  private static final Semaphore STARTED = new Semaphore(0);
  private static volatile CountDownLatch resume = new CountDownLatch(0);

  @TempDir Path folder;

  @BeforeEach
  void holdTheUdf() {
    STARTED.drainPermits();
    resume = new CountDownLatch(1);
  }

  @Test
  void aCancelledWriteFailsAndTheNextQueryIsServed() throws InterruptedException {
    Dataset<Row> shared = held(spark.range(0, 4, 1, 1));
    try (CacheScope scope = open(shared, shared, shared)) {
      assertCancelled(() -> shared.write().parquet(folder + "/out"));
      assertThat(folder).isEmptyDirectory();
      assertThat(value(total(shared))).isEqualTo(12);
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }

  @Test
  void aCancelledCheckpointFailsAndLeavesNoFiles() throws InterruptedException {
    Dataset<Row> rows = held(spark.range(0, 4, 1, 1)).repartition(2);
    assertCancelled(() -> Tuned.checkpoint(rows, folder.toString()).close());
    assertThat(folder).isEmptyDirectory();
  }

  @Test
  void anInterruptedThreadStillReleasesAndStaysInterrupted() {
    Dataset<Row> shared = costly();
    try (CacheScope scope = Tuned.cache(shared).uses(3).open()) {
      rows(shared);
      assertThat(scope.report().hits()).isEqualTo(1);
      Thread.currentThread().interrupt();
    }
    assertThat(Thread.interrupted()).isTrue();
    assertThat(storedBlocks()).isZero();
  }

  @Test
  void listenersGoOnWhileACopyIsPlanned() throws InterruptedException {
    // The optimizer itself calls a UDF on local rows.
    Dataset<Row> shared = held(spark.createDataset(List.of(1L, 2L), Encoders.LONG()).toDF("id"));
    try (CacheScope scope = open(shared, shared, shared)) {
      var planning = CompletableFuture.supplyAsync(() -> value(total(shared)));
      try {
        assertThat(STARTED.tryAcquire(1, MINUTES)).isTrue();
        assertThat(spark.range(3).count()).isEqualTo(3);
        settle(); // It throws if Spark's queue does not drain.
      } finally {
        resume.countDown();
      }
      assertThat(planning.join()).isEqualTo(6);
      assertThat(scope.report().hits()).isEqualTo(1);
    }
  }

  private void assertCancelled(Runnable job) throws InterruptedException {
    var running =
        CompletableFuture.runAsync(
            () -> {
              spark.sparkContext().setJobGroup("cancelled", "", true);
              job.run();
            },
            task -> new Thread(task).start());
    try {
      assertThat(STARTED.tryAcquire(1, MINUTES)).isTrue();
      spark.sparkContext().cancelJobGroup("cancelled");
      assertThatThrownBy(() -> running.get(1, MINUTES)).hasStackTraceContaining("cancelled");
    } finally {
      resume.countDown();
    }
  }

  private static Dataset<Row> held(Dataset<?> ids) {
    UDF1<Long, Long> waiting =
        id -> {
          STARTED.release();
          resume.await();
          return 2 * id;
        };
    return ids.withColumn("twice", udf(waiting, DataTypes.LongType).apply(col("id")));
  }
}
