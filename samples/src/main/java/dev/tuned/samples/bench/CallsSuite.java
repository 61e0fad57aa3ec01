package dev.tuned.samples.bench;

import static org.apache.spark.sql.functions.desc;
import static org.apache.spark.sql.functions.spark_partition_id;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import dev.tuned.delta.TunedTable;
import java.io.File;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The calls that have no benchmark of their own, each against Spark's or Delta's nearest. */
final class CallsSuite implements Suite {
  private static final Map<String, String> FEW_TASKS =
      Map.of(
          "spark.databricks.delta.snapshotPartitions", "2",
          "spark.sql.shuffle.partitions", "4",
          "spark.sql.sources.parallelPartitionDiscovery.parallelism", "4");

  @Override
  public boolean usesDelta() {
    return true;
  }

  @Override
  public void generate(SparkSession spark, Path data, double scale) {
    spark
        .range((long) (10_000_000 * scale))
        .selectExpr(
            "if(pmod(hash(id), 10) < 8, 0, pmod(hash(id, 1), 1000000)) AS k",
            "id",
            "date_add(date'2024-01-01', int(id % 365)) AS day",
            "pmod(hash(id, 2), 100000) / 100 AS amount",
            "concat('item ', pmod(hash(id, 3), 5000)) AS item")
        .write()
        .parquet(data + "/facts");
    generateTable(spark, data, (int) (500 * scale));
  }

  /** Writes a Delta table of some of the facts: so many files in use, and as many expired. */
  static void generateTable(SparkSession spark, Path data, int files) {
    int rowsPerFile = 100;
    Dataset<Row> rows = spark.read().parquet(data + "/facts").limit(files * rowsPerFile);
    for (int version = 0; version < 2; version++) {
      rows.write()
          .format("delta")
          .mode("overwrite")
          .option("maxRecordsPerFile", rowsPerFile)
          .option("delta.deletedFileRetentionDuration", "interval 1 second")
          .save(data + "/table");
    }
  }

  @Override
  public List<Case> cases(Path data, Path scratch, double scale) {
    return Stream.concat(
            onFacts(data, scratch.resolve("checkpoints")).stream(),
            onTable(data.resolve("table"), scratch.resolve("table")).stream())
        .toList();
  }

  private static List<Case> onFacts(Path data, Path folder) {
    BiFunction<String, Function<Dataset<Row>, Object>, Arm> arm =
        (name, call) ->
            new Arm(
                name,
                Engine.PLAIN,
                spark -> Folders.delete(folder),
                spark -> answer(call.apply(spark.read().parquet(data + "/facts"))));
    return List.of(
        new Case(
            "checkpoint",
            List.of(
                arm.apply("Dataset.checkpoint", rows -> sparksCheckpoint(rows, folder)),
                arm.apply("Parquet by hand", rows -> throughParquet(rows, folder)),
                arm.apply("Tuned", rows -> tunedCheckpoint(rows, folder)).withHelpers())),
        new Case(
            "skew of a key",
            List.of(
                arm.apply("by hand", rows -> largest(rows.groupBy("k").count())),
                arm.apply("Tuned", rows -> Tuned.skew(rows, "k").hottestKeys().get(0).rows())
                    .withHelpers())),
        new Case(
            "skew of partitions",
            List.of(
                arm.apply("by hand", rows -> largest(rows.groupBy(spark_partition_id()).count())),
                arm.apply("Tuned", rows -> Collections.max(Tuned.skew(rows).partitionRows()))
                    .withHelpers())),
        new Case(
            "check",
            List.of(
                arm.apply("planning", rows -> plan(rows, it -> it.queryExecution().executedPlan())),
                arm.apply("Tuned", rows -> plan(rows, Tuned::check)).withHelpers())));
  }

  private static List<Case> onTable(Path original, Path table) {
    String name = " delta.`" + table + "`";
    Function<SparkSession, TunedTable> tuned = spark -> TunedDelta.forPath(spark, table.toString());
    Function<SparkSession, Answer> describe =
        spark -> answer(spark.sql("DESCRIBE DETAIL" + name).first().getAs("numFiles"));
    Function<SparkSession, Answer> vacuum =
        spark -> {
          spark.sql("VACUUM" + name);
          return filesLeft(table);
        };
    BiFunction<String, Function<SparkSession, Answer>, Arm> arm =
        (label, call) -> Arm.onCopy(label, original, table, call);
    return List.of(
        new Case(
            "health",
            List.of(
                arm.apply("Delta's", describe),
                arm.apply("Delta's, few tasks", describe).with(FEW_TASKS),
                arm.apply("Tuned", tuned.andThen(it -> answer(it.health().files().files())))
                    .withHelpers())),
        new Case(
            "vacuum",
            List.of(
                arm.apply("Delta's", vacuum),
                arm.apply("Delta's, few tasks", vacuum).with(FEW_TASKS),
                arm.apply(
                        "Tuned",
                        tuned
                            .andThen(it -> it.vacuum().execute())
                            .andThen(done -> filesLeft(table)))
                    .withHelpers())));
  }

  private static Answer answer(Object value) {
    return value::toString;
  }

  private static String sparksCheckpoint(Dataset<Row> rows, Path folder) {
    rows.sparkSession().sparkContext().setCheckpointDir(folder.toString());
    return Answers.checksum(rows.checkpoint());
  }

  private static String throughParquet(Dataset<Row> rows, Path folder) {
    rows.write().parquet(folder.toString());
    return Answers.checksum(rows.sparkSession().read().parquet(folder.toString()));
  }

  private static String tunedCheckpoint(Dataset<Row> rows, Path folder) {
    try (var checkpoint = Tuned.checkpoint(rows, folder.toString())) {
      return Answers.checksum(checkpoint.dataset());
    }
  }

  private static long largest(Dataset<Row> counts) {
    return counts.sort(desc("count")).takeAsList(10).get(0).<Long>getAs("count");
  }

  /** Looks at a join of the rows to their own counts. It is not run, so there is no answer. */
  private static String plan(Dataset<Row> rows, Consumer<Dataset<Row>> look) {
    look.accept(rows.join(rows.groupBy("k").count(), "k"));
    return "";
  }

  private static Answer filesLeft(Path table) {
    return () ->
        "" + Folders.parquetFiles(table).stream().map(File::getName).sorted().toList().hashCode();
  }
}
