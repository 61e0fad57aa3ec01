package dev.tuned.integration;

import dev.tuned.Tuned;
import dev.tuned.cache.CacheScope;
import dev.tuned.delta.TunedDelta;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.datasources.LogicalRelation;

/**
 * Tells how many more requests {@code s3a} makes with Tuned than without, over tables of many
 * files. Tuned remembers what it has measured, so a request for each file would show in the first
 * step that needs it. It runs in local mode, where the tasks' requests count too.
 */
public final class Requests {
  static final String EXTRA = "extra requests: ";
  static final long FILE_ROWS = 4_000;

  private static final String JOIN = "FROM sales JOIN customers USING (customer_id)";
  private static final String AGGREGATE = "SELECT region, sum(amount) " + JOIN + " GROUP BY region";
  private static final List<String> COUNTERS =
      List.of(
          "action_http_get_request",
          "object_metadata_request",
          "object_list_request",
          "object_continue_list_request",
          "object_put_request",
          "object_copy_requests",
          "object_delete_request",
          "object_bulk_delete_request");

  private final SparkSession spark = TunedDelta.session().getOrCreate();
  private final String root;
  private final int files;
  private final FileSystem s3;

  private Requests(String root, int files) throws IOException {
    this.root = root;
    this.files = files;
    s3 = new Path(root).getFileSystem(spark.sparkContext().hadoopConfiguration());
  }

  public static void main(String[] arguments) throws IOException {
    new Requests(arguments[0], Integer.parseInt(arguments[1])).run();
  }

  private void run() throws IOException {
    spark.conf().set("spark.tuned.enabled", false);
    spark.conf().set("spark.sql.autoBroadcastJoinThreshold", -1);
    Facts.customers(spark).write().parquet(root + "customers");
    spark.read().parquet(root + "customers").createOrReplaceTempView("customers");
    spark
        .range(0, FILE_ROWS, 1, 1)
        .selectExpr("id % 1000 AS customer_id", "id % 7 AS amount", "'shop ' || id % 9 AS shop")
        .write()
        .parquet(root + "seed");
    Stored stored = new Stored(spark.sparkContext().hadoopConfiguration());
    byte[] seed = stored.bytes(stored.files(root + "seed").iterator().next());
    upload(seed, file -> "parquet/day=" + file + "/sales.parquet");
    upload(seed, file -> "delta/" + file + ".parquet");
    spark.sql("CONVERT TO DELTA parquet.`" + root + "delta` NO STATISTICS");

    Dataset<Row> parquet = spark.read().parquet(root + "parquet");
    count("parquet", parquet);
    count("delta", spark.read().format("delta").load(root + "delta"));
    countCache(parquet);
    spark.stop();
  }

  private void upload(byte[] content, IntFunction<String> name) {
    IntStream.range(0, files)
        .parallel()
        .forEach(
            file -> {
              try (OutputStream output = s3.create(new Path(root + name.apply(file)))) {
                output.write(content);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
  }

  private void count(String format, Dataset<Row> sales) {
    sales.createOrReplaceTempView("sales");
    compare(format + " join", () -> plan("SELECT * " + JOIN));
    compare(format + " aggregate", () -> plan(AGGREGATE));

    List<String> outputs = new ArrayList<>();
    compare(
        format + " write",
        () -> {
          String output = root + format + "-written/" + outputs.size();
          outputs.add(output);
          Tuned.write(sales.drop("day")).format(format).save(output);
        });
    Stream<Row> digests =
        outputs.stream().map(spark.read().format(format)::load).map(Facts::digest);
    Facts.tell("same " + format + " rows", digests.distinct().count() == 1);

    Facts.tell(
        EXTRA + format + " estimate",
        requests(
            () -> Facts.tell(format + " rows", Tuned.estimateSize(sales).rows().orElseThrow())));
  }

  /** Before a copy serves a query, its files must be found unchanged. */
  private void countCache(Dataset<Row> sales) throws IOException {
    Dataset<Row> shared = sales.groupBy("shop").sum("amount");
    try (CacheScope scope = Tuned.cache(shared).uses(9).open()) {
      shared.orderBy("shop").collectAsList();
      Facts.tell("stored", scope.decision().stores());
      Facts.tell(EXTRA + "cached query", requests(() -> shared.orderBy("shop").collectAsList()));
      Facts.tell("served", isServed(shared));
      s3.delete(new Path(root + "parquet/day=7/sales.parquet"), false);
      Facts.tell("served once a file is gone", isServed(shared));
    }
  }

  private static boolean isServed(Dataset<Row> shared) {
    LogicalPlan plan = shared.orderBy("shop").queryExecution().optimizedPlan();
    return !(plan.collectLeaves().head() instanceof LogicalRelation);
  }

  private void plan(String sql) {
    spark.sql(sql).queryExecution().executedPlan();
  }

  private void compare(String name, Runnable step) {
    long plain = plain(step);
    Facts.tell("plain " + name, plain);
    for (boolean forced : List.of(false, true)) {
      spark.conf().set("spark.tuned.rules.forceApply", forced);
      Facts.tell(EXTRA + name + (forced ? ", forced" : ""), requests(step) - plain);
    }
    spark.conf().unset("spark.tuned.rules.forceApply");
  }

  private long plain(Runnable step) {
    spark.conf().set("spark.tuned.enabled", false);
    long requests = requests(step);
    spark.conf().set("spark.tuned.enabled", true);
    return requests;
  }

  private long requests(Runnable step) {
    long before = requestsSoFar();
    step.run();
    return requestsSoFar() - before;
  }

  private long requestsSoFar() {
    return COUNTERS.stream().mapToLong(s3.getStorageStatistics()::getLong).sum();
  }
}
