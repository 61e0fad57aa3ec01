package dev.tuned.integration;

import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A job that knows nothing of Tuned, and tells how it ran. */
public final class Unchanged {
  private Unchanged() {}

  public static void main(String[] arguments) {
    SparkSession spark =
        SparkSession.builder().config("spark.sql.shuffle.partitions", 5).getOrCreate();
    String path = arguments[0] + "/amounts";
    spark.range(1000).selectExpr("cast(id AS decimal(15, 2)) AS amount").write().parquet(path);
    Dataset<Row> total = spark.read().parquet(path).selectExpr("sum(amount)");
    Facts.tell("total", total.collectAsList().get(0).getDecimal(0));
    String plan = total.queryExecution().executedPlan().toString();
    Facts.tell("rewritten", plan.contains("UnscaledValue"));
    Facts.tell("native", plan.contains("CometHashAggregate"));
    Facts.tell("partitions", spark.conf().get("spark.sql.shuffle.partitions"));
    Facts.tell("catalog", spark.conf().get("spark.sql.catalog.spark_catalog", "builtin"));
    Facts.tell("shuffled with", shuffle(spark));
    Facts.tell("application", spark.sparkContext().applicationId());
    spark.stop();
  }

  /** Shuffles the name of the driver's serializer, as a task receives it. */
  private static List<String> shuffle(SparkSession spark) {
    Serializer serializer = SparkEnv.get().serializer();
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(List.of(1, 2), 2)
        .map(number -> new StringBuilder(serializer.getClass().getSimpleName()))
        .repartition(1)
        .map(StringBuilder::toString)
        .distinct()
        .collect();
  }
}
