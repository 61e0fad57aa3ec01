package dev.tuned.size;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.tuned.Tuned;
import dev.tuned.size.SizeEstimate.Source;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SizeEstimatorTest {
  private static final String MILLION = "a million, in 100% odd name";

  @TempDir static Path folder;
  private static Dataset<Row> million;
  private final SparkSession spark = TestSpark.session();

  @BeforeAll
  static void writeInput() {
    String path = folder.resolve(MILLION).toString();
    rows(1_000_000).write().partitionBy("day").parquet(path);
    million = TestSpark.session().read().parquet(path);
  }

  private static Dataset<Row> rows(int count) {
    return TestSpark.session()
        .range(0, count, 1, 2)
        .selectExpr("id", "id % 3 AS day", "repeat('x', int(id % 50)) || hash(id) AS text");
  }

  private static SizeEstimate assertClose(Dataset<?> dataset, double percent) {
    SizeEstimate estimate = Tuned.estimateSize(dataset);
    var actual =
        dataset
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapToDouble(row -> ((UnsafeRow) row).getSizeInBytes())
            .stats();
    assertThat(estimate.rows().orElseThrow()).isCloseTo(actual.count(), withinPercentage(percent));
    assertThat((double) estimate.size().orElseThrow().bytes())
        .isCloseTo(actual.sum(), withinPercentage(percent));
    return estimate;
  }

  @Test
  void footersCountRowsAfterPruningWithNoJob() {
    Dataset<Row> pruned = million.filter("day = 1").select("id");

    assertThat(Work.of(spark, () -> Tuned.estimateSize(pruned)).jobs()).isZero();
    assertThat(assertClose(pruned, 0.001).source()).isEqualTo(Source.FOOTERS);
  }

  @Test
  void widthsComeFromASmallSampleAndNeverFromAShuffle() {
    Dataset<Row> unseen =
        spark.read().option("unseen", true).parquet(folder.resolve(MILLION).toString());
    Work work = Work.of(spark, () -> Tuned.estimateSize(unseen.repartition(3).sort("text")));

    assertThat(work.inputRows()).isBetween(1L, 50_000L);
    assertThat(work.shuffledRows()).isZero();
    assertClose(million, 5);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "id < 100",
        "id % 10000 = 7",
        "id > 900000",
        "id >= 0",
        "length(text) > 40",
        "id < 0"
      })
  void filtersAreSizedByTheirResult(String condition) {
    assertClose(million.filter(condition).select("id", "day"), 15);
  }

  @Test
  void aNarrowStretchOfASourceTooLargeToLookThroughIsUnknown() {
    Dataset<Long> billion = spark.range(1_000_000_000);

    assertThat(Tuned.estimateSize(billion.filter("id < 500000")).isKnown()).isFalse();
    assertThat(Tuned.estimateSize(billion.filter("id > 990000000")).isKnown()).isFalse();
    assertThat(Tuned.estimateSize(billion.filter("id < 500000000")).rows().orElseThrow())
        .isCloseTo(500_000_000, withinPercentage(5));
  }

  @Test
  void rareRowsTakeTheirWidthFromTheRest() {
    assertClose(million.filter("id > 999900"), 25);
  }

  @ParameterizedTest
  @CsvSource({"orc, snappy", "csv, none", "csv, gzip", "json, none", "json, gzip"})
  void everyFormatIsCovered(String format, String codec) {
    String path = folder.resolve(format + codec).toString();
    Dataset<Row> rows = rows(400_000);
    rows.write().option("compression", codec).option("header", true).format(format).save(path);

    assertClose(
        spark.read().schema(rows.schema()).option("header", true).format(format).load(path), 15);
  }

  @Test
  void growthAndWidthAreSeen() {
    assertClose(spark.range(100).selectExpr("explode(sequence(id, id + 9999))"), 10);
    assertClose(spark.range(1000).selectExpr("repeat(string(id % 10), 10240)"), 10);
    assertClose(
        million
            .limit(10)
            .union(rows(5).select("id", "text", "day").limit(9))
            .limit(3)
            .agg(Map.of("id", "max")),
        1);
    assertClose(million.limit(1000), 10);
    assertClose(million.unionByName(rows(500_000)), 10);
  }

  @Test
  void compressedFilesAreSizedAsDecoded() {
    String path = folder.resolve("copies").toString();
    spark.range(200_000).selectExpr("repeat('x', 1024) AS text").write().parquet(path);

    assertThat(Tuned.estimateSize(spark.read().parquet(path)).size().orElseThrow().megabytes())
        .isBetween(190L, 210L);
  }

  @Test
  void aJoinWithASmallTableIsTriedOnTheSample() {
    Dataset<Row> days =
        spark.range(1, 4).selectExpr("least(id, 2) AS day", "repeat('d', 40) AS name");

    assertClose(million.join(days, "day"), 15);
    assertClose(days.join(million, new String[] {"day"}, "right"), 15);
  }

  @Test
  void aLoadedCacheKnowsWhatAJoinGave() {
    Dataset<Row> joined = rows(1000).join(spark.range(300), new String[] {"id"}, "full");
    assertThat(Tuned.estimateSize(joined)).isEqualTo(SizeEstimate.UNKNOWN);

    joined.cache().count();
    try {
      assertThat(assertClose(joined, 5).source()).isEqualTo(Source.CACHE);
    } finally {
      joined.unpersist(true);
    }
  }

  @Test
  void theUsersCodeAndDatabasesAreNeverRun() {
    UDF1<Long, Long> fails =
        id -> {
          throw new AssertionError();
        };
    Dataset<Row> computed = million.select(udf(fails, DataTypes.LongType).apply(col("id")).as("x"));
    Dataset<Row> table =
        spark
            .read()
            .jdbc("jdbc:h2:mem:sizes", "(SELECT X FROM SYSTEM_RANGE(1, 3)) T", new Properties());

    Work work =
        Work.of(
            spark,
            () -> {
              assertThat(Tuned.estimateSize(computed).rows()).hasValue(1_000_000);
              assertThat(Tuned.estimateSize(computed.filter("x > 0")).isKnown()).isFalse();
              assertThat(Tuned.estimateSize(table)).isEqualTo(SizeEstimate.UNKNOWN);
            });
    assertThat(work.jobs()).isZero();
  }

  @Test
  void anRddIsMeasuredOnlyIfItIsAtHand() {
    var rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(
                List.of(RowFactory.create("a"), RowFactory.create("b"), RowFactory.create("c")));
    StructType schema = StructType.fromDDL("text STRING");

    assertClose(spark.createDataFrame(rows, schema), 1);
    assertThat(Tuned.estimateSize(spark.createDataFrame(rows.map(row -> row), schema)))
        .isEqualTo(SizeEstimate.UNKNOWN);
  }

  @Test
  void aPlanThatFailsIsUnknownAndTheDescriptionIsPutBack() {
    spark.sparkContext().setJobDescription("mine");
    try {
      assertThat(Tuned.estimateSize(million.filter("raise_error(text) IS NULL")).isKnown())
          .isFalse();
      assertThat(spark.sparkContext().getLocalProperty("spark.job.description")).isEqualTo("mine");
    } finally {
      spark.sparkContext().setJobDescription(null);
    }
  }
}
