package dev.tuned.cache;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.lit;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerUnpersistRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When stored rows go, and what must stay. The fixture checks that each test ends with none. */
class CacheReleaseTest extends CacheFixture {
  private static final CountDownLatch STARTED = new CountDownLatch(1);
  private static final CountDownLatch RESUME = new CountDownLatch(1);

  @TempDir Path folder;

  @Test
  void theLastNamedConsumerReleases() {
    Dataset<Row> shared = costly();
    Dataset<Row> byKey = byKey(shared);
    Dataset<Row> builtOnIt = byKey.where("total > 0");
    try (CacheScope scope = open(shared, byKey, builtOnIt)) {
      builtOnIt.write().parquet(folder + "/first");
      builtOnIt.count();
      rows(total(shared));
      settle();
      assertThat(storedNames()).as("byKey has yet to run").hasSize(1);
      byKey.write().parquet(folder + "/second");
      settle();
      assertThat(storedNames()).isEmpty();
      assertThat(CALLS).hasValue(100);

      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(storedNames()).isEmpty();
      assertThat(scope.report().stored().bytes()).isPositive();
    }
  }

  @Test
  void blocksAreRemovedOnceForSparkFailsOnTwoRemovalsAtATime() {
    List<Integer> removals = new CopyOnWriteArrayList<>();
    // Spark's cleaner would remove an RDD once more if it were garbage, so the test holds on to
    // them.
    Map<Integer, JavaRDD<?>> stored = new TreeMap<>();
    SparkListener listener =
        new SparkListener() {
          @Override
          public void onUnpersistRDD(SparkListenerUnpersistRDD event) {
            removals.add(event.rddId());
          }
        };
    settle();
    spark.sparkContext().addSparkListener(listener);
    for (int uses : List.of(2, 3)) { // The last use releases, or else the end of the scope does.
      Dataset<Row> shared = costly();
      try (CacheScope scope = Tuned.cache(shared).uses(uses).open()) {
        rows(shared);
        stored.putAll(context().getPersistentRDDs());
        rows(total(shared));
        assertThat(scope.report().hits()).isEqualTo(2);
      }
    }
    settle();
    spark.sparkContext().removeSparkListener(listener);

    assertThat(removals)
        .filteredOn(stored::containsKey)
        .hasSize(2)
        .containsExactlyElementsOf(stored.keySet());
  }

  @Test
  void declaredUsesAreCountedWithoutPreviews() {
    Dataset<Row> shared = costly();
    try (CacheScope scope = Tuned.cache(shared).uses(2).open()) {
      assertThat(shared.isEmpty()).isFalse();
      assertThat(storedNames()).isEmpty();
      rows(shared);
      shared.takeAsList(1);
      settle();
      assertThat(storedNames()).hasSize(1);
      rows(total(shared));
      settle();
      assertThat(storedNames()).isEmpty();
      assertThat(CALLS).hasValue(100);
      assertThat(scope.report().hits()).isEqualTo(3);
    }
  }

  @Test
  void fiftyScopesOfWhichEveryFifthThrows() {
    Dataset<Row> shared = costly(TestSpark.session(Map.of("spark.sql.adaptive.enabled", "false")));
    List<Throwable> thrown = new ArrayList<>();
    for (int index = 1; index <= 50; index++) {
      Dataset<Row> consumer =
          shared.select(index % 5 == 0 ? expr("raise_error(string(twice))") : expr("twice"));
      thrown.add(
          catchThrowable(
              () -> {
                try (CacheScope scope = open(shared, consumer, shared.select("twice"))) {
                  try {
                    assertThat(consumer.collectAsList()).hasSize(100);
                  } finally {
                    awaitNoRunningTask();
                  }
                  assertThat(scope.report().stored().bytes()).isPositive();
                }
              }));
    }
    assertThat(thrown.stream().filter(failure -> failure != null))
        .hasSize(10)
        .allSatisfy(failure -> assertThat(failure).isNotInstanceOf(AssertionError.class))
        .allSatisfy(failure -> assertThat(failure.getSuppressed()).noneMatch(this::isFromTuned));
    assertThat(storedBlocks()).isZero();
  }

