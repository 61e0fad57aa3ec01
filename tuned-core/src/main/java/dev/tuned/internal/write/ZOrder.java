package dev.tuned.internal.write;

import com.google.common.collect.Streams;
import dev.tuned.internal.compat.CaseClass;
import dev.tuned.internal.compat.Plans;
import dev.tuned.internal.compat.Scala;
import dev.tuned.internal.compat.Sessions;
import dev.tuned.internal.plan.Expressions;
import dev.tuned.internal.plan.Keys;
import dev.tuned.internal.plan.Partitions;
import dev.tuned.internal.runtime.Jobs;
import dev.tuned.internal.runtime.OwnQueries;
import dev.tuned.internal.stats.sample.Reservoir;
import dev.tuned.internal.stats.sample.Sample;
import dev.tuned.internal.write.cells.CellRouter;
import dev.tuned.internal.write.cells.Tiling;
import dev.tuned.internal.write.cells.Tiling.Cell;
import dev.tuned.internal.write.cells.Tiling.Point;
import dev.tuned.internal.write.cells.Tiling.Tile;
import dev.tuned.internal.write.sink.DeltaSink;
import dev.tuned.partition.Action;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.ObjectType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.unsafe.types.UTF8String;
import org.jspecify.annotations.Nullable;

/**
 * Lays out a write so that a look-up by any of several columns skips most files, in one shuffle.
 *
 * <p>One pass over the key columns samples each directory, and {@link Tiling} cuts it into cells. A
 * task writes one file for each directory that it has rows of, so the cells of a directory go to
 * different tasks, and directories share them.
 */
final class ZOrder {
  private static final int SAMPLED_ROWS = 1 << 17;
  private static final int MIN_SAMPLED_ROWS_OF_A_CELL = 4;
  private static final int MAX_KEY_LENGTH = 256;
  private static final double MEGABYTE = 1 << 20;

  private final Write write;
  private final List<Attribute> keys;
  private final List<DataType> types;

  ZOrder(Write write) {
    this.write = write;
    keys = write.find(write.options.zOrderBy());
    types = keys.stream().map(Attribute::dataType).toList();
  }

  Arranged arrange() {
    keys.forEach(this::check);
    List<Column> route = route();
    Optional<Sample> sample =
        WriteRequest.isRefused()
            ? Optional.empty()
            : Jobs.measure(write.spark, "sampling the keys of a Z-order", () -> sample(route));
    if (sample.isEmpty()) {
      return new Arranged(write.query, Step.of(Action.LEAVE, "its keys could not be sampled"));
    }
    Map<String, String> options = Map.of();
    if (write.sink instanceof DeltaSink delta) {
      checkPrefixes(sample.get().collected(1), delta.textPrefixLength());
      options = delta.recording(keys.stream().map(Attribute::name).toList());
    }
    return laidOut(route, byDirectory(sample.get()), options);
  }

  private void check(Attribute key) {
    if (write.directory().contains(key)) {
      refuse(key, "it is a partition column, which queries skip by already. Z-order by others.");
    } else if (write.sink instanceof DeltaSink delta && delta.keepsNoStatisticsOf(key.name())) {
      refuse(
          key,
          "Delta keeps no statistics for it, so no file could be skipped. List it in the table"
              + " property delta.dataSkippingStatsColumns, or raise delta.dataSkippingNumIndexedCols.");
    }
  }

  /** Returns the hash of a row's directory, and its keys. */
  private List<Column> route() {
    Stream<Column> bounded =
        keys.stream()
            .map(
                key ->
                    key.dataType() instanceof StringType || key.dataType() instanceof BinaryType
                        ? Plans.column(key).substr(1, MAX_KEY_LENGTH)
                        : Plans.column(key));
    return Stream.concat(Stream.of(Plans.column(Expressions.hash(write.directory()))), bounded)
        .toList();
  }

  private Sample sample(List<Column> route) {
    LogicalPlan plan = OwnQueries.optimized(write.query.select(route.toArray(Column[]::new)));
    return Reservoir.of(write.spark, Plans.rewrite(plan, ZOrder::withoutLookUp), SAMPLED_ROWS);
  }

  /** An outer join that adds no key mostly keeps the rows as they are, and is slow to run. */
  private static LogicalPlan withoutLookUp(LogicalPlan operator) {
    return operator instanceof Project project
            && project.child() instanceof Join join
            && join.joinType().equals(LeftOuter$.MODULE$)
            && project.references().subsetOf(join.left().outputSet())
        ? project.mapChildren(old -> join.left())
        : operator;
  }

