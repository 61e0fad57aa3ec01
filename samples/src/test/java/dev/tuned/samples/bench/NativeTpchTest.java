package dev.tuned.samples.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tuned.Tuned;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.util.QueryExecutionListener;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The guards of the native engine take no part of TPC-H from it. */
@Tag("slow")
class NativeTpchTest {
  /** Spark's operators and scans, as opposed to those whose names start with Comet. */
  private static final String SPARKS_OPERATOR =
      "(?<!\\w)(FileScan|Filter|Project|Sort|Exchange|HashAggregate|\\w*(?<!Comet\\w{0,20})Join) ";

  @Test
  void everyQueryStaysNative(@TempDir Path data) throws TimeoutException {
    SparkSession spark =
        Tuned.session().config("spark.sql.shuffle.partitions", "2").nativeEngine().getOrCreate();
    try {
      assumeTrue(spark.conf().contains("spark.plugins"), "Comet has no library for this platform");
      new TpchSuite().generate(spark, data, 0.01);
      TpchSuite.register(spark, data);
      List<String> plans = plansRunIn(spark);

      for (int number = 1; number <= 22; number++) {
        TpchSuite.run(spark, number);
        spark.sparkContext().listenerBus().waitUntilEmpty();

        assertThat(plans.get(plans.size() - 1))
            .as("q" + number)
            .contains("CometNativeScan")
            .doesNotContainPattern(SPARKS_OPERATOR);
      }
    } finally {
      spark.stop();
    }
  }

  private static List<String> plansRunIn(SparkSession spark) {
    List<String> plans = new CopyOnWriteArrayList<>();
    spark
        .listenerManager()
        .register(
            new QueryExecutionListener() {
              @Override
              public void onSuccess(String action, QueryExecution query, long nanos) {
                // An input that proved empty prints the logical plan that it replaced.
                String plan = query.executedPlan().toString();
                plans.add(plan.replaceAll("(?s)EmptyRelation.*?== Initial Plan ==", ""));
              }

              @Override
              public void onFailure(String action, QueryExecution query, Exception failure) {}
            });
    return plans;
  }
}
