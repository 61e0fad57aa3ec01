package dev.tuned.delta;

import static dev.tuned.delta.TestTable.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RefusalTest {
  private static final TestTable WIDE =
      TestTable.empty()
          .write(
              SPARK
                  .range(1)
                  .selectExpr(
                      Stream.concat(
                              Stream.of("id day", "map(1, 2) tags", "id `a``b`", "id customer"),
                              IntStream.rangeClosed(4, 33).mapToObj(index -> "id c" + index))
                          .toArray(String[]::new)),
              "day");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "DAY | is a partition column",
        "c33 | delta.dataSkippingStatsColumns",
        "custmer | The nearest are: customer",
        "c4, c5 | one column to an argument",
        "c4) -- | no such column",
        "tags | a map has no order",
        "`a``b` | Rename the column",
        "`c4 | Not a name",
        "C32 | named twice"
      })
  void aColumnThatCannotHelp(String column, String remedy) {
    assertRefused(() -> WIDE.tuned().optimize().zOrderBy("c32", column).execute(), remedy);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "customer = 1 | not a partition column",
        "day = 0 OR customer = 1 | not a partition column",
        "dya = 1 | not a valid condition",
        "day | not a valid condition",
        "day = 0 ZORDER BY (c4) | not a valid condition"
      })
  void aConditionThatPicksNoPartitions(String condition, String problem) {
    assertRefused(() -> WIDE.tuned().optimize().where(condition).execute(), problem, "[day]");
  }

  @Test
  void textThatDiffersOnlyPastWhatStatisticsKeep() {
    String length = "spark.databricks.io.skipping.stringPrefixLength";
    TestTable table =
        TestTable.empty()
            .write(
                SPARK.range(0, 9, 1, 4).selectExpr("repeat('/', 43) || id url", "'n' || id name"));

    assertRefused(() -> table.tuned().optimize().zOrderBy("url").execute(), "first 32", length);
    assertThat(table.tuned().optimize().zOrderBy("url", "name").plan().isEmpty()).isFalse();
    assertThat(table.tuned(Map.of(length, "64")).optimize().zOrderBy("url").plan().isEmpty())
        .isFalse();
  }

  @Test
  void aBadOptionOnTheSpot() {
    OptimizeBuilder builder = WIDE.tuned().optimize();

    assertRefused(builder::zOrderBy, "no columns");
    assertRefused(() -> builder.where(" "), "empty condition");
    assertRefused(() -> builder.targetFileSize("128"), "Give it a unit");
    assertRefused(() -> builder.targetFileSize("big"), "Not a size");
  }

  @Test
  void whatIsNotADeltaTable() {
    SPARK.sql("CREATE TABLE plain (id int) USING parquet");
    SPARK.range(1).createOrReplaceTempView("passing");

    Map.of(
            "plain", "another format",
            "passing", "but a view",
            "missing", "no table has that name",
            "a; DROP TABLE plain", "is not a Delta table")
        .forEach((name, problem) -> assertRefused(() -> TunedDelta.forName(SPARK, name), problem));
    for (String path : new String[] {TestTable.empty().path(), WIDE.path() + "/day=0"}) {
      assertRefused(() -> TunedDelta.forPath(SPARK, path), "holds its _delta_log");
    }
    assertRefused(() -> TunedDelta.forPath(SPARK, ""), "empty");
  }

  private static void assertRefused(ThrowingCallable call, String... message) {
    assertThatIllegalArgumentException().isThrownBy(call).withMessageContainingAll(message);
    assertThat(WIDE.version()).isZero();
  }
}
