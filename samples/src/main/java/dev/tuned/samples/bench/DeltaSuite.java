package dev.tuned.samples.bench;

import dev.tuned.delta.TunedDelta;
import dev.tuned.size.DataSize;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * A nightly Z-order of 30 days of orders. All arms run on Spark's default settings, each time on a
 * fresh copy of the table whose log Delta has not read yet.
 */
final class DeltaSuite implements Suite {
  private static final long ROWS = 4_500_000;
  private static final int DAYS = 30;
  private static final int LATE_DAY = 17;

  private static final String VECTORED_READS = "parquet.hadoop.vectored.io.enabled";
  private static final String UNORDERED = "unordered";
  private static final String UNCHANGED = "unchanged";
  private static final String CHANGED = "changed";

  @Override
  public boolean usesDelta() {
    return true;
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    long rows = Math.round(ROWS * scale);
    append(orders(spark, 0, rows, "id % " + DAYS), data.resolve(UNORDERED));
    Folders.copy(data.resolve(UNORDERED), data.resolve(CHANGED));
    tuned(spark, data.resolve(CHANGED));
    append(orders(spark, rows, rows + rows / DAYS / 20, "" + LATE_DAY), data.resolve(CHANGED));
    Folders.copy(data.resolve(CHANGED), data.resolve(UNCHANGED));
    tuned(spark, data.resolve(UNCHANGED));
  }

  /**
   * The changed and the unchanged table hold the same rows. Delta rewrites all of either, so its
   * run on the unchanged one is the baseline for both.
   */
  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    Start unordered = new Start(data.resolve(UNORDERED), scratch.resolve("table"), true);
    Start unchanged = new Start(data.resolve(UNCHANGED), scratch.resolve("table"), false);
    Start changed = new Start(data.resolve(CHANGED), scratch.resolve("table"), false);
    return List.of(
        new Case(
            "first run",
            List.of(
                unordered.arm("Delta's OPTIMIZE", DeltaSuite::whole),
                unordered.arm("Tuned", DeltaSuite::tuned).withHelpers())),
        new Case(
            "later run",
            List.of(
                unchanged.arm("Delta's OPTIMIZE", DeltaSuite::whole),
                changed.arm("one day changed: WHERE", DeltaSuite::lateDay),
                changed
                    .arm("one day changed: WHERE, fewer log tasks", DeltaSuite::lateDay)
                    .with(Map.of("spark.databricks.delta.snapshotPartitions", "2")),
                changed.arm("one day changed: Tuned", DeltaSuite::tuned).withHelpers(),
                unchanged.arm("nothing changed: Tuned", DeltaSuite::tuned).withHelpers())));
  }

  /** The table that an arm starts from, and where it puts its copy. */
  private record Start(Path original, Path table, boolean queried) {
    Arm arm(String name, BiConsumer<SparkSession, Path> work) {
      return Arm.onCopy(
          name,
          original,
          table,
          spark -> {
            work.accept(spark, table);
            return new Outcome(spark, table, queried);
          });
    }
  }

  private record Outcome(SparkSession spark, Path table, boolean queried) implements Answer {
    @Override
    public String digest() {
      return Answers.checksum(read());
    }

    @Override
    public String note() {
      String files = read().inputFiles().length + " files";
      if (!queried) {
        return files;
      }
      return String.join(
          "; ",
          files,
          "customers " + cost("customer_id BETWEEN 812000 AND 813000"),
          "products " + cost("product_id BETWEEN 41000 AND 41100"),
          "all rows " + cost("true"));
    }

    private Dataset<Row> read() {
      return spark.read().format("delta").load(table.toString());
    }

    /** Returns the bytes that tasks read for a query of every column, and the time it took. */
    private String cost(String filter) {
      LongAdder bytes = new LongAdder();
      SparkListener listener =
          new SparkListener() {
            @Override
            public void onTaskEnd(SparkListenerTaskEnd task) {
              bytes.add(task.taskMetrics().inputMetrics().bytesRead());
            }
          };
      spark.sparkContext().addSparkListener(listener);
      spark.conf().set(VECTORED_READS, false); // Task metrics do not count them.
      long start = System.nanoTime();
      Answers.checksum(read().filter(filter));
      double seconds = (System.nanoTime() - start) / 1e9;
      try {
        spark.sparkContext().listenerBus().waitUntilEmpty();
      } catch (TimeoutException e) {
        throw new IllegalStateException(e);
      }
      spark.sparkContext().removeSparkListener(listener);
      spark.conf().unset(VECTORED_READS);
      return String.format(Locale.ROOT, "%s in %.1f s", DataSize.ofBytes(bytes.sum()), seconds);
    }
  }

  private static void tuned(SparkSession spark, Path table) {
    TunedDelta.forPath(spark, table.toString())
        .optimize()
        .zOrderBy("customer_id", "product_id")
        .execute();
  }

  private static void whole(SparkSession spark, Path table) {
    optimize(spark, table, "");
  }

  private static void lateDay(SparkSession spark, Path table) {
    optimize(spark, table, "WHERE day = " + LATE_DAY);
  }

  private static void optimize(SparkSession spark, Path table, String where) {
    spark.sql("OPTIMIZE delta.`" + table + "` " + where + " ZORDER BY (customer_id, product_id)");
  }

  private static Dataset<Row> orders(SparkSession spark, long from, long until, String day) {
    return spark
        .range(from, until, 1, 4)
        .selectExpr(
            "id AS order_id",
            "int(" + day + ") AS day",
            "pmod(xxhash64(id, 1), 2000000) AS customer_id",
            "pmod(xxhash64(id, 2), 50000) AS product_id",
            "pmod(xxhash64(id, 3), 100000) / 100 AS amount",
            "md5(string(id)) AS session",
            "sha2(string(id), 256) AS receipt");
  }

  private static void append(Dataset<Row> orders, Path table) {
    orders.write().format("delta").mode("append").partitionBy("day").save(table.toString());
  }
}
