package dev.tuned.integration;

import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.join.JoinStrategy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Loses an executor in each helper. It needs the {@link Saboteur} as a plugin. */
public final class ExecutorFaults {
  private ExecutorFaults() {}

  private record Parcel(int number, List<String> contents) {}

  public static void main(String[] arguments) {
    Path folder = Path.of(arguments[0]);
    SparkSession spark = Tuned.session().getOrCreate();
    tellSettings(spark);
    Dataset<Row> orders = Facts.orders(spark);

    for (JoinStrategy strategy : List.of(JoinStrategy.SALT, JoinStrategy.ISOLATE)) {
      Dataset<Row> joined =
          Tuned.join(orders, Facts.customers(spark))
              .on("customer_id")
              .strategy(strategy)
              .plan()
              .dataset();
      survive(spark, folder, strategy.name(), joined.write()::parquet);
    }

    Dataset<Row> costly =
        orders.withColumn("digest", expr("sha2(sha2(receipt, 512), 256)")).select("id", "digest");
    try (CacheScope scope = Tuned.cache(costly).uses(9).open()) {
      costly.count();
      survive(spark, folder, "cache", costly.write()::parquet);
      Facts.tell("stored", scope.decision().stores());
    }

    survive(
        spark,
        folder,
        "write",
        path -> Tuned.write(orders).targetFileSize("400KB").partitionBy("year").parquet(path));
    spark.stop();
  }

  private static void survive(
      SparkSession spark, Path folder, String name, Consumer<String> write) {
    String path = folder.resolve(name).toString();
    Path marker = folder.resolve(name + "-killed");
    Saboteur.during(spark, marker, () -> write.accept(path));
    Facts.tell(name + " killed", Files.exists(marker));
    Facts.tellIds(name, spark.read().parquet(path));
  }

  private static void tellSettings(SparkSession spark) {
    Facts.tell("partitions", spark.conf().get("spark.sql.shuffle.partitions"));
    Facts.tell("codec", spark.conf().get("spark.io.compression.codec"));
    JavaRDD<Parcel> shuffled =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(List.of(1, 2), 2)
            .map(
                number ->
                    new Parcel(
                        number, List.of(SparkEnv.get().serializer().getClass().getSimpleName())))
            .repartition(1);
    Facts.tell("shuffled with", shuffled.collect().get(0).contents());
  }
}
