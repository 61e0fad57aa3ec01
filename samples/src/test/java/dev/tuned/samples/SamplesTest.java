package dev.tuned.samples;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.sum;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import dev.tuned.join.JoinStrategy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Runs the samples and the manual's examples on the native engine, where it loads. */
class SamplesTest {
  @TempDir static Path shop;
  private static SparkSession spark;
  @TempDir private Path out;
  private Examples examples;

  @BeforeAll
  static void openShop() {
    spark =
        TunedDelta.session()
            .config("spark.sql.warehouse.dir", shop + "/warehouse")
            .nativeEngine()
            .getOrCreate();
    Shop.generate(spark, shop.toString(), 0.01);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @BeforeEach
  void findInput() {
    examples = Examples.over(spark, shop.toString(), out.toString());
  }

  private Dataset<Row> written(String name) {
    return spark.read().parquet(out.resolve(name).toString());
  }

  private Dataset<Row> plainJoin(String type) {
    return examples.orders().join(examples.customers(), new String[] {"customer_id"}, type);
  }

  private static void assertSameRows(Dataset<Row> actual, Dataset<Row> expected) {
    assertThat(sorted(actual.selectExpr(expected.columns()))).isEqualTo(sorted(expected));
  }

  static List<String> sorted(Dataset<Row> rows) {
    return rows.collectAsList().stream().map(Row::toString).sorted().toList();
  }

  @Test
  void theOrdersJobWritesPlainSparksRows() {
    OrdersJob.run(shop.toString(), out.toString());

    assertSameRows(spark.read().format("delta").load(out + "/orders"), plainJoin("left"));
    assertSameRows(
        written("by-region"), plainJoin("left").groupBy("region").agg(sum("amount").as("amount")));
    assertThat(TunedDelta.forPath(spark, out + "/orders").health().advice()).isEmpty();
    assertThat(TunedDelta.forPath(spark, out + "/orders").health().orderedBy())
        .containsExactly("customer_id");
  }

  @Test
  void theLakehouseEndsWithTheLatestVersionOfEachOrder() {
    Lakehouse.generate(spark, out.toString(), 6000);
    Lakehouse house = new Lakehouse(spark, out.toString());
    Dataset<Row> orders = spark.read().format("delta").load(house.ordersPath());
    SparkSession plain = PlainSpark.beside(spark);
    Dataset<Row> changes = new Lakehouse(plain, out.toString()).changes();
    List<String> expected =
        sorted(
            plain
                .read()
                .format("delta")
                .load(house.ordersPath())
                .join(changes, new String[] {"order_id"}, "left_anti")
                .unionByName(changes));

    house.run();

    assertThat(sorted(orders)).hasSize(6060).isEqualTo(expected);
    assertSameRows(
        spark.read().format("delta").load(house.dailySalesPath()),
        orders.groupBy("day", "country", "channel").agg(sum("amount").as("amount")));
  }

  @Test
  void flightsAreAddedUpByState() throws IOException {
    Files.writeString(out.resolve(FlightDelays.AIRPORTS), "iata,state\nSFO,CA\nLAX,CA\nDFW,TX\n");
    spark
        .sql(
            "SELECT timestamp'2001-01-01' AS date, * FROM VALUES ('SFO', 5), ('LAX', -2), ('DFW',"
                + " 9) t(origin, delay)")
        .write()
        .parquet(out + "/" + FlightDelays.FLIGHTS);

    FlightDelays.run(spark, out.toString(), out.toString());

    assertThat(sorted(written("by-state"))).containsExactly("[CA,2,3]", "[TX,1,9]");
  }

  @Test
  void theJoinExamples() {
    assertSameRows(examples.join(), plainJoin("inner"));
    assertSameRows(examples.joinBuilder(), plainJoin("left"));
    assertSameRows(
        examples.topThree(),
        examples
            .orders()
            .groupBy("customer_id")
            .agg(expr("slice(sort_array(collect_list(amount), false), 1, 3) AS top")));
  }

  @ParameterizedTest
  @EnumSource(JoinStrategy.class)
  void everyStrategyRunsOnThisEngine(JoinStrategy strategy) {
    var join = Tuned.join(examples.orders(), examples.customers()).on("customer_id").type("full");

    assertSameRows(join.strategy(strategy).plan().dataset(), plainJoin("full"));
  }

  @Test
  void thePartitionExamples() {
    examples.write();
    examples.zOrderedWrite();

    examples.repartition().forEach(rows -> assertSameRows(rows, examples.orders()));
    assertSameRows(written("orders"), examples.orders());
    assertSameRows(written("by-key"), examples.orders());
    assertSameRows(spark.table("customers"), examples.customers());
  }

  @Test
  void theCachingExamples() {
    examples.cache();
    examples.twoSinks(examples.customers());
    examples.checkpoint();

    assertSameRows(written("by-region"), plainJoin("inner").groupBy("region").count());
    assertSameRows(written("archive"), examples.customers());
    assertSameRows(written("distinct"), examples.orders());
  }

  @Test
  void theDiagnosticsExamples() {
    examples.diagnose();

    assertThat(out.resolve("report.html"))
        .content()
        .contains("Examples.java")
        .doesNotContain("incomplete");
    assertThat(examples.check()).hasSize(1);
  }

  @Test
  void theMigratedJobKeepsItsRows() {
    examples.after();

    assertSameRows(written("all"), plainJoin("inner"));
  }
}
