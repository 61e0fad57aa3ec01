package dev.tuned.internal.plan;

import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Plans;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.ReliableCheckpointRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** A Dataset's rows in files of {@link PackedRows}, which keep every type, name and order. */
public final class RowFiles {
  private static final String SNAPSHOT = "Tuned checkpoint";

  private RowFiles() {}

  /** Returns whether the RDD is a reader that {@link #snapshot} has made. */
  public static boolean isSnapshot(RDD<?> rdd) {
    return SNAPSHOT.equals(rdd.name());
  }

  /** Computes the Dataset once, writes one file for each partition, and returns their reader. */
  public static <T> Dataset<T> snapshot(Dataset<T> dataset, String directory) {
    Dataset<T> fresh = Plans.datasetLike(dataset, Plans.analyzed(dataset));
    QueryExecution query = fresh.queryExecution();
    StructType schema = fresh.schema();
    RDD<byte[]> files =
        SQLExecution.withNewExecutionId(
            query, Option.apply("checkpoint"), () -> write(query.toRdd(), schema, directory));
    int columns = schema.size();
    JavaRDD<InternalRow> rows =
        files
            .toJavaRDD()
            .mapPartitions(blocks -> PackedRows.unpack(blocks, columns))
            .setName(SNAPSHOT);
    return Plans.datasetLike(
        dataset, (LogicalPlan) Call.RDD_FROM_DATASET.onObject(rows.rdd(), fresh, false));
  }

  private static RDD<byte[]> write(RDD<InternalRow> rows, StructType schema, String directory) {
    RDD<byte[]> blocks = rows.toJavaRDD().mapPartitions(it -> PackedRows.pack(it, schema)).rdd();
    int defaultBlockSize = -1;
    return ReliableCheckpointRDD.writeRDDToCheckpointDirectory(
        blocks, directory, defaultBlockSize, blocks.elementClassTag());
  }
}
