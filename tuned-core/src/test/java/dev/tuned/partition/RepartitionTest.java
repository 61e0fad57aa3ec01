package dev.tuned.partition;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.spark_partition_id;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.tuned.Tuned;
import dev.tuned.internal.stats.Distribution;
import dev.tuned.internal.write.RepartitionPlanner;
import dev.tuned.size.DataSize;
import dev.tuned.size.SizeEstimate;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RepartitionTest {
  private final SparkSession spark = TestSpark.session();

  /** Each row takes 16 bytes, so 65,536 of them are a megabyte. */
  private static Dataset<Long> megabytes(SparkSession spark, int size, int partitions) {
    return spark.range(0, size * 65_536L, 1, partitions);
  }

  private static int partitions(Dataset<?> dataset) {
    return dataset.toJavaRDD().getNumPartitions();
  }

  private static <T> Dataset<T> assertPlan(
      Dataset<T> input, String target, Action action, int partitions) {
    RepartitionPlan<T> plan = Tuned.repartition(input).targetSize(target).plan();
    assertThat(plan.action()).as(plan.toString()).isEqualTo(action);
    assertThat(partitions(plan.dataset())).as(plan.toString()).isEqualTo(partitions);
    return plan.dataset();
  }

  @Test
  void itLeavesCoalescesOrShufflesAndKeepsTheType() {
    Dataset<Long> fine = megabytes(spark, 4, 4);
    Dataset<Long> grown = assertPlan(megabytes(spark, 1, 1), "256KB", Action.SHUFFLE, 4);

    assertThat(assertPlan(fine, "1MB", Action.LEAVE, 4)).isSameAs(fine);
    assertPlan(megabytes(spark, 4, 40), "1MB", Action.COALESCE, 4);
    assertPlan(megabytes(spark, 3, 1).union(megabytes(spark, 1, 3)), "1MB", Action.SHUFFLE, 4);
    assertThat(grown.collectAsList().stream().sorted().toList())
        .isEqualTo(megabytes(spark, 1, 1).collectAsList());
  }

  @ParameterizedTest
  @CsvSource({
    "20, 270, false, FOOTERS, LEAVE",
    "20, 270, true, FOOTERS, SHUFFLE",
    "20, 270, false, CACHE, SHUFFLE",
    "20, 600, false, FOOTERS, SHUFFLE",
    "3, 270, false, FOOTERS, SHUFFLE"
  })
  void aLargeTablesOwnSplitsAreLeftUnlessASizeIsAskedFor(
      int splits, long megabytes, boolean strict, SizeEstimate.Source source, Action action) {
    Optional<DataSize> size = Optional.of(DataSize.ofMegabytes(splits * megabytes));
    var input =
        new Distribution(
            new SizeEstimate(OptionalLong.of(splits * 1000L), size, source),
            Collections.nCopies(splits, 1000.0),
            true);

    var planner =
        new RepartitionPlanner(input, DataSize.ofMegabytes(128), strict, 2, false, true, true);

    assertThat(planner.plan().action()).isEqualTo(action);
  }

  @Test
  void oneSortedFileStillCompressesAsWell(@TempDir Path folder) {
    spark
        .range(0, 100_000, 1, 1)
        .selectExpr("id div 50 AS k", "md5(string(id div 20)) AS text")
        .write()
        .parquet(folder + "/in");
    Dataset<Row> file = spark.read().parquet(folder + "/in");

    Dataset<Row> spread = assertPlan(file, "2MB", Action.SHUFFLE, 3);
    spread.write().parquet(folder + "/out");

    assertSameRows(spread, file);
    assertThat((double) FileUtils.sizeOf(folder.resolve("out").toFile()))
        .isLessThan(1.2 * FileUtils.sizeOf(folder.resolve("in").toFile()));
  }

  @Test
  void noCoreIsLeftIdle() {
    assertPlan(megabytes(spark, 32, 1), "128MB", Action.SHUFFLE, 2);
  }

  @Test
  void aSelectiveScanKeepsItsTasks() {
    Dataset<Long> few =
        assertPlan(megabytes(spark, 16, 16).filter("id % 100 = 0"), "128MB", Action.SHUFFLE, 1);

    assertThat(Work.of(spark, few.select("id")::collectAsList).tasks()).hasSize(17);
  }

  @Test
  void fiveSmallFramesJoinedAreNotWorthAShuffle() {
    Dataset<Row> joined = spark.range(10_000).toDF();
    for (int index = 0; index < 4; index++) {
      joined = joined.join(spark.range(10_000).selectExpr("id", "id AS c" + index), "id");
    }

    assertThat(Tuned.smartRepartition(joined)).isSameAs(joined);
    assertThat(partitions(joined)).isEqualTo(2);
  }

  @Test
  void anUnknownSizeIsSettledAtRunTimeForThisPlanAlone() {
    Dataset<Row> unknown =
        megabytes(spark, 4, 8).groupBy("id").count().selectExpr("id", "xxhash64(id) AS noise");
    RepartitionPlan<Row> plan = Tuned.repartition(unknown).targetSize("512KB").plan();

    assertThat(plan.action()).isEqualTo(Action.REBALANCE);
    assertThat(partitions(plan.dataset()))
        .isGreaterThan(partitions(Tuned.smartRepartition(unknown)) + 4);
    assertThat(spark.conf().get("spark.sql.adaptive.advisoryPartitionSizeInBytes"))
        .isEqualTo("67108864b");
  }

  @Test
  void equalValuesStayTogetherKnownOrNot() {
    Dataset<Row> known = megabytes(spark, 1, 4).selectExpr("id", "id % 3 AS `the.key`");
    for (Dataset<Row> input : List.of(known, known.distinct())) {
      Dataset<Row> result =
          Tuned.repartition(input).by("THE.key").targetSize("64KB").plan().dataset();

      assertThat(result.select(result.col("`the.key`"), spark_partition_id()).distinct().count())
          .isEqualTo(3);
    }
  }

  @Test
  void itWorksWithAqeOff() {
    SparkSession off = TestSpark.session(Map.of("spark.sql.adaptive.enabled", "false"));
    Dataset<Row> unknown = off.range(100).selectExpr("id % 7 AS k").groupBy("k").count();

    assertPlan(megabytes(off, 1, 1), "256KB", Action.SHUFFLE, 4);
    assertSameRows(assertPlan(unknown, "1MB", Action.LEAVE, 8), unknown);
  }

  @Test
  void theCountIsCapped() {
    assertThat(Tuned.repartition(spark.range(1L << 50)).plan().partitions()).hasValue(20_000);
  }

  @Test
  void streamsSortsAndSwitchedOffSessionsAreLeftAlone() {
    Dataset<Row> stream = spark.readStream().format("rate").load();
    Dataset<Long> sorted = spark.range(9).sort("id");
    Dataset<Long> off = megabytes(TestSpark.session(Map.of("spark.tuned.enabled", "false")), 1, 99);

    assertThat(Tuned.smartRepartition(stream, "value")).isSameAs(stream);
    assertThat(Tuned.smartRepartition(sorted)).isSameAs(sorted);
    assertThat(Tuned.smartRepartition(off)).isSameAs(off);
  }

  @Test
  void mistakesAreNamedOnTheSpot() {
    RepartitionBuilder<Long> builder = Tuned.repartition(spark.range(9));

    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.by("di"))
        .withMessageContainingAll("'di'", "[id]");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> builder.targetSize("128"))
        .withMessageContaining("128 B");
  }
}
