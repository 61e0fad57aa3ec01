package dev.tuned.internal.stats.sample;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ObjDoubleConsumer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** What a plan gave for a few slices of its source. */
public final class Sample {
  /**
   * The outcome of one slice.
   *
   * @param inputRows the source rows that went through the plan
   * @param weight how many source rows each of those stands for
   * @param rows the rows that came out
   * @param bytes their size in memory
   */
  public record Part(long inputRows, double weight, long rows, long bytes) {}

  private final List<Part> parts = new ArrayList<>();
  private final List<List<UnsafeRow>> collected = new ArrayList<>();

  /** Decodes what {@link Sampler} packed. */
  void add(byte[] packed, double sliceWeight, int columns) {
    ByteBuffer buffer = ByteBuffer.wrap(packed);
    List<UnsafeRow> rows = new ArrayList<>();
    for (int size = buffer.getInt(); size >= 0; size = buffer.getInt()) {
      UnsafeRow row = new UnsafeRow(columns);
      row.pointTo(packed, Platform.BYTE_ARRAY_OFFSET + buffer.position(), size);
      rows.add(row);
      buffer.position(buffer.position() + size);
    }
    long inputRows = buffer.getLong();
    double weight = sliceWeight * buffer.getDouble() / Math.max(1, inputRows);
    parts.add(new Part(inputRows, weight, buffer.getLong(), buffer.getLong()));
    collected.add(rows);
  }

  public List<Part> parts() {
    return List.copyOf(parts);
  }

  /** Returns the rows that came out of the sample itself. */
  public long hits() {
    return parts.stream().mapToLong(Part::rows).sum();
  }

  /** Returns the estimated rows of the whole, or NaN if the source's size is beyond telling. */
  public double rows() {
    return parts.stream().mapToDouble(part -> part.weight * part.rows).sum();
  }

  /** Returns the mean size of a row in memory, or NaN if there was none. */
  public double rowBytes() {
    return Double.isNaN(rows())
        ? (double) parts.stream().mapToLong(Part::bytes).sum() / hits()
        : parts.stream().mapToDouble(part -> part.weight * part.bytes).sum() / rows();
  }

  /** Returns whether every row of the source went through the plan. */
  public boolean isComplete() {
    return parts.stream().allMatch(part -> part.weight <= 1);
  }

  /** For columns that are all longs, gives each collected row with the rows that it stands for. */
  public void forEach(ObjDoubleConsumer<@Nullable Long[]> action) {
    forEachRow(
        (row, weight) -> {
          @Nullable Long[] values = new Long[row.numFields()];
          for (int column = 0; column < values.length; column++) {
            values[column] = row.isNullAt(column) ? null : row.getLong(column);
          }
          action.accept(values, weight);
        });
  }

  /** Gives each collected row, slice by slice, with the number of rows that it stands for. */
  public void forEachRow(ObjDoubleConsumer<UnsafeRow> action) {
    for (int index = 0; index < parts.size(); index++) {
      Part part = parts.get(index);
      double each = Double.isNaN(part.weight) ? 1 : part.weight;
      for (UnsafeRow row : collected.get(index)) {
        action.accept(row, each * part.rows / collected.get(index).size());
      }
    }
  }

  /** Returns how many rows were brought to the driver. */
  public long collectedRows() {
    return collected.stream().mapToLong(List::size).sum();
  }

  public List<List<UnsafeRow>> collectedBySlice() {
    return List.copyOf(collected);
  }

  /** Returns the first of each slice's collected rows. */
  public List<UnsafeRow> collected(double share) {
    return collected.stream()
        .flatMap(rows -> rows.stream().limit((long) Math.ceil(share * rows.size())))
        .toList();
  }
}
