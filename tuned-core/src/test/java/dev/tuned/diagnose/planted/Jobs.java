package dev.tuned.diagnose.planted;

import static org.apache.spark.sql.functions.expr;
import static org.apache.spark.sql.functions.udf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tuned.Tuned;
import dev.tuned.diagnose.Diagnosis;
import dev.tuned.diagnose.Finding;
import dev.tuned.diagnose.Report;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/**
 * What the planted jobs share. They live in a package of their own so that their lines count as
 * user code. Slow work is a sleep, which lasts at least as long on any machine.
 */
final class Jobs {
  private Jobs() {}

  static Report report(SparkSession spark, Runnable job) {
    try (Diagnosis diagnosis = Tuned.diagnose(spark)) {
      job.run();
      Report report = diagnosis.report();
      assertThat(report.gaps()).isEmpty();
      return report;
    }
  }

  /** Returns the one finding of the rule that the job draws. */
  static Finding drawn(String rule, SparkSession spark, Runnable job) {
    Report report = report(spark, job);
    assertThat(report.findings(rule)).as("%s", report).hasSize(1);
    Finding finding = report.findings(rule).get(0);
    assertThat(finding.codeLine()).matches("\\w+\\.java:\\d+");
    return finding;
  }

  static void cleared(String rule, SparkSession spark, Runnable job) {
    Report report = report(spark, job);
    assertThat(report.stages()).isNotEmpty();
    assertThat(report.findings(rule)).isEmpty();
  }

  static void run(Dataset<?> dataset) {
    dataset.write().format("noop").mode("overwrite").save();
  }

  /** Returns ids 0 to 99,999 in 10 partitions, nine in ten of them with a {@code k} of 0. */
  static Dataset<Row> hotFacts(SparkSession spark) {
    return spark.range(0, 100_000, 1, 10).withColumn("k", expr("if(id % 10 = 9, id, 0)"));
  }

  /** Passes an id through, taking about a second for each 100,000. */
  static Column slowly(Column id) {
    return udf((UDF1<Long, Long>) Jobs::slowly, DataTypes.LongType).asNondeterministic().apply(id);
  }

  static long slowly(long id) throws InterruptedException {
    if (id % 1_000 == 0) {
      Thread.sleep(11);
    }
    return id;
  }
}
