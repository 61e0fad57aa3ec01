package dev.tuned.internal.reuse.copy;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import dev.tuned.internal.compat.Call;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.plan.PackedRows;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.columnar.CachedBatch;
import org.apache.spark.sql.columnar.CachedBatchSerializer;
import org.apache.spark.sql.execution.columnar.DefaultCachedBatch;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.LongAccumulator;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.collection.Seq;

/**
 * Gives a cached relation the format of {@link PackedRows}. Blocks travel in Spark's own batch
 * class, so they need no more registering with Kryo than {@code cache()} does.
 *
 * <p>Each method that Spark calls is here twice, as {@code Seq} is another type under Scala 2.13.
 */
final class PackedSerializer implements CachedBatchSerializer {
  private static final long serialVersionUID = 1;

  private final LongAccumulator bytes;
  private final LongAccumulator packedPartitions;
  private final transient Runnable beforeFilling;
  private final transient BooleanSupplier beforeReading;
  private transient volatile @Nullable RDD<CachedBatch> unstored;
  private transient volatile int partitions = Integer.MAX_VALUE;

  /** The second hook returns false once stored blocks must be neither read nor added. */
  PackedSerializer(SparkContext context, Runnable beforeFilling, BooleanSupplier beforeReading) {
    this.bytes = context.longAccumulator();
    this.packedPartitions = context.longAccumulator();
    this.beforeFilling = beforeFilling;
    this.beforeReading = beforeReading;
  }

  long bytes() {
    return bytes.sum();
  }

  /** Returns whether every partition has been packed, so that Spark has counted all the rows. */
  boolean isComplete() {
    return packedPartitions.sum() >= partitions;
  }

  @Override
  public RDD<CachedBatch> convertInternalRowToCachedBatch(
      RDD<InternalRow> rows, Seq<Attribute> columns, StorageLevel level, SQLConf settings) {
    StructType schema = new StructType();
    for (Attribute column : Scala.list(columns, Attribute.class)) {
      schema = schema.add(column.name(), column.dataType(), column.nullable());
    }
    RDD<CachedBatch> packed = pack(rows.toJavaRDD(), schema, bytes, packedPartitions).rdd();
    unstored = packed;
    return new Announced<>(
        packed,
        () -> {
          partitions = packed.getNumPartitions();
          beforeFilling.run();
        });
  }

  public RDD<CachedBatch> convertInternalRowToCachedBatch(
      RDD<InternalRow> rows,
      scala.collection.immutable.Seq<Attribute> columns,
      StorageLevel level,
      SQLConf settings) {
    return convertInternalRowToCachedBatch(rows, (Seq<Attribute>) columns, level, settings);
  }

  @Override
  public RDD<InternalRow> convertCachedBatchToInternalRow(
      RDD<CachedBatch> batches, Seq<Attribute> stored, Seq<Attribute> selected, SQLConf settings) {
    RDD<CachedBatch> source =
        beforeReading.getAsBoolean() ? batches : Objects.requireNonNull(unstored);
    List<ExprId> ids = Scala.list(stored, Attribute.class).stream().map(Attribute::exprId).toList();
    BoundReference[] wanted =
        Scala.list(selected, Attribute.class).stream()
            .map(it -> new BoundReference(ids.indexOf(it.exprId()), it.dataType(), true))
            .toArray(BoundReference[]::new);
    int width = ids.size();
    return source.toJavaRDD().mapPartitions(blocks -> unpack(blocks, width, wanted)).rdd();
  }

  public RDD<InternalRow> convertCachedBatchToInternalRow(
      RDD<CachedBatch> batches,
      scala.collection.immutable.Seq<Attribute> stored,
      scala.collection.immutable.Seq<Attribute> selected,
      SQLConf settings) {
    return convertCachedBatchToInternalRow(batches, (Seq<Attribute>) stored, selected, settings);
  }

