package dev.tuned.samples.bench;

import static org.apache.spark.sql.functions.broadcast;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.concat_ws;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.expr;

import dev.tuned.Tuned;
import dev.tuned.samples.Lakehouse;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** A way to write each step of a job. The defaults are plain Spark. */
interface Style {
  default Dataset<Row> leftJoin(Dataset<Row> facts, Dataset<Row> dimension, String key) {
    return facts.join(dimension, new String[] {key}, "left");
  }

  /** Runs the writes of the consumers, which all read the shared Dataset. */
  default void sharing(Dataset<Row> shared, List<Dataset<Row>> consumers, Runnable writes) {
    writes.run();
  }

  default void writeSummary(Dataset<Row> rows, String path) {
    rows.write().parquet(path);
  }

  default void append(Dataset<Row> rows, String format, String partition, String path) {
    rows.write().format(format).mode("append").partitionBy(partition).save(path);
  }

  default void zOrder(SparkSession spark, String path, String column, String changed) {
    spark.sql("OPTIMIZE delta.`" + path + "` ZORDER BY (" + column + ")");
  }

  /** Adds one new partition to a Delta table, and leaves the table Z-ordered. */
  default void appendInZOrder(
      Dataset<Row> rows, String partition, String path, String column, String changed) {
    append(rows, "delta", partition, path);
    zOrder(rows.sparkSession(), path, column, changed);
  }

  /** Merges changes whose orders all lie in the partitions that meet the condition. */
  default void merge(Lakehouse house, Dataset<Row> changes, String changed) {
    house.merge(changes, "true");
  }

  /** Compacts and vacuums a Delta table, of which only some partitions have changed. */
  default void maintain(SparkSession spark, String path, String changed) {
    spark.sql("OPTIMIZE delta.`" + path + "`");
    spark.sql("VACUUM delta.`" + path + "`");
  }

  final class Plain implements Style {}

  /** Random salt, {@code cache()}, {@code repartition(200)} and a full Z-order. */
  final class Textbook implements Style {
    static Dataset<Row> salted(
        Dataset<Row> facts, Dataset<Row> dimension, String key, String type) {
      Dataset<Row> copies =
          dimension
              .withColumn("salt", explode(expr("sequence(0, 9)")))
              .withColumn("salted", concat_ws("_", col(key), col("salt")))
              .drop(key, "salt");
      return facts
          .withColumn("salted", concat_ws("_", col(key), expr("floor(rand() * 10)")))
          .join(copies, new String[] {"salted"}, type)
          .select(
              Stream.of(facts.join(dimension, key).columns())
                  .map(functions::col)
                  .toArray(Column[]::new));
    }

    @Override
    public Dataset<Row> leftJoin(Dataset<Row> facts, Dataset<Row> dimension, String key) {
      return salted(facts, dimension, key, "left");
    }

    @Override
    public void sharing(Dataset<Row> shared, List<Dataset<Row>> consumers, Runnable writes) {
      shared.cache();
      writes.run();
      shared.unpersist(true);
    }

    @Override
    public void append(Dataset<Row> rows, String format, String partition, String path) {
      Style.super.append(rows.repartition(200), format, partition, path);
    }
  }

  /**
   * Knows that the dimension fits a broadcast, that no cache or shuffle pays, and which partitions
   * changed.
   */
  final class Expert implements Style {
    @Override
    public Dataset<Row> leftJoin(Dataset<Row> facts, Dataset<Row> dimension, String key) {
      return Style.super.leftJoin(facts, broadcast(dimension), key);
    }

    @Override
    public void merge(Lakehouse house, Dataset<Row> changes, String changed) {
      house.merge(changes, "t." + changed);
    }

    @Override
    public void maintain(SparkSession spark, String path, String changed) {
      spark.sql("OPTIMIZE delta.`" + path + "` WHERE " + changed);
      spark.sql("VACUUM delta.`" + path + "`");
    }

    @Override
    public void zOrder(SparkSession spark, String path, String column, String changed) {
      spark.sql("OPTIMIZE delta.`" + path + "` WHERE " + changed + " ZORDER BY (" + column + ")");
    }
  }

  final class WithTuned implements Style {
    @Override
    public Dataset<Row> leftJoin(Dataset<Row> facts, Dataset<Row> dimension, String key) {
      return Tuned.saltedJoin(facts, dimension, new String[] {key}, "left");
    }

    @Override
    @SuppressWarnings("try")
    public void sharing(Dataset<Row> shared, List<Dataset<Row>> consumers, Runnable writes) {
      try (var cache = Tuned.cacheIfReused(shared, consumers.toArray(Dataset<?>[]::new))) {
        writes.run();
      }
    }

    @Override
    public void maintain(SparkSession spark, String path, String changed) {
      Lakehouse.maintain(spark, path);
    }

    @Override
    public void writeSummary(Dataset<Row> rows, String path) {
      Tuned.write(rows).parquet(path);
    }

    @Override
    public void append(Dataset<Row> rows, String format, String partition, String path) {
      Tuned.write(rows).format(format).mode("append").partitionBy(partition).save(path);
    }

    @Override
    public void appendInZOrder(
        Dataset<Row> rows, String partition, String path, String column, String changed) {
      Tuned.write(rows)
          .format("delta")
          .mode("append")
          .partitionBy(partition)
          .zOrderBy(column)
          .save(path);
    }
  }
}
