package dev.tuned.samples.bench;

import static org.apache.spark.sql.functions.desc;
import static org.apache.spark.sql.functions.spark_partition_id;

import dev.tuned.Tuned;
import dev.tuned.delta.TunedDelta;
import java.io.File;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.delta.DeltaLog;

/** The calls that have no benchmark of their own, each against Spark's or Delta's nearest. */
final class CallsSuite implements Suite {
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
    Path folder = scratch.resolve("checkpoints");
    Path original = data.resolve("table");
    Path table = scratch.resolve("table");
    Start facts = (name, call) -> onFacts(name, data, folder, call);
    return List.of(
        new Case(
            "checkpoint",
            List.of(
                facts.arm("Dataset.checkpoint", rows -> sparksCheckpoint(rows, folder)),
                facts.arm("Parquet by hand", rows -> throughParquet(rows, folder)),
                facts.arm("Tuned", rows -> tunedCheckpoint(rows, folder)))),
        new Case(
            "skew of a key",
            List.of(
                facts.arm("by hand", rows -> largest(rows.groupBy("k").count())),
                facts.arm("Tuned", rows -> Tuned.skew(rows, "k").hottestKeys().get(0).rows()))),
        new Case(
            "skew of partitions",
            List.of(
                facts.arm("by hand", rows -> largest(rows.groupBy(spark_partition_id()).count())),
                facts.arm(
                    "Tuned",
                    rows ->
                        Tuned.skew(rows).partitionRows().stream()
                            .max(Comparator.naturalOrder())
                            .orElseThrow()))),
        new Case(
            "check",
            List.of(
                facts.arm("planning", rows -> plan(rows, it -> it.queryExecution().executedPlan())),
                facts.arm("Tuned", rows -> plan(rows, Tuned::check)))),
        new Case(
            "health",
            List.of(
                onTable("DESCRIBE DETAIL", original, table, spark -> describedFiles(spark, table)),
                onTable(
                    "Tuned",
                    original,
                    table,
                    spark ->
                        answer(
                            TunedDelta.forPath(spark, table.toString())
                                .health()
                                .files()
                                .files())))),
        new Case(
            "vacuum",
            List.of(
                onTable(
                    "Delta's VACUUM",
                    original,
                    table,
                    spark -> {
                      spark.sql("VACUUM delta.`" + table + "`");
                      return filesLeft(table);
                    }),
                onTable(
                    "Tuned",
                    original,
                    table,
                    spark -> {
                      TunedDelta.forPath(spark, table.toString()).vacuum().execute();
                      return filesLeft(table);
                    }))));
  }

  private interface Start {
    Arm arm(String name, Function<Dataset<Row>, Object> call);
  }

  private static Arm onFacts(
      String name, Path data, Path folder, Function<Dataset<Row>, Object> call) {
    return new Arm(
        name,
        Engine.PLAIN,
        spark -> Folders.delete(folder),
        spark -> answer(call.apply(spark.read().parquet(data + "/facts"))));
  }

  /** Each run has a fresh copy of the table, whose log Delta has not read yet. */
  static Arm onTable(String name, Path original, Path table, Function<SparkSession, Answer> call) {
    return new Arm(
        name,
        Engine.PLAIN,
        spark -> {
          DeltaLog.clearCache();
          Folders.copy(original, table);
        },
        call);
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

  private static Answer describedFiles(SparkSession spark, Path table) {
    return answer(spark.sql("DESCRIBE DETAIL delta.`" + table + "`").first().getAs("numFiles"));
  }

  private static Answer filesLeft(Path table) {
    return () ->
        "" + Folders.parquetFiles(table).stream().map(File::getName).sorted().toList().hashCode();
  }
}
