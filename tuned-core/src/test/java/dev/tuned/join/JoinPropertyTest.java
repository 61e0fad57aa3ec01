package dev.tuned.join;

import static dev.tuned.testing.TestSpark.assertSameRows;
import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.testing.TestSpark;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

@Tag("slow")
class JoinPropertyTest {
  /** The left and the right form of a key, made of a small number {@code n}. */
  private static final List<List<String>> KEYS =
      List.of(
          List.of("int(n)", "n"),
          List.of("string(n)", "int(n)"),
          List.of("'k' || n", "'k' || n"),
          List.of("double(n) * -0.5", "float(n) * 0.5"),
          List.of("if(n < 2, double('NaN'), double(n))", "if(n = 0, float('NaN'), float(n))"),
          List.of("cast(n AS decimal(30, 2))", "cast(n AS decimal(9, 0))"),
          List.of(
              "date_add(date'2026-01-01', int(n))",
              "timestamp(date_add(date'2026-01-01', int(n)))"),
          List.of("binary(string(n))", "binary(string(n))"),
          List.of("n % 2 = 0", "n % 3 = 0"),
          List.of("array(n, null)", "array(n, null)"),
          List.of("struct(double(n) * -1 AS x)", "struct(double(n) AS x)"));

  private static final List<String> PAYLOADS =
      List.of(
          "map(id, 'x')", "array(id, 1)", "struct(id, map(1, 2))", "string(id)", "null", "id / 3");
  private static final List<String> CONDITIONS =
      List.of(
          "lk = rk",
          "rk <=> lk",
          "lk = rk AND lid % 3 < rid % 4",
          "lk = rk AND lid % 2 <=> rid % 2");

  @Provide
  Arbitrary<Long> seeds() {
    return Arbitraries.randomValue(Random::nextLong);
  }

  @Property(tries = 4, seed = "20270102", shrinking = ShrinkingMode.OFF)
  void everyStrategyAndTypeGivesThePlainRows(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    SparkSession spark =
        TestSpark.session(
            Map.of(
                "spark.sql.shuffle.partitions", "3", "spark.sql.autoBroadcastJoinThreshold", "1"));
    for (String type : JoinTesting.TYPES) {
      List<String> key = pick(KEYS, random);
      Dataset<Row> left = side(spark, "l", key.get(0), random);
      Dataset<Row> right = side(spark, "r", key.get(1), random);
      Column condition = expr(pick(CONDITIONS, random));
      Dataset<Row> plain = left.join(right, condition, type);
      for (JoinStrategy strategy :
          List.of(JoinStrategy.BROADCAST, JoinStrategy.ISOLATE, JoinStrategy.SALT)) {
        assertSameRows(
            Tuned.join(left, right).on(condition).type(type).strategy(strategy).plan().dataset(),
            plain);
      }
    }
  }

  private static Dataset<Row> side(SparkSession spark, String prefix, String key, Random random) {
    String number =
        "CASE WHEN pmod(hash(id, %d), 10) < %d THEN 0L WHEN id %% 7 < %d THEN null ELSE id %% 13 END AS n"
            .formatted(random.nextInt(1000), random.nextInt(10), random.nextInt(4));
    return spark
        .range(0, 1 + random.nextInt(80), 1, 2)
        .selectExpr("id", number)
        .selectExpr(pick(PAYLOADS, random), "id", key)
        .toDF(prefix + " pay.load", prefix + "id", prefix + "k");
  }

  private static <T> T pick(List<T> choices, Random random) {
    return choices.get(random.nextInt(choices.size()));
  }
}
