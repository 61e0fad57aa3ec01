package dev.tuned.internal.plan;

import static org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET;

import com.google.common.collect.AbstractIterator;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * Rows in Spark's own binary form, end to end in large blocks. Packing copies bytes, and unpacking
 * only points at them. A block holds its number of rows, then each row after its length.
 */
public final class PackedRows {
  /** Under half of G1's smallest region, so that a block is an ordinary object. */
  private static final int BLOCK_BYTES = 256 << 10;

  private PackedRows() {}

  public static Iterator<byte[]> pack(Iterator<InternalRow> rows, StructType schema) {
    return new Packer(rows, schema);
  }

  /** Returns the rows. Each is valid until the next is asked for. */
  public static Iterator<InternalRow> unpack(Iterator<byte[]> blocks, int columns) {
    return new Unpacker(blocks, columns);
  }

  public static int rowsIn(byte[] block) {
    return Platform.getInt(block, BYTE_ARRAY_OFFSET);
  }

  private static final class Packer extends AbstractIterator<byte[]> {
    private final Iterator<InternalRow> rows;
    private final StructType schema;
    private @Nullable UnsafeProjection converter;
    private byte[] buffer = new byte[1 << 12];

    Packer(Iterator<InternalRow> rows, StructType schema) {
      this.rows = rows;
      this.schema = schema;
    }

    @Override
    protected byte @Nullable [] computeNext() {
      int count = 0;
      int end = Integer.BYTES;
      for (; end < BLOCK_BYTES && rows.hasNext(); count++) {
        end = append(binary(rows.next()), end);
      }
      Platform.putInt(buffer, BYTE_ARRAY_OFFSET, count);
      return count == 0 ? endOfData() : Arrays.copyOf(buffer, end);
    }

    private int append(UnsafeRow row, int start) {
      int end = Math.addExact(start + Integer.BYTES, row.getSizeInBytes());
      if (end > buffer.length) {
        buffer = Arrays.copyOf(buffer, Math.max(end, 2 * Math.min(buffer.length, BLOCK_BYTES)));
      }
      long offset = BYTE_ARRAY_OFFSET + (long) start;
      Platform.putInt(buffer, offset, row.getSizeInBytes());
      row.writeToMemory(buffer, offset + Integer.BYTES);
      return end;
    }

    private UnsafeRow binary(InternalRow row) {
      if (row instanceof UnsafeRow binary) {
        return binary;
      }
      if (converter == null) {
        converter = UnsafeProjection.create(schema);
      }
      return converter.apply(row);
    }
  }

  private static final class Unpacker implements Iterator<InternalRow> {
    private final Iterator<byte[]> blocks;
    private final UnsafeRow row;
    private byte[] block = {};
    private int position;

    Unpacker(Iterator<byte[]> blocks, int columns) {
      this.blocks = blocks;
      this.row = new UnsafeRow(columns);
    }

    @Override
    public boolean hasNext() {
      return position < block.length || blocks.hasNext();
    }

    @Override
    public InternalRow next() {
      if (position >= block.length) {
        block = blocks.next();
        position = Integer.BYTES;
      }
      long offset = BYTE_ARRAY_OFFSET + (long) position;
      int length = Platform.getInt(block, offset);
      row.pointTo(block, offset + Integer.BYTES, length);
      position += Integer.BYTES + length;
      return row;
    }
  }
}
