package dev.tuned.internal.stats.sample;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import dev.tuned.internal.compat.Plans;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Samples the rows of any plan evenly, by running all of it. */
public final class Reservoir {
  private static final int MIN_ROWS_OF_A_TASK = 16;

  private Reservoir() {}

  /** Returns about so many rows of an optimized plan that ends in a projection. */
  public static Sample of(SparkSession spark, LogicalPlan plan, int rows) {
    RDD<InternalRow> all = Plans.rows(spark, plan);
    int each = Math.max(MIN_ROWS_OF_A_TASK, rows / Math.max(1, all.getNumPartitions()));
    Sample sample = new Sample();
    all.toJavaRDD()
        .mapPartitions(task -> List.of(pack(task, each)).iterator())
        .collect()
        .forEach(packed -> sample.add(packed, 1, plan.schema().size()));
    return sample;
  }

  private static byte[] pack(Iterator<InternalRow> rows, int size) {
    SplittableRandom random = new SplittableRandom(TaskContext.getPartitionId());
    List<byte[]> kept = new ArrayList<>();
    long seen = 0;
    while (rows.hasNext()) {
      UnsafeRow row = (UnsafeRow) rows.next();
      long place = seen < size ? seen : random.nextLong(seen + 1);
      if (seen++ < size) {
        kept.add(row.copy().getBytes());
      } else if (place < size) {
        kept.set((int) place, row.copy().getBytes());
      }
    }
    ByteArrayDataOutput packed = ByteStreams.newDataOutput();
    for (byte[] row : kept) {
      packed.writeInt(row.length);
      packed.write(row);
    }
    packed.writeInt(-1);
    packed.writeLong(kept.size());
    packed.writeDouble((double) seen);
    packed.writeLong(kept.size());
    packed.writeLong(kept.stream().mapToLong(row -> row.length).sum());
    return packed.toByteArray();
  }
}
