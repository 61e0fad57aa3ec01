package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.delta.internal.log.Sql;
import dev.tuned.delta.internal.optimize.Batches;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;

class OddNamesTest {
  @Test
  void anyPathAndPartitionValueWorksAndStaysText() {
    StructType text = StructType.fromDDL("id int, `wh'ere` string");
    List<Row> rows =
        List.of(
            RowFactory.create(0, "' OR 1=1) ZORDER BY (id) -- \\ %41/${env:HOME}"),
            RowFactory.create(1, null),
            RowFactory.create(2, "left alone"));
    TestTable table =
        TestTable.named("it's `a` 100% $table; #1")
            .write(
                SPARK
                    .createDataFrame(rows, text)
                    .selectExpr(
                        "*",
                        "if(id = 1, null, timestamp'2024-11-03 09:30:00.123456Z') at",
                        "cast(id / 3 as decimal(20, 10)) price",
                        "if(id = 1, double('NaN'), 1e-7d) ratio",
                        "date'2024-02-29' day",
                        "id = 0 flag"),
                "wh'ere",
                "at",
                "price",
                "ratio",
                "day",
                "flag");
    List<String> before = table.contents();
    TunedTable tuned =
        table.tuned(
            Map.of(
                "spark.sql.parser.escapedStringLiterals", "true",
                "spark.sql.timestampType", "TIMESTAMP_NTZ"));

    OptimizeResult result = tuned.optimize().where("price < 0.5").zOrderBy("id").execute();

    assertThat(result.partitionsRewritten()).isEqualTo(2);
    assertThat(result.plan().summary()).doesNotContain("HOME");
    assertThat(table.contents()).isEqualTo(before);
    assertThat(tuned.optimize().zOrderBy("id").plan().partitions())
        .map(partition -> partition.values().get("wh'ere"))
        .containsExactly("left alone");
  }

  @Test
  void aNameIsResolvedOnceInTheCallersDatabase() {
    SparkSession session = SPARK.newSession();
    session.sql("CREATE DATABASE shop");
    session.sql("USE shop");
    session.sql("CREATE TABLE `select` USING delta LOCATION '" + TestTable.days().path() + "'");
    session.sql("CREATE TEMP VIEW wanted AS SELECT 2L day");
    TunedTable table = TunedDelta.forName(session, "SELECT");
    session.sql("USE default");

    OptimizeResult result = table.optimize().where("day IN (SELECT day FROM wanted)").execute();

    assertThat(ZOrderTest.days(result.plan())).containsExactly("2");
    assertThat(result.after().files()).isEqualTo(7);
    assertThat(TunedDelta.forName(session, "spark_catalog.shop.`select`"))
        .hasToString(table.toString());
  }

  @Test
  void aPathMayBeRelativeOrWrittenAsAName() {
    TestTable table = TestTable.days();
    String relative = Path.of("").toAbsolutePath().relativize(table.folder()) + "/";

    assertThat(
            List.of(
                TunedDelta.forPath(SPARK, relative),
                TunedDelta.forName(SPARK, "delta.`" + table.path() + "`")))
        .map(TunedTable::toString)
        .containsOnly("'file:" + table.path() + "'");
  }

  @Test
  void theLargestBatchIsAPredicateThatSparkCanRun() {
    List<List<String>> partitions =
        IntStream.range(0, Batches.MOST_PARTITIONS)
            .mapToObj(id -> Arrays.asList("" + id, "" + id % 7))
            .toList();

    String predicate = Sql.anyOf(StructType.fromDDL("a long, b long").fields(), partitions);

    assertThat(SPARK.range(999).selectExpr("id a", "id % 7 b").filter(predicate).collectAsList())
        .hasSize(partitions.size());
  }
}
