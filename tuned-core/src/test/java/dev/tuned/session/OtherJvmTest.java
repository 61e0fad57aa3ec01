package dev.tuned.session;

import static org.apache.spark.sql.functions.length;
import static org.apache.spark.sql.functions.sum;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.ChildJvm;
import java.io.IOException;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class OtherJvmTest {
  @Test
  void aJvmWithoutSparksFlagsGetsThemReadyToPaste() throws IOException {
    assertThat(ChildJvm.run(List.of(), Start.class))
        .containsOnlyOnce("--add-opens=java.base/sun.nio.ch=ALL-UNNAMED")
        .doesNotContain("IllegalAccessError");
  }

  @Test
  void repetitiveDataOnASmallHeapIsNeitherHashedNorBroadcast() throws IOException {
    assertThat(ChildJvm.run(ChildJvm.flagsWithHeap("600m"), RepetitiveJoins.class).lines())
        .containsSubsequence(
            "small rows: BroadcastHashJoin",
            "large rows: SortMergeJoin",
            "no broadcasts: ShuffledHashJoin",
            "by compressed size: failed");
  }

  static final class Start {
    public static void main(String[] arguments) {
      Tuned.session().getOrCreate().stop();
    }
  }

  static final class RepetitiveJoins {
    public static void main(String[] arguments) {
      SparkSession spark =
          Tuned.session()
              .master("local[2]")
              .config("spark.sql.shuffle.partitions", 2)
              .getOrCreate();
      System.out.println("small rows: " + join(spark, 400_000, 8));
      System.out.println("large rows: " + join(spark, 50_000, 8_000));
      spark.conf().set("spark.sql.adaptive.autoBroadcastJoinThreshold", -1);
      System.out.println("no broadcasts: " + join(spark, 200_000, 8));
      spark.conf().set("spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", "64m");
      try {
        System.out.println("by compressed size: " + join(spark, 50_000, 8_000));
      } catch (Exception e) {
        System.out.println("by compressed size: failed");
      }
      System.exit(0);
    }

    private static String join(SparkSession spark, int rows, int width) {
      Dataset<Row> side =
          spark
              .range(rows * 100L)
              .filter("id % 100 = 0")
              .selectExpr("id", "concat(id % 7, repeat('x', " + (width - 1) + ")) AS text");
      Dataset<Row> other = side.toDF("id", "other");
      Dataset<Row> total =
          side.join(other, "id")
              .agg(sum(length(side.col("text")).plus(length(other.col("other")))));
      assertThat(total.collectAsList().get(0).getLong(0)).isEqualTo(2L * rows * width);
      String plan = total.queryExecution().executedPlan().toString();
      return plan.replaceFirst("(?s).*?(\\w+Join).*", "$1");
    }
  }
}