  /** A task that outlives its failed job stores its block again, as it does after any unpersist. */
  private static void awaitNoRunningTask() {
    while (Thread.getAllStackTraces().values().stream()
        .flatMap(Stream::of)
        .anyMatch(frame -> frame.getClassName().endsWith("Executor$TaskRunner"))) {
      Thread.onSpinWait();
    }
  }

  @Test
  void overlappingScopesShareOneCopyUntilTheLastCloses() {
    Dataset<Row> one = costly();
    Dataset<Row> equal = costly();
    CacheScope first = open(one, total(one), byKey(one));
    try (CacheScope second =
        CompletableFuture.supplyAsync(() -> open(equal, total(equal), byKey(equal))).join()) {
      List.of(total(one), byKey(one), total(equal), byKey(equal)).parallelStream()
          .forEach(Dataset::collectAsList);
      first.close();
      first.close();
      settle();
      assertThat(storedNames()).hasSize(1);
      assertThat(value(total(equal))).isEqualTo(9900);
      assertThat(CALLS).hasValue(100);
      assertThat(second.report().hits()).isEqualTo(5);
    }
    assertThat(storedBlocks()).isZero();
  }

  @Test
  void aScopeThatNeedsMoreColumnsWidensTheOneCopy() {
    Dataset<Row> shared = costly();
    try (CacheScope narrow = open(shared, total(shared), total(shared))) {
      rows(total(shared));
      try (CacheScope wide = open(shared, byKey(shared), byKey(shared))) {
        assertThat(rows(byKey(shared))).hasSize(4);
        assertThat(value(total(shared))).isEqualTo(9900);
        assertThat(storedNames()).singleElement().asString().contains("(k, twice)");
        assertThat(CALLS).hasValue(200);
        assertThat(List.of(narrow.report().hits(), wide.report().hits())).containsExactly(3, 2);
      }
    }
  }

  @Test
  void aScopeThatClosesBeforeAnyActionWarnsAndItsPlansStoreNothing() {
    Dataset<Row> shared = costly();
    Dataset<Row> explained = shared.select("twice");
    Dataset<Row> untouched = total(shared);
    CacheScope scope = open(shared, explained, untouched);
    assertThat(explained.queryExecution().executedPlan().toString()).contains("cacheIfReused");
    scope.close();

    assertThat(scope.report().warnings()).singleElement().asString().contains("never read");
    assertThat(value(untouched)).isEqualTo(9900);
    assertThat(explained.collectAsList()).hasSize(100);
    assertThat(explained.collectAsList()).hasSize(100);
    assertThat(storedNames()).isEmpty();
  }

  @Test
  void closingUnderAnotherThreadsQueryLeavesNoBlocks() throws InterruptedException {
    MapFunction<Long, Long> waiting =
        id -> {
          STARTED.countDown();
          RESUME.await();
          return id;
        };
    Dataset<Long> shared = spark.range(0, 8, 1, 8).map(waiting, Encoders.LONG());
    CacheScope scope = Tuned.cache(shared).uses(2).open();
    var running = CompletableFuture.supplyAsync(shared::collectAsList);
    STARTED.await();
    scope.close();
    RESUME.countDown();
    assertThat(running.join()).hasSize(8);
    settle();
    assertThat(storedBlocks()).isZero();
  }

