package dev.tuned.samples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.hadoop.fs.Path;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The native engine reads only those Parquet files that it reads as Spark does. */
class NativeScansTest extends NativeFixture {
  private static final String NATIVE = "CometNativeScan";
  private static final String OLD_TIMES =
      "SELECT date'0001-01-01' d, timestamp'1899-12-30 00:00:00' ts, date'2020-01-01' recent,"
          + " array(named_struct('d', date'1000-01-01')) items, map(1, date'1000-01-01') byKey,"
          + " named_struct('d', date'1000-01-01', 'recent', date'2020-01-01') nested";
  private static final String TEXTS =
      "SELECT id, s, array(named_struct('s', s)) items, map(nvl(s, ''), 1) byKey, good,"
          + " named_struct('s', s, 'good', good) nested FROM (SELECT id, 'é' || id % 2 good,"
          + " string(unhex(CASE id WHEN 150 THEN 'FF' WHEN 160 THEN 'FE' WHEN 1 THEN NULL"
          + " ELSE '41' END)) s FROM range(200))";

  @ParameterizedTest
  @ValueSource(strings = {"INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"})
  void timesInTheOldCalendarKeepTheirValues(String storedAs) {
    String table = "old" + storedAs;
    for (String calendar : new String[] {"CORRECTED", "LEGACY"}) {
      append(
          table,
          OLD_TIMES,
          Map.of(
              "spark.sql.session.timeZone", "Europe/Paris",
              "spark.sql.parquet.outputTimestampType", storedAs,
              "spark.sql.parquet.datetimeRebaseModeInWrite", calendar,
              "spark.sql.parquet.int96RebaseModeInWrite", calendar));

      assertThat(assertSparksRows("SELECT * FROM {" + table + "}").contains(NATIVE))
          .isEqualTo(calendar.equals("CORRECTED"));
    }

    for (String column : new String[] {"ts", "items", "byKey", "nested.d"}) {
      assertSparksRows("SELECT " + column + " FROM {" + table + "}");
    }
    assertSparksRows("SELECT count(*) FROM {" + table + "} WHERE d = date'0001-01-01'");
    assertThat(assertSparksRows("SELECT recent, nested.recent FROM {" + table + "}"))
        .contains(NATIVE);
  }

  @Test
  void theReadSettingDecidesForAFileThatSparkDidNotWrite() throws IOException {
    MessageType schema = MessageTypeParser.parseMessageType("message m {required int32 d (DATE);}");
    try (var file =
        ExampleParquetWriter.builder(new Path(folder + "/foreign/0.parquet"))
            .withType(schema)
            .build()) {
      file.write(new SimpleGroup(schema).append("d", -700_000));
    }
    String query = "SELECT d FROM {foreign}";
    String setting = "spark.sql.parquet.datetimeRebaseModeInRead";

    set(setting, "CORRECTED");
    assertThat(assertSparksRows(query)).contains(NATIVE);
    set(setting, "LEGACY");
    assertSparksRows(query);
    set(setting, "EXCEPTION");
    assertSparksFailure(query, "INCONSISTENT_BEHAVIOR_CROSS_VERSION");
  }

  @ParameterizedTest
  @ValueSource(strings = {"dictionary", "plain", "delta"})
  void textThatIsNotUtf8KeepsItsBytes(String encoding) {
    append(
        encoding,
        TEXTS,
        Map.of(
            "parquet.enable.dictionary",
            String.valueOf(encoding.equals("dictionary")),
            "parquet.writer.version",
            encoding.equals("delta") ? "v2" : "v1"));
    String table = " FROM {" + encoding + "}";

    assertSparksRows("SELECT hex(s), count(*)" + table + " GROUP BY s");
    assertSparksRows("SELECT hex(items[0].s)" + table);
    assertSparksRows("SELECT hex(map_keys(byKey)[0])" + table + " WHERE id < 0 OR id > 100");
    assertSparksRows("SELECT hex(good || (SELECT max(nested.s)" + table + "))" + table);
    assertThat(assertSparksRows("SELECT good, nested.good" + table)).contains(NATIVE);
  }

  @Test
  void aBucketedTableIsGuardedToo() {
    plain.sql(TEXTS).write().bucketBy(2, "id").saveAsTable("bucketed");

    assertSparksRows("SELECT hex(s) FROM bucketed");
  }

  @Test
  void onlyThePartitionsThatAreReadCount() {
    append("days/day=1", "SELECT 'fine' s", Map.of());
    append("days/day=2", "SELECT string(X'FF') s", Map.of());

    assertThat(assertSparksRows("SELECT hex(s) FROM {days} WHERE day = 1")).contains(NATIVE);
    assertSparksRows("SELECT hex(s) FROM {days}");
  }

  @Test
  void aFileThatCannotBeReadIsLeftToSpark() throws IOException {
    append("broken", "SELECT 'fine' s", Map.of());
    Files.writeString(folder.resolve("broken/z.parquet"), "not Parquet at all");

    assertSparksFailure("SELECT s FROM {broken}", "FAILED_READ_FILE");
    set("spark.sql.files.ignoreCorruptFiles", "true");
    assertSparksRows("SELECT s FROM {broken}");
  }

  @Test
  void aMalformedCsvRowPastALimitIsNeverRead() throws IOException {
    Files.writeString(folder.resolve("late.csv"), "1\n2\n3\n4\n5\nn/a\n");
    for (SparkSession session : List.of(spark, plain)) {
      session
          .read()
          .schema("n int")
          .option("mode", "failfast")
          .csv(folder + "/late.csv")
          .createOrReplaceTempView("late");
    }

    assertSparksRows("SELECT n FROM late LIMIT 2");
  }

  @Test
  void manyFilesAreCheckedOnceByAJobAndNotForALimit() throws Exception {
    plain.range(0, 20, 1, 20).selectExpr("string(id) s").write().parquet(folder + "/many");
    String query = "SELECT hex(s) FROM {many}";

    assertThat(jobsToPlan(query + " LIMIT 1")).isZero();
    assertThat(jobsToPlan(query)).isOne();
    assertThat(jobsToPlan(query)).isZero();
    assertThat(assertSparksRows(query)).contains(NATIVE);

    append("many", "SELECT string(X'FF') s", Map.of());
    assertThat(jobsToPlan(query)).isZero();
    assertSparksRows(query);
  }

  @Test
  void theTextOfASortedTableIsNotReadForALookup() throws Exception {
    plain.range(0, 40, 1, 20).selectExpr("id", "string(id) s").write().parquet(folder + "/sorted");
    String lookup = "SELECT s FROM {sorted} WHERE id = 1";

    assertThat(jobsToPlan(lookup)).isZero();
    assertSparksRows(lookup);
    assertThat(jobsToPlan("SELECT s FROM {sorted} WHERE id > 5")).isOne();
    assertThat(assertSparksRows(lookup)).contains(NATIVE);
  }

  private int jobsToPlan(String sql) throws Exception {
    var query = spark.sql(withPaths(sql)).queryExecution();
    String group = UUID.randomUUID().toString();
    spark.sparkContext().setJobGroup(group, "planning", false);
    query.executedPlan();
    spark.sparkContext().clearJobGroup();
    spark.sparkContext().listenerBus().waitUntilEmpty();
    return spark.sparkContext().statusTracker().getJobIdsForGroup(group).length;
  }
}
