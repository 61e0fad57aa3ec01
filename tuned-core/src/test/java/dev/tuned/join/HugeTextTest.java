package dev.tuned.join;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.testing.ChildJvm;
import dev.tuned.testing.Operators;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Runs in a JVM of its own, with a small heap. */
@Tag("slow")
class HugeTextTest {
  @Test
  void textThatIsHugeOnceDecodedIsNeitherSampledNorBroadcast() throws IOException {
    assertThat(ChildJvm.run(ChildJvm.flagsWithHeap("1g"), HugeText.class).lines())
        .containsSubsequence(
            "languages: 7", "ten ids written", "joined: 300000 without a broadcast");
  }

  static final class HugeText {
    public static void main(String[] arguments) throws IOException {
      SparkSession spark = Tuned.session().master("local[2]").getOrCreate();
      String folder = Files.createTempDirectory(Path.of("."), "huge").toString();
      spark
          .range(0, 3000, 1, 6)
          .selectExpr("id AS k", "id % 7 AS language", "repeat('x', 200000) || id % 3 AS body")
          .write()
          .parquet(folder + "/documents");
      spark
          .range(0, 300_000, 1, 2)
          .selectExpr("id AS k", "repeat('x', 2000) || id % 5 AS text")
          .write()
          .parquet(folder + "/texts");
      Dataset<Row> documents = spark.read().parquet(folder + "/documents");
      Dataset<Row> texts = spark.read().parquet(folder + "/texts");

      Dataset<Row> events = spark.range(3_000_000).selectExpr("id % 3000 AS k");
      Tuned.join(events, documents).on("k").plan();
      System.out.println(
          "languages: "
              + Tuned.saltedJoin(events, documents, "k").groupBy("language").count().count());

      Tuned.write(spark.range(10).toDF("k").join(texts, "k")).parquet(folder + "/out");
      System.out.println("ten ids written");

      // A runtime filter would leave so few ids that they are broadcast.
      spark.conf().set("spark.tuned.rules.excluded", "runtimeFilter");

      Dataset<Row> joined =
          spark
              .range(3_000_000)
              .toDF("k")
              .join(texts, "k")
              .selectExpr("count(*)", "max(hash(k, text))");
      long rows = joined.collectAsList().get(0).getLong(0);
      boolean broadcast = Operators.joins(joined).contains("BroadcastHashJoin");
      System.out.println("joined: " + rows + (broadcast ? " by" : " without") + " a broadcast");
      System.exit(0);
    }
  }
}
