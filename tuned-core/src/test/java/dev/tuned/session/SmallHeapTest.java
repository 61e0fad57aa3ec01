package dev.tuned.session;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.ChildJvm;
import java.io.IOException;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.expressions.UserDefinedFunction;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Joins that plain Spark finishes on a small heap, because it sorts them. */
@Tag("slow")
class SmallHeapTest {
  @Test
  void theDimensionsOfAStarDoNotExhaustTheDriver() throws IOException {
    assertThat(ChildJvm.run(withG1("1g"), Star.class).lines()).contains("star: 2400000");
  }

  @Test
  void hashTablesDoNotExhaustATask() throws IOException {
    assertThat(ChildJvm.run(withG1("512m"), WideRows.class).lines())
        .containsSubsequence(
            "coalesced: 100000",
            "coalesced as an RDD: 100000",
            "mapped, then coalesced as an RDD: 100000",
            "six on one key: 27000",
            "a repetitive hot key: 140000",
            "repetitive rows: 50000");
  }

  @Test
  void theUsersOwnLimitsAreKept() throws IOException {
    assertThat(ChildJvm.run(withG1("1g"), OwnLimits.class).lines())
        .containsSubsequence("a small result size: 1000", "more memory off the heap: 1000");
  }

  /** G1 is Java's default collector, and gives Spark the whole heap to plan with. */
  private static List<String> withG1(String heap) {
    return ChildJvm.flagsWithHeap(heap).stream()
        .map(flag -> flag.replace("UseParallelGC", "UseG1GC"))
        .toList();
  }

  private static void report(String name, Supplier<Long> rows) {
    try {
      System.out.println(name + ": " + rows.get());
    } catch (Exception e) {
      System.out.println(name + ": " + e);
    }
  }

  /** Counts the rows, and reads every column. */
  private static long count(Dataset<Row> joined) {
    return joined.selectExpr("count(*)", "max(hash(*))").collectAsList().get(0).getLong(0);
  }

  /** Spark does not estimate the filter, so it broadcasts none of these before it has run them. */
  private static Dataset<Row> ids(SparkSession spark, long rows) {
    return spark.range(0, rows * 100, 1, 2).filter("id % 100 = 0").toDF();
  }

  static final class Star {
    public static void main(String[] arguments) {
      SparkSession spark = Tuned.session().master("local[2]").getOrCreate();
      Dataset<Row> star = spark.range(0, 2_400_000, 1, 2).selectExpr("id * 100 AS k");
      for (int at = 0; at < 6; at++) {
        Dataset<Row> dimension =
            ids(spark, 1_100_000).selectExpr("id + 100 AS k", "xxhash64(id, " + at + ") AS v" + at);
        star = star.join(dimension, new String[] {"k"}, "left");
      }
      Dataset<Row> joined = star;
      report("star", () -> count(joined));
      System.exit(0);
    }
  }

  static final class OwnLimits {
    public static void main(String[] arguments) {
      SparkSession spark =
          Tuned.session()
              .master("local[2]")
              .config("spark.driver.maxResultSize", "8m")
              .config("spark.memory.offHeap.enabled", true)
              .config("spark.memory.offHeap.size", "4g")
              .config("spark.sql.shuffle.partitions", 2)
              .getOrCreate();
      Dataset<Row> larger = ids(spark, 1000).selectExpr("id", "repeat(string(id), 5000) AS a");
      Dataset<Row> noise = WideRows.side(spark, 12_000, "b");
      report("a small result size", () -> count(larger.join(noise, "id", "left")));

      Dataset<Row> texts =
          ids(spark, 75_000).selectExpr("id AS k", "concat(id, repeat('x', 4000)) AS b");
      report(
          "more memory off the heap",
          () -> count(larger.join(texts, expr("id = k AND a != b"), "left_semi")));
      System.exit(0);
    }
  }

  static final class WideRows {
    public static void main(String[] arguments) {
      SparkSession spark = Tuned.session().master("local[2]").getOrCreate();
      Dataset<Row> pair = side(spark, 100_000, "a").join(side(spark, 100_000, "b"), "id");
      report("coalesced", () -> count(pair.coalesce(1)));
      report("coalesced as an RDD", () -> pair.toJavaRDD().coalesce(1).count());
      MapFunction<Row, Long> id = row -> row.getLong(0);
      report(
          "mapped, then coalesced as an RDD",
          () -> pair.map(id, Encoders.LONG()).toJavaRDD().coalesce(1).count());

      Dataset<Row> chain = side(spark, 27_000, "a");
      for (int at = 0; at < 6; at++) {
        chain = chain.join(side(spark, 27_000, "b" + at), "id");
      }
      Dataset<Row> six = chain;
      report("six on one key", () -> count(six));

      spark.conf().set("spark.sql.shuffle.partitions", 64);
      spark.conf().set("spark.sql.adaptive.advisoryPartitionSizeInBytes", "2m");
      Dataset<Row> hot =
          ids(spark, 100_000).selectExpr("0L AS id", "binary(repeat('x', 1000)) AS b");
      Dataset<Row> mixed = side(spark, 40_000, "b").union(hot);
      report("a repetitive hot key", () -> count(side(spark, 160_000, "a").join(mixed, "id")));

      Dataset<Row> same =
          ids(spark, 50_000).selectExpr("id", "concat(id % 7, repeat('x', 4000)) AS a");
      report("repetitive rows", () -> count(same.join(same.toDF("id", "b"), "id")));
      System.exit(0);
    }

    /** Each row has a kilobyte that does not compress. */
    private static Dataset<Row> side(SparkSession spark, long rows, String column) {
      UserDefinedFunction noise =
          udf(
              (Long id) -> {
                byte[] bytes = new byte[1000];
                new SplittableRandom(id + column.hashCode()).nextBytes(bytes);
                return bytes;
              },
              DataTypes.BinaryType);
      return ids(spark, rows).withColumn(column, noise.apply(col("id")));
    }
  }
}
