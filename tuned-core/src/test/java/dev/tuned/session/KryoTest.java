package dev.tuned.session;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.col;
import static org.assertj.core.api.Assertions.assertThat;

import com.esotericsoftware.kryo.Kryo;
import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.cache.Checkpoint;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.internal.compat.Configuration;
import dev.tuned.internal.kryo.ExactKryoSerializer;
import dev.tuned.join.JoinStrategy;
import dev.tuned.size.SizeEstimate;
import dev.tuned.testing.TestSpark;
import dev.tuned.testing.Work;
import java.io.Serializable;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Vector;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.api.java.function.MapGroupsWithStateFunction;
import org.apache.spark.api.java.function.VoidFunction2;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.serializer.KryoRegistrator;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.storage.StorageLevel;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Tuple2;
import scala.reflect.ClassTag$;

class KryoTest {
  private static final String REGISTRATOR = "spark.kryo.registrator";

  /** A {@link Visits} as Encoders.kryo saved it under Tuned 0.1.0, on Spark 3.5, 4.1 and 4.2. */
  private static final String SAVED_BY_FIRST_TEMPLATE =
      "AQBkZXYudHVuZWQuc2Vzc2lvbi5WaXNpdPMBAwAAAAAAAACHAQF7aOXP"
          + "iwEAAMDUVAc+AQIDAWhvbeUDAWNhcvRdAQMBbmX3AgEAAAA=";

  private record Order(long id, BigDecimal price, LocalDate day) implements Serializable {}

  private static final class Unmarked {
    int number = 42;
  }

  public static final class OwnRegistrator implements KryoRegistrator {
    @Override
    public void registerClasses(Kryo kryo) {
      kryo.register(Unmarked.class);
    }
  }

  @BeforeEach
  @AfterEach
  void stopSpark() {
    TestSpark.stop();
    Configuration.liveContext().ifPresent(context -> context.stop());
  }

  private static SessionBuilder session() {
    return Tuned.session().master("local[2]").config("spark.sql.shuffle.partitions", 2);
  }

  private static JavaSparkContext context(SparkSession spark) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  @Test
  void valuesSurviveShufflesCachesBroadcastsAndCollects() {
    JavaSparkContext context = context(session().getOrCreate());
    Broadcast<Map<Integer, String>> names =
        context.broadcast(context.parallelizePairs(List.of(new Tuple2<>(1, "a"))).collectAsMap());
    Pattern letter = Pattern.compile("A", Pattern.CASE_INSENSITIVE);

    assertThat(
            context
                .parallelize(List.<Object>of("ordinary", letter, 2), 1)
                .repartition(1)
                .persist(StorageLevel.MEMORY_ONLY_SER())
                .map(
                    it -> it instanceof Pattern it2 ? it2.matcher(names.value().get(1)).find() : it)
                .collect())
        .containsExactly("ordinary", true, 2);
    assertThat(context.parallelize(List.of(70 << 20), 1).map(byte[]::new).first().length)
        .isEqualTo(70 << 20);
  }

  @Test
  void recordsShuffleInFewerBytesUntilTunedIsSwitchedOff() {
    SparkSession spark = session().config("spark.shuffle.compress", false).getOrCreate();
    long withKryo = bytesToShuffleOrders(spark);
    spark.conf().set("spark.tuned.enabled", false);

    assertThat(withKryo).isPositive().isLessThan(bytesToShuffleOrders(spark) / 2);
  }

  private static long bytesToShuffleOrders(SparkSession spark) {
    List<Order> orders =
        LongStream.range(0, 2_000)
            .mapToObj(id -> new Order(id, BigDecimal.valueOf(id, 2), LocalDate.ofEpochDay(id)))
            .toList();
    return Work.of(
            spark,
            () ->
                assertThat(context(spark).parallelize(orders, 1).repartition(1).collect())
                    .isEqualTo(orders))
        .sum(metrics -> metrics.shuffleWriteMetrics().bytesWritten());
  }

  @Test
  void encodersKryoWritesAndReadsPlainSparksBytes() {
    var kryo = new KryoSerializer(new SparkConf(false)).newInstance();
    byte[] plain = kryo.serialize(new Visits(), ClassTag$.MODULE$.apply(Visits.class)).array();
    SparkSession spark = session().getOrCreate();
    Dataset<Row> saved =
        spark.createDataset(List.of(new Visits()), Encoders.kryo(Visits.class)).toDF();

    assertThat(plain).isNotEqualTo(Base64.getDecoder().decode(SAVED_BY_FIRST_TEMPLATE));
    assertThat(saved.first().<byte[]>getAs(0)).isEqualTo(plain);
    assertThat(decode(spark, plain)).hasToString(new Visits().toString());
  }

  @Test
  void aStreamsStateMovesFromPlainSparkToTunedAndBack(@TempDir Path folder) throws Exception {
    SparkSession.Builder plain =
        SparkSession.builder().master("local[2]").config("spark.sql.shuffle.partitions", 1);
    long before = new Visits().count;

    assertThat(countThreeMoreVisits(plain.getOrCreate(), folder)).isEqualTo(before + 3);
    assertThat(countThreeMoreVisits(session().getOrCreate(), folder)).isEqualTo(before + 6);
    assertThat(countThreeMoreVisits(plain.getOrCreate(), folder)).isEqualTo(before + 9);
  }

