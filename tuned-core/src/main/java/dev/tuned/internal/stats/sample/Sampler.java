package dev.tuned.internal.stats.sample;

import com.google.common.io.ByteArrayDataOutput;
import com.google.common.io.ByteStreams;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Field;
import dev.tuned.internal.compat.Getter;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.optimizer.BuildLeft$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec;
import org.jspecify.annotations.Nullable;

/**
 * Runs a row-by-row plan over a few slices of its source, in one job. The budget bounds the rows
 * that go in, so a filter that passes nothing costs no more than one that passes all.
 */
public final class Sampler implements Serializable {
  private static final long serialVersionUID = 1;

  /** A plan that multiplies or widens its rows is cut short at these, for each slice. */
  private static final int MOST_OUTPUT_ROWS = 1 << 20;

  private static final int MOST_OUTPUT_BYTES = 16 << 20;

  private final RDD<InternalRow> source;
  private final Slice[] slices;
  private final Budget each;

  /** Each task has its own copy of this object, shared by the two ends of its pipeline. */
  private transient @Nullable SliceReader reader;

  private Sampler(SampledSource source, List<Weighted<Slice>> slices, Budget budget) {
    this.source = source.rdd();
    this.slices = slices.stream().map(Weighted::item).toArray(Slice[]::new);
    this.each = budget.forOneOf(slices.size(), source.storage());
  }

  public static Sample sample(
      SparkSession spark, SparkPlan plan, SampledSource source, Budget budget) {
    Sample sample = new Sample();
    List<Weighted<Slice>> slices = source.slices(budget.slices());
    if (!slices.isEmpty()) {
      List<byte[]> packed = new Sampler(source, slices, budget).run(spark, plan);
      int columns = Getter.OUTPUT.of(plan).size();
      for (int index = 0; index < slices.size(); index++) {
        if (packed.get(index).length == 0) {
          throw new IllegalStateException("The plan fails on a sampled row");
        }
        sample.add(packed.get(index), slices.get(index).weight(), columns);
      }
    }
    return sample;
  }

  private List<byte[]> run(SparkSession spark, SparkPlan plan) {
    // Only numbers and bytes cross the wire, so the session's serializer needs to know no class.
    RDD<InternalRow> input =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.range(0, slices.length).boxed().toList(), slices.length)
            .flatMap(this::open)
            .rdd();
    return overInput(plan, input).execute().toJavaRDD().mapPartitions(this::pack).collect();
  }

  private static SparkPlan overInput(SparkPlan node, RDD<InternalRow> input) {
    if (Plans.children(node).isEmpty()) {
      return CaseClass.RDD_SCAN_EXEC.create(Scala.seq(Getter.OUTPUT.of(node)), input, "Sample");
    }
    if (!(node instanceof BroadcastHashJoinExec join)) {
      return node.mapChildren(child -> overInput(child, input));
    }
    SparkPlan streamed = streamedChild(join);
    Field side = join.buildSide().equals(BuildLeft$.MODULE$) ? Field.RIGHT : Field.LEFT;
    SparkPlan withBroadcast =
        CaseClass.ENSURE_REQUIREMENTS
            .create()
            .apply(side.replaceIn(join, overInput(streamed, input)));
    return CaseClass.APPLY_COLUMNAR_RULES_AND_INSERT_TRANSITIONS
        .create(Scala.seq(List.of()), false)
        .apply(withBroadcast);
  }

  /** Returns the source that is sampled. Any other is a small table that is read whole. */
  public static SparkPlan streamedLeaf(SparkPlan plan) {
    return Plans.children(plan).isEmpty() ? plan : streamedLeaf(streamedChild(plan));
  }

  private static SparkPlan streamedChild(SparkPlan node) {
    boolean onTheRight =
        node instanceof BroadcastHashJoinExec join && join.buildSide().equals(BuildLeft$.MODULE$);
    return Plans.children(node).get(onTheRight ? 1 : 0);
  }

  private Iterator<InternalRow> open(int index) {
    reader = new SliceReader(source, slices[index], each.readRows(), each.keptRows());
    return reader;
  }

  private Iterator<byte[]> pack(Iterator<InternalRow> output) {
    try {
      return List.of(measure(output)).iterator();
    } catch (RuntimeException e) {
      // The real query may never meet this row. If it does, it reports the failure itself.
      return List.of(new byte[0]).iterator();
    }
  }

  private byte[] measure(Iterator<InternalRow> output) {
    ByteArrayDataOutput packed = ByteStreams.newDataOutput();
    long rows = 0;
    long bytes = 0;
    while (rows < MOST_OUTPUT_ROWS && bytes < MOST_OUTPUT_BYTES && output.hasNext()) {
      UnsafeRow row = (UnsafeRow) output.next();
      rows++;
      bytes += row.getSizeInBytes();
      if (bytes <= each.collectedBytes()) {
        packed.writeInt(row.getSizeInBytes());
        packed.write(row.getBytes());
      }
    }
    SliceReader input = Objects.requireNonNull(reader);
    packed.writeInt(-1);
    packed.writeLong(input.kept());
    packed.writeDouble(input.finish());
    packed.writeLong(rows);
    packed.writeLong(bytes);
    return packed.toByteArray();
  }
}
