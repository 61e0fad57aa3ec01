package dev.tuned.internal.write.cells;

import dev.tuned.internal.write.cells.Tiling.Cell;
import dev.tuned.internal.write.cells.Tiling.Slabs;
import dev.tuned.internal.write.cells.Tiling.Start;
import dev.tuned.internal.write.cells.Tiling.Tile;
import java.io.Serializable;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.util.TypeUtils;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;

/**
 * Finds the task that writes a row of a Z-ordered write. Spark's generated code calls it, and plans
 * show it without the sampled values that it holds.
 */
public final class CellRouter implements Serializable {
  private static final long serialVersionUID = 1;

  private final DataType[] types;
  private final HashMap<Long, Tile> directories;
  private final int tasks;
  private transient volatile @Nullable List<Comparator<@Nullable Object>> orders;

  public CellRouter(List<DataType> types, Map<Long, Tile> directories, int tasks) {
    this.types = types.toArray(DataType[]::new);
    this.directories = new HashMap<>(directories);
    this.tasks = tasks;
  }

  /** Returns Spark's order for each type, with nulls first. */
  public static List<Comparator<@Nullable Object>> ordersOf(List<DataType> types) {
    return types.stream()
        .map(
            type -> Comparator.<@Nullable Object>nullsFirst(TypeUtils.getInterpretedOrdering(type)))
        .toList();
  }

  /** Takes the hash of a row's directory, and then its keys. */
  public int taskOf(InternalRow row) {
    Tile tile = directories.get(row.getLong(0));
    while (tile instanceof Slabs slabs) {
      int at = slabs.column() + 1;
      tile = slabOf(slabs, row.isNullAt(at) ? null : row.get(at, types[at - 1]));
    }
    // Equal keys are split by the task that they come from, which a retry does not change.
    return tile instanceof Cell cell
        ? cell.tasks[cell.tasks.length == 1 ? 0 : TaskContext.getPartitionId() % cell.tasks.length]
        : Math.floorMod(row.getLong(0), tasks);
  }

  private Tile slabOf(Slabs slabs, @Nullable Object key) {
    List<Comparator<@Nullable Object>> known = orders;
    if (known == null) {
      known = ordersOf(List.of(types));
      orders = known;
    }
    Comparator<@Nullable Object> order = known.get(slabs.column());
    int low = 0;
    int high = slabs.starts().size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      Start start = slabs.starts().get(middle);
      int sign = order.compare(key, start.value());
      if (sign > 0 || (sign == 0 && !start.after())) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return slabs.tiles().get(low);
  }

  @Override
  public String toString() {
    return "cells";
  }
}
