package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.cleared;
import static dev.tuned.diagnose.planted.Jobs.drawn;
import static dev.tuned.diagnose.planted.Jobs.hotFacts;
import static dev.tuned.diagnose.planted.Jobs.run;
import static dev.tuned.diagnose.planted.Jobs.slowly;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.collect_list;
import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.row_number;
import static org.apache.spark.sql.functions.size;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.diagnose.Finding;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.expressions.Window;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlantedSkewTest {
  private final SparkSession spark =
      TestSpark.session(
          Map.of(
              "spark.sql.autoBroadcastJoinThreshold", "-1",
              "spark.sql.adaptive.coalescePartitions.enabled", "false"));
  private final Dataset<Row> facts = hotFacts(spark);

  @Test
  void joinSaysWhyAqeDidNotSplitIt() {
    Dataset<Row> dimension = spark.range(0, 100_000, 1, 2).toDF("k");

    Finding skew =
        drawn("skew", spark, () -> run(facts.join(dimension, "k").select(slowly(col("id")))));

    assertThat(skew.evidence()).contains("join on k", "under the 256 MB");
    assertThat(skew.remedy()).contains("Tuned.saltedJoin");
    assertThat(skew.cost()).isPositive();
    cleared(
        "skew", spark, () -> run(facts.join(broadcast(dimension), "k").select(slowly(col("id")))));
  }

  @Test
  void windowIsNamedEvenWhenAqeMergesItIntoOneTask() {
    SparkSession merging = TestSpark.session();
    Function<Column[], Dataset<Row>> ranked =
        keys ->
            hotFacts(merging)
                .withColumn("rank", row_number().over(Window.partitionBy(keys).orderBy("id")))
                .select(col("rank"), slowly(col("id")));

    Finding skew = drawn("skew", merging, () -> run(ranked.apply(new Column[] {col("k")})));

    assertThat(skew.evidence()).contains("window over k", "cannot split a window");
    assertThat(skew.toString()).doesNotContain("skewJoin", "saltedJoin");
    cleared("skew", merging, () -> run(ranked.apply(new Column[] {col("k"), expr("id % 64")})));
  }

  @Test
  void collectListIsNamed() {
    UDF1<Integer, Integer> digest =
        length -> {
          Thread.sleep(length / 90);
          return length;
        };
    Column digested = udf(digest, DataTypes.IntegerType).apply(size(collect_list("id")));

    Finding skew = drawn("skew", spark, () -> run(facts.groupBy("k").agg(digested)));

    assertThat(skew.evidence()).contains("aggregate (collect_list) by k");
    assertThat(skew.remedy()).contains("Tuned.saltedAggregate");
    assertThat(skew.toString()).doesNotContain("skewJoin", "saltedJoin");
    cleared("skew", spark, () -> run(facts.groupBy(col("k"), expr("id % 64")).agg(digested)));
  }

  @Test
  void write(@TempDir Path folder) {
    Function<Dataset<Row>, Runnable> writing =
        rows ->
            () ->
                rows.withColumn("id", slowly(col("id")))
                    .write()
                    .mode("overwrite")
                    .parquet(folder.toString());

    Finding skew = drawn("skew", spark, writing.apply(facts.repartition(col("k"))));

    assertThat(skew.evidence()).contains("write by k");
    assertThat(skew.remedy()).contains("Tuned.write");
    cleared("skew", spark, writing.apply(facts));
  }
}