  /** Restarts the stream from its checkpoint with three new rows, and stops the session. */
  private static long countThreeMoreVisits(SparkSession spark, Path folder) throws Exception {
    Path input = Files.createDirectories(folder.resolve("input"));
    Files.writeString(Files.createTempFile(input, "visits", ".txt"), "a\na\na\n");
    MapGroupsWithStateFunction<String, String, Visits, Long> count =
        (user, rows, state) -> {
          Visits visits = state.exists() ? state.get() : new Visits();
          rows.forEachRemaining(row -> visits.count++);
          state.update(visits);
          return visits.count;
        };
    AtomicLong total = new AtomicLong();
    VoidFunction2<Dataset<Long>, Long> sink =
        (counts, batch) -> counts.collectAsList().forEach(total::set);
    spark.conf().set("spark.sql.streaming.checkpointLocation", folder.toString());
    try (spark) {
      spark
          .readStream()
          .textFile(input.toString())
          .groupByKey((MapFunction<String, String>) user -> user, Encoders.STRING())
          .mapGroupsWithState(count, Encoders.kryo(Visits.class), Encoders.LONG())
          .writeStream()
          .outputMode("update")
          .queryName("visits")
          .trigger(Trigger.AvailableNow())
          .foreachBatch(sink)
          .start()
          .awaitTermination();
    }
    return total.get();
  }

  @Test
  void whatTheFirstTemplateSavedIsReadWithItsRegistrator() {
    SparkSession spark = session().config(REGISTRATOR, KryoDefaults.class.getName()).getOrCreate();

    assertThat(decode(spark, Base64.getDecoder().decode(SAVED_BY_FIRST_TEMPLATE)))
        .hasToString(new Visits().toString());
    assertThat(spark.sparkContext().env().serializer()).isInstanceOf(ExactKryoSerializer.class);
  }

  private static Visits decode(SparkSession spark, byte[] bytes) {
    return spark
        .createDataset(List.of(bytes), Encoders.BINARY())
        .as(Encoders.kryo(Visits.class))
        .first();
  }

  @ParameterizedTest
  @CsvSource({
    "spark.serializer, org.apache.spark.serializer.KryoSerializer",
    "spark.serializer, org.apache.spark.serializer.JavaSerializer",
    "spark.kryo.registrator, com.example.Registrator",
    "spark.kryo.classesToRegister, com.example.Order",
    "spark.kryo.registrationRequired, true"
  })
  void aJobsOwnSetUpIsLeftAlone(String key, String value) {
    assertThat(Configuration.entries(session().applyTo(new SparkConf(false).set(key, value))))
        .containsEntry(key, value)
        .allSatisfy(
            (name, any) ->
                assertThat(name.equals(key) || !name.matches(".*(kryo|serializer).*"))
                    .as(name)
                    .isTrue());
  }

  @Test
  void classesThatAreRegisteredOnTheConfGiveTheJobSparksOwnKryo() {
    SparkConf conf = new SparkConf(false).registerKryoClasses(new Class<?>[] {Unmarked.class});
    SparkSession spark = session().config(conf).getOrCreate();
    var type = ClassTag$.MODULE$.<Unmarked>apply(Unmarked.class);

    assertThat(
            spark.sparkContext().env().serializer().newInstance().serialize(new Unmarked(), type))
        .isEqualTo(new KryoSerializer(conf).newInstance().serialize(new Unmarked(), type));
  }

  @Test
  void aJobsOwnKryoCarriesWhatIsNotSerializable() {
    JavaSparkContext context =
        context(
            session()
                .config("spark.serializer", KryoSerializer.class.getName())
                .config(REGISTRATOR, OwnRegistrator.class.getName())
                .getOrCreate());
    @SuppressWarnings("JdkObsolete")
    var held = new AtomicReference<>(new Vector<>(List.of(new Unmarked())));

    assertThat(context.parallelize(List.of(held)).repartition(1).first().get().get(0).number)
        .isEqualTo(42);
  }

  @Test
  void helpersWorkWhereKryoRequiresRegistration(@TempDir Path folder) {
    SparkSession spark =
        session()
            .config("spark.serializer", KryoSerializer.class.getName())
            .config("spark.kryo.registrationRequired", true)
            .config("spark.sql.autoBroadcastJoinThreshold", -1)
            .getOrCreate();
    String input = folder.resolve("input").toString();
    spark.range(4_000).selectExpr("id", "if(id < 3000, 0, id) key").write().parquet(input);
    Dataset<Row> rows = spark.read().parquet(input).filter(col("id").mod(2).equalTo(0));

    assertThat(Tuned.skew(rows, "key").hottestKeys().get(0).rows()).isEqualTo(1_500);
    assertThat(Tuned.skew(rows).rows()).isEqualTo(2_000);
    assertThat(Tuned.estimateSize(rows).source()).isNotEqualTo(SizeEstimate.Source.UNKNOWN);
    Dataset<Row> keys = spark.range(4_000).toDF("key");
    for (JoinStrategy strategy : List.of(JoinStrategy.SALT, JoinStrategy.ISOLATE)) {
      assertSameRows(
          Tuned.join(rows, keys).on("key").strategy(strategy).plan().dataset(),
          rows.join(keys, "key"));
    }
    try (Diagnosis diagnosis = Tuned.diagnose(spark);
        CacheScope scope = Tuned.cache(rows.selectExpr("sha2(string(id), 512) d")).uses(9).open();
        Checkpoint<Row> saved = Tuned.checkpoint(rows, folder.resolve("saved").toString())) {
      String output = folder.resolve("output").toString();
      Tuned.write(Tuned.smartRepartition(saved.dataset(), "key")).parquet(output);

      assertSameRows(spark.read().parquet(output), rows);
      assertThat(rows.selectExpr("sha2(string(id), 512) d").distinct().count())
          .as("%s", scope.decision())
          .isEqualTo(2_000);
      assertThat(diagnosis.report().complete()).isTrue();
    }
  }
}