  private void checkPrefixes(List<UnsafeRow> rows, int kept) {
    for (int index = 0; index < keys.size(); index++) {
      int at = index + 1;
      List<UTF8String> texts =
          types.get(index) instanceof StringType
              ? rows.stream()
                  .filter(row -> !row.isNullAt(at))
                  .map(row -> row.getUTF8String(at))
                  .toList()
              : List.of();
      if (texts.stream().anyMatch(text -> !text.equals(texts.get(0)))
          && texts.stream().map(text -> text.substring(0, kept)).distinct().limit(2).count() == 1) {
        refuse(
            keys.get(index),
            ("its values share their first %d characters, and Delta's statistics keep no more, so"
                    + " no file could be skipped. Z-order by a column without the prefix, or raise"
                    + " spark.databricks.io.skipping.stringPrefixLength.")
                .formatted(kept));
      }
    }
  }

  private static void refuse(Attribute key, String problem) {
    WriteRequest.refuse("Cannot Z-order by '" + key.name() + "': " + problem);
  }

  private Map<Long, List<Point>> byDirectory(Sample sample) {

    double rowBytes = write.measuredSizes().onDisk();
    Map<Long, List<Point>> directories = new HashMap<>();
    Streams.forEachPair(
        sample.parts().stream(),
        sample.collectedBySlice().stream(),
        (part, rows) -> {
          for (UnsafeRow row : rows) {
            @Nullable Object[] values = new Object[types.size()];
            Arrays.setAll(values, at -> row.get(at + 1, types.get(at)));
            directories
                .computeIfAbsent(row.getLong(0), hash -> new ArrayList<>())
                .add(new Point(values, part.weight() * rowBytes));
          }
        });
    return directories;
  }

  private Arranged laidOut(
      List<Column> route, Map<Long, List<Point>> directories, Map<String, String> options) {
    Map<Long, Tile> tiles = new HashMap<>();
    List<List<Cell>> cells = new ArrayList<>();
    directories.forEach(
        (hash, points) -> {
          Tiling tiling = new Tiling(CellRouter.ordersOf(types), 1.35 * write.target.bytes());
          double count =
              Math.min(
                  filesFor(Tiling.bytes(points)),
                  (double) points.size() / MIN_SAMPLED_ROWS_OF_A_CELL);
          tiles.put(hash, tiling.cut(points, 0, Step.capped(count)));
          cells.add(tiling.cells());
        });
    int tasks = shareOut(cells);
    Expression task =
        CaseClass.INVOKE.create(
            new Literal(new CellRouter(types, tiles, tasks), new ObjectType(CellRouter.class)),
            "taskOf",
            DataTypes.IntegerType,
            Scala.seq(
                Keys.grouping(write.query, List.of(functions.struct(route.toArray(Column[]::new))))
                    .expressions()));
    String reason =
        "a Z-order by %s cuts the rows into about %d files"
            .formatted(
                keys.stream().map(Attribute::name).toList(),
                cells.stream().mapToInt(ZOrder::files).sum());
    return new Arranged(
        Partitions.assigned(write.query, Plans.column(task), tasks),
        Step.of(Action.SHUFFLE, tasks, reason),
        options);
  }

  /**
   * Gives a directory as many files as Tuned's OPTIMIZE would: enough to skip most, and no more.
   */
  private double filesFor(double bytes) {
    double full = (double) Math.round(bytes / write.target.bytes());
    if (write.options.target().isPresent()) {
      return full;
    }
    return bytes < 100 * MEGABYTE
        ? Math.min(9, bytes / MEGABYTE)
        : Math.max(full, bytes < 512 * MEGABYTE ? 25 : 36);
  }

  /** Gives each directory's largest files to the tasks that have least, and returns their count. */
  private int shareOut(List<List<Cell>> directories) {
    double bytes = directories.stream().flatMap(List::stream).mapToDouble(cell -> cell.bytes).sum();
    double forBalance =
        Math.max(2.0 * Sessions.cores(write.spark), 2 * bytes / write.target.bytes());
    IntSummaryStatistics files = directories.stream().mapToInt(ZOrder::files).summaryStatistics();
    int count =
        Math.max(files.getMax(), Step.capped(Math.min((double) files.getSum(), forBalance)));
    double[] loads = new double[count];
    Queue<Integer> idlest = new PriorityQueue<>(Comparator.comparingDouble(task -> loads[task]));
    IntStream.range(0, count).forEach(idlest::add);
    for (List<Cell> cells : directories) {
      cells.sort(Comparator.comparingDouble(cell -> -cell.bytes / cell.tasks.length));
      cells.forEach(cell -> Arrays.setAll(cell.tasks, file -> idlest.remove()));
      for (Cell cell : cells) {
        for (int task : cell.tasks) {
          loads[task] += cell.bytes / cell.tasks.length;
          idlest.add(task);
        }
      }
    }
    return count;
  }

  private static int files(List<Cell> cells) {
    return cells.stream().mapToInt(cell -> cell.tasks.length).sum();
  }
}
