package dev.tuned.integration;

import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.join.JoinStrategy;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Loses an executor in each helper. It needs the {@link Saboteur} as a plugin. */
public final class ExecutorFaults {
  private ExecutorFaults() {}

  private record Parcel(int number, List<String> contents) implements Serializable {}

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
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    Broadcast<List<String>> contents = context.broadcast(List.of("book"));
    JavaPairRDD<Integer, Parcel> shuffled =
        context
            .parallelize(List.of(new Parcel(1, List.of()), new Parcel(2, List.of())), 2)
            .mapToPair(empty -> new Tuple2<>(0, new Parcel(empty.number(), contents.value())))
            .reduceByKey((one, other) -> new Parcel(one.number() + other.number(), one.contents()));
    Facts.tell("parcels", shuffled.values().collect());
    Facts.tell("shuffled with", SparkEnv.get().serializer().getClass().getSimpleName());
    Facts.tell(
        "in effect",
        Tuned.session().explain().setting("spark.serializer").orElseThrow().tookEffect());
  }
}
