package dev.tuned.internal.write.cells;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the sampled rows of one directory into cells, each of which becomes a file.
 *
 * <p>The first column cuts the rows into slabs of equal size, the second cuts each slab, and so on.
 * So a look-up by any of k columns opens about one in n^(1/k) of n files, which is what a Z-order
 * is for. A Z-order curve is cut wherever a file is full, and its files overlap; cells never do.
 */
public final class Tiling {
  /** A sampled row's keys, and the bytes on disk that it stands for. */
  public static final class Point {
    private final @Nullable Object[] keys;
    private final double bytes;

    public Point(@Nullable Object[] keys, double bytes) {
      this.keys = keys;
      this.bytes = bytes;
    }
  }

  /** A part of a directory. */
  public sealed interface Tile extends Serializable {}

  /** The rows of one file, or of several if they are many and their keys are all alike. */
  public static final class Cell implements Tile {
    private static final long serialVersionUID = 1;

    public final double bytes;
    public final int[] tasks;

    Cell(double bytes, int files) {
      this.bytes = bytes;
      tasks = new int[files];
    }
  }

  /** Slabs by one column. Each but the first has a start. */
  record Slabs(int column, List<Start> starts, List<Tile> tiles) implements Tile {}

  /** Where a slab starts: at a value, or just after it. */
  record Start(@Nullable Object value, boolean after) implements Serializable {}

  private final List<Comparator<@Nullable Object>> orders;
  private final double maxFileBytes;
  private final List<Cell> cells = new ArrayList<>();

  public Tiling(List<Comparator<@Nullable Object>> orders, double maxFileBytes) {
    this.orders = orders;
    this.maxFileBytes = maxFileBytes;
  }

  /** Returns the cells that have been cut. */
  public List<Cell> cells() {
    return cells;
  }

  public static double bytes(List<Point> points) {
    return points.stream().mapToDouble(point -> point.bytes).sum();
  }

  /** Cuts the points into about so many cells, by this column and those after it. */
  public Tile cut(List<Point> points, int column, int count) {
    double bytes = bytes(points);
    if (count <= 1 || column == orders.size()) {
      Cell cell =
          new Cell(bytes, (int) Math.max(1, Math.min(count, Math.ceil(bytes / maxFileBytes))));
      cells.add(cell);
      return cell;
    }
    Comparator<Point> order = Comparator.comparing(point -> point.keys[column], orders.get(column));
    points.sort(order);
    List<List<Point>> slabs =
        slabs(points, order, Math.round(Math.pow(count, 1.0 / (orders.size() - column))));
    List<Start> starts = new ArrayList<>();
    List<Tile> tiles = new ArrayList<>();
    for (int at = 0; at < slabs.size(); at++) {
      List<Point> slab = slabs.get(at);
      Point last = slab.get(slab.size() - 1);
      if (at + 1 < slabs.size()) {
        // A slab of one frequent value takes no other, so that no look-up of another opens it.
        boolean oneValue = order.compare(slab.get(0), last) == 0;
        starts.add(new Start((oneValue ? last : slabs.get(at + 1).get(0)).keys[column], oneValue));
      }
      int share = (int) Math.round(count * bytes(slab) / bytes);
      tiles.add(cut(new ArrayList<>(slab), column + 1, share));
    }
    return new Slabs(column, starts, tiles);
  }

  /** Cuts sorted points into runs of about equal bytes, and never between equal values. */
  private static List<List<Point>> slabs(List<Point> points, Comparator<Point> order, long count) {
    List<List<Point>> slabs = new ArrayList<>();
    double remaining = bytes(points);
    double filled = 0;
    int start = 0;
    int from = 0;
    while (from < points.size()) {
      int until = from;
      double equal = 0;
      while (until < points.size() && order.compare(points.get(from), points.get(until)) == 0) {
        equal += points.get(until++).bytes;
      }
      long slabsLeft = count - slabs.size();
      if (from > start && slabsLeft > 1 && filled + equal / 2 > remaining / slabsLeft) {
        slabs.add(points.subList(start, from));
        remaining -= filled;
        filled = 0;
        start = from;
      }
      filled += equal;
      from = until;
    }
    slabs.add(points.subList(start, points.size()));
    return slabs;
  }
}
