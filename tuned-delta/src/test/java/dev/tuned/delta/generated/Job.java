package dev.tuned.delta.generated;

import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.SparkSession;

/** One job, as it is written for plain Spark and for Tuned. It has an outcome for each action. */
record Job(
    String text,
    Function<SparkSession, List<Outcome>> plain,
    Function<SparkSession, List<Outcome>> tuned) {

  /** Returns the job that collects the one query in plain Spark, and the other with Tuned. */
  static Job of(Query plain, Query tuned) {
    return new Job(
        tuned.text(), spark -> List.of(plain.run(spark)), spark -> List.of(tuned.run(spark)));
  }
}