  @Override
  public Function2<
          Object, scala.collection.Iterator<CachedBatch>, scala.collection.Iterator<CachedBatch>>
      buildFilter(Seq<Expression> conditions, Seq<Attribute> stored) {
    return (Function2<
                Object,
                scala.collection.Iterator<CachedBatch>,
                scala.collection.Iterator<CachedBatch>>
            & java.io.Serializable)
        (partition, batches) -> batches;
  }

  public Function2<
          Object, scala.collection.Iterator<CachedBatch>, scala.collection.Iterator<CachedBatch>>
      buildFilter(
          scala.collection.immutable.Seq<Expression> conditions,
          scala.collection.immutable.Seq<Attribute> stored) {
    return buildFilter((Seq<Expression>) conditions, stored);
  }

  @Override
  public boolean supportsColumnarInput(Seq<Attribute> columns) {
    return false;
  }

  public boolean supportsColumnarInput(scala.collection.immutable.Seq<Attribute> columns) {
    return false;
  }

  @Override
  public boolean supportsColumnarOutput(StructType schema) {
    return false;
  }

  @Override
  public RDD<CachedBatch> convertColumnarBatchToCachedBatch(
      RDD<ColumnarBatch> input, Seq<Attribute> columns, StorageLevel level, SQLConf settings) {
    throw new UnsupportedOperationException("Packed rows are not filled from columns.");
  }

  @Override
  public RDD<ColumnarBatch> convertCachedBatchToColumnarBatch(
      RDD<CachedBatch> batches, Seq<Attribute> stored, Seq<Attribute> selected, SQLConf settings) {
    throw new UnsupportedOperationException("Packed rows are not read as columns.");
  }

  private static JavaRDD<CachedBatch> pack(
      JavaRDD<InternalRow> input,
      StructType schema,
      LongAccumulator bytes,
      LongAccumulator finished) {
    return input.mapPartitions(
        rows ->
            new AbstractIterator<CachedBatch>() {
              private final Iterator<byte[]> blocks = PackedRows.pack(rows, schema);

              @Override
              protected @Nullable CachedBatch computeNext() {
                if (blocks.hasNext()) {
                  return batch(blocks.next(), bytes);
                }
                finished.add(1);
                return endOfData();
              }
            });
  }

  private static CachedBatch batch(byte[] block, LongAccumulator bytes) {
    bytes.add(block.length);
    int rows = PackedRows.rowsIn(block);
    // As for one column: its bounds, its nulls, its rows and its size.
    Object[] statistics = {null, null, 0, rows, (long) block.length};
    return new DefaultCachedBatch(rows, new byte[][] {block}, new GenericInternalRow(statistics));
  }

  private static Iterator<InternalRow> unpack(
      Iterator<CachedBatch> batches, int width, BoundReference[] wanted) {
    Iterator<byte[]> blocks =
        Iterators.transform(batches, batch -> ((DefaultCachedBatch) batch).buffers()[0]);
    Iterator<InternalRow> rows = PackedRows.unpack(blocks, width);
    if (wanted.length == width
        && IntStream.range(0, width).allMatch(index -> wanted[index].ordinal() == index)) {
      return rows;
    }
    var select =
        (UnsafeProjection) Call.CREATE_PROJECTION.onObject(Scala.seq(Arrays.asList(wanted)));
    return Iterators.transform(rows, select::apply);
  }

  /** Passes an RDD through, and tells the driver when a job is first about to compute it. */
  private static final class Announced<T> extends RDD<T> {
    private static final long serialVersionUID = 1;

    private final transient Runnable announce;

    Announced(RDD<T> parent, Runnable announce) {
      super(parent, parent.elementClassTag());
      this.announce = announce;
    }

    @Override
    public Partition[] getPartitions() {
      announce.run();
      return firstParent(elementClassTag()).partitions();
    }

    @Override
    public scala.collection.Iterator<T> compute(Partition partition, TaskContext task) {
      return firstParent(elementClassTag()).iterator(partition, task);
    }
  }
}