  @Test
  void theChildIsNotComputedAgainWhenItsParentIsReleased() {
    Dataset<Row> parent = costly();
    Dataset<Row> child = parent.withColumn("four", counted("twice"));
    CacheScope parentScope = Tuned.cache(parent).uses(9).open();
    try (CacheScope childScope = Tuned.cache(child).uses(9).open()) {
      rows(total(parent));
      rows(child.selectExpr("max(four)"));
      assertThat(storedNames()).hasSize(2);
      parentScope.close();
      assertThat(value(child.selectExpr("sum(four)"))).isEqualTo(19_800);
      assertThat(storedNames()).hasSize(1);
      assertThat(CALLS).hasValue(200);
      assertThat(childScope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void theCallersOwnCachesStayAndStillWork() {
    Dataset<Row> shared = costly();
    Dataset<Row> child = byKey(shared);
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      child.collectAsList();
      child.cache().count();
      assertThat(scope.report().hits()).isEqualTo(2);
      shared.cache().count();
    }
    try (CacheScope scope = open(shared, total(shared), total(shared))) {
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(scope.decision().reason()).contains("caller has cached");
    }
    assertThat(storedNames()).hasSize(2);
    shared.unpersist(true);
    assertThat(rows(byKey(shared))).hasSize(4);
    assertThat(CALLS).hasValue(200);
    child.unpersist(true);
  }

  @Test
  void lostBlocksAreComputedAgain() {
    Dataset<Row> shared = costly();
    CacheBuilder builder = Tuned.cache(shared).uses(3).storageLevel(StorageLevel.DISK_ONLY());
    try (CacheScope scope = builder.open()) {
      rows(total(shared));
      var stored = context().getPersistentRDDs().values().iterator().next();
      assertThat(stored.getStorageLevel()).isEqualTo(StorageLevel.DISK_ONLY());
      spark.sparkContext().env().blockManager().removeBlock(new RDDBlockId(stored.id(), 0), true);
      assertThat(value(total(shared))).isEqualTo(9900);
      assertThat(CALLS).hasValue(150);
      assertThat(scope.report().hits()).isEqualTo(2);
    }
  }

  @Test
  void aWriteToASourceDropsTheCopy() {
    String table = "known_" + System.nanoTime();
    spark.range(40).write().option("path", folder + "/table").saveAsTable(table);
    Dataset<Row> missing =
        costly().join(spark.table(table), "id", "left_anti").select("id", "twice");
    try (CacheScope scope = Tuned.cache(missing).uses(9).open()) {
      assertThat(rows(missing.select("*"))).hasSize(60);
      spark.range(1).write().parquet(folder + "/unrelated");
      assertThat(rows(missing.select("*"))).hasSize(60);
      assertThat(CALLS).hasValue(60);
      missing.select("id").write().insertInto(table);
      assertThat(rows(missing.select("*"))).isEmpty();
      assertThat(scope.report().hits()).isGreaterThanOrEqualTo(3);
    } finally {
      spark.sql("DROP TABLE " + table);
    }
  }

  @Test
  void manyScopesLeaveNothingOnTheDriver() throws InterruptedException {
    SparkSession session = spark.newSession();
    List<WeakReference<Object>> plans = new ArrayList<>();
    IntStream.range(0, 20)
        .forEach(
            index -> {
              Object marker = new byte[] {(byte) index};
              plans.add(new WeakReference<>(marker));
              Dataset<Row> shared = costly(session).withColumn("marker", lit(marker));
              try (CacheScope scope = open(shared, total(shared), total(shared))) {
                assertThat(total(shared).queryExecution().optimizedPlan().toString())
                    .as(scope.toString())
                    .contains("InMemoryRelation");
              }
            });
    settle();
    for (int attempt = 0; attempt < 5 && plans.get(14).get() != null; attempt++) {
      System.gc();
      Thread.sleep(20);
    }
    assertThat(plans.subList(0, 15)).allMatch(plan -> plan.get() == null);
  }

  private boolean isFromTuned(Throwable suppressed) {
    return suppressed.getStackTrace().length > 0
        && suppressed.getStackTrace()[0].getClassName().startsWith("dev.tuned.internal.reuse.Open");
  }
}
