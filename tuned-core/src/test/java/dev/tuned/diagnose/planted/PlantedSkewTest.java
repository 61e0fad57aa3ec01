package dev.tuned.diagnose.planted;

import static dev.tuned.diagnose.planted.Jobs.SHUFFLED;
import static dev.tuned.diagnose.planted.Jobs.compared;
import static dev.tuned.diagnose.planted.Jobs.digest;
import static dev.tuned.diagnose.planted.Jobs.followed;
import static dev.tuned.diagnose.planted.Jobs.hotFacts;
import static dev.tuned.diagnose.planted.Jobs.live;
import static dev.tuned.diagnose.planted.Jobs.only;
import static dev.tuned.diagnose.planted.Jobs.report;
import static dev.tuned.diagnose.planted.Jobs.run;
import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.collect_list;
import static org.apache.spark.sql.functions.row_number;
import static org.apache.spark.sql.functions.size;
import static org.apache.spark.sql.functions.sum;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import dev.tuned.internal.runtime.TunedKeys;
import dev.tuned.testing.TestSpark;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.expressions.Window;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlantedSkewTest {

  private final SparkSession spark =
      TestSpark.session(
          Map.of(
              "spark.sql.autoBroadcastJoinThreshold", "-1",
              "spark.sql.adaptive.coalescePartitions.enabled", "false"));
  private final Dataset<Row> facts = hotFacts(spark);

  private static long largestShuffleRead(Report report) {
    return report.stages().stream()
        .filter(stage -> stage.shuffleRead().bytes() > 0)
        .mapToLong(stage -> stage.taskBytes().max())
        .max()
        .orElse(0);
  }

  @Test
  void joinSaysWhyAqeDidNotSplitIt() {
    SparkSession forced =
        TestSpark.session(
            Map.of(
                "spark.sql.autoBroadcastJoinThreshold",
                "-1",
                "spark.sql.adaptive.coalescePartitions.enabled",
                "false",
                TunedKeys.FORCE_APPLY,
                "true"));
    Dataset<Row> dimension = spark.range(0, 100_000, 1, 2).toDF("k");
    Dataset<Row> salted =
        Tuned.saltedJoin(hotFacts(forced), forced.range(0, 100_000, 1, 2).toDF("k"), "k");
    List<Object> rows = new ArrayList<>();

    Report before = report(spark, () -> rows.add(digest(facts.join(dimension, "k"))));
    Report after = live(forced, () -> rows.add(digest(salted)));

    Finding skew = compared("skew", before, after, PlantedSkewTest::largestShuffleRead);
    assertThat(rows.get(1)).isEqualTo(rows.get(0));
    assertThat(skew.evidence()).contains("join on k", "under the 256 MB");
    assertThat(skew.remedy()).contains("Tuned.saltedJoin", "skewJoin rule");
    assertThat(after.queries().stream().flatMap(query -> query.decisions().stream())).isNotEmpty();
  }

  @Test
  void windowOverNullKeysKeepsThemWhenItsRemedyIsFollowed() {
    Dataset<Row> nulls = facts.selectExpr("id", "nullif(k, 0) k");
    Dataset<Row> totals = nulls.groupBy(col("k").as("key")).agg(sum("id").as("total"));
    Dataset<Row> joined =
        nulls.join(broadcast(totals), col("k").eqNullSafe(col("key"))).drop("key");

    Finding skew =
        followed(
            "skew",
            nulls.withColumn("total", sum("id").over(Window.partitionBy("k"))),
            joined,
            PlantedSkewTest::largestShuffleRead);

    assertThat(skew.evidence()).contains("window over k", "cannot split a window");
    assertThat(skew.remedy()).contains("eqNullSafe").doesNotContain("skewJoin", "saltedJoin");
  }

  @Test
  void windowIsNamedEvenWhenAqeMergesItIntoOneTask() {
    SparkSession merging = TestSpark.session();
    Dataset<Row> ranked =
        hotFacts(merging)
            .withColumn("rank", row_number().over(Window.partitionBy("k").orderBy("id")));

    Report before = live(merging, () -> run(ranked));
    Report after = live(merging, () -> run(ranked.where("rank <= 3")));

    assertThat(compared("skew", before, after, SHUFFLED).evidence()).contains("window over k");
  }

  @Test
  void collectListIsNamed() {
    Finding skew =
        followed(
            "skew",
            facts.groupBy("k").agg(size(collect_list("id"))),
            facts.groupBy("k").count(),
            PlantedSkewTest::largestShuffleRead);

    assertThat(skew.evidence()).contains("aggregate (collect_list) by k");
    assertThat(skew.remedy()).contains("shrinks its input");
    assertThat(skew.toString()).doesNotContain("skewJoin", "saltedJoin");
  }

  @Test
  void write(@TempDir Path folder) {
    Report before =
        report(spark, () -> facts.repartition(col("k")).write().parquet(folder + "/plain"));
    Report after = live(spark, () -> Tuned.write(facts).parquet(folder + "/sized"));

    assertThat(only("skew", before).evidence()).contains("write by k");
    assertThat(only("skew", before).remedy()).contains("Tuned.write");
    assertThat(after.findings()).isEmpty();
    assertThat(digest(spark.read().parquet(folder + "/sized"))).isEqualTo(digest(facts));
  }
}
